#include "tasks/classify/classify.h"

#include "base/fail.h"
#include "base/finite.h"
#include "base/lists.h"
#include "base/spelling.h"
#include "base/text.h"

namespace dusknet {
namespace {

/// All of them if `threshold` is 0.
std::vector<Detection> classes_above(const Shape& shape, const float* outputs, float threshold) {
    std::vector<Detection> ranked;
    for (Index i = 0; i < shape.size(); ++i) {
        const float probability = outputs[shape.position_of(i)];
        if (threshold == 0 || probability > threshold) {
            ranked.push_back({i, probability, {}});
        }
    }
    return ranked;
}

}  // namespace

RankedClasses::RankedClasses(std::vector<Detection> found, Index top) {
    ranked_.resize(std::min<Index>(std::ssize(found), top));
    std::ranges::partial_sort_copy(found, ranked_, [](const Detection& a, const Detection& b) {
        return a.probability != b.probability ? a.probability > b.probability : a.number < b.number;
    });
}

std::vector<std::string> RankedClasses::lines(const Legend& legend) const {
    return transformed(ranked_, [&](const Detection& one) {
        const std::string name = legend.names.of(one.number);
        return legend.has_probabilities ? fmt::format("{:6.2f}%  {}", 100 * one.probability, name)
                                        : fmt::format("{:7.6g}  {}", one.probability, name);
    });
}

void RankedClasses::add_to(Json& object, const Legend& legend) const {
    const auto entry = [&](const Detection& one) {
        return legend.entry(one.number, one.probability);
    };
    object.set("predictions", transformed(ranked_, entry));
}

std::string RankedClasses::csv(const Legend& legend) const {
    return ranked_.empty()
               ? ","
               : fmt::format("{},{:.6f}", as_csv_cell(legend.names.of(ranked_[0].number)),
                             ranked_[0].probability);
}

SharedResult Classify::decode(const Outputs& outputs, const Selection& selection) const {
    constexpr Index usual_top = 5;
    const Shape& shape = outputs.network.output_shape();
    if (!all_finite(outputs.values.back(), shape.size())) {
        return nullptr;
    }
    return std::make_shared<RankedClasses>(
        classes_above(shape, outputs.values.back(),
                      static_cast<float>(selection.threshold.value_or(0))),
        selection.top.value_or(usual_top));
}

void Classify::check_outputs(const Architecture& network) const {
    if (network.data.targets.is_per_pixel) {
        fail(
            "{} predicts a class for each pixel, which is no list of classes or boxes; run gives "
            "them as an array. For masks, end it with [segment] in place of [softmax]",
            network.path);
    }
    if (network.layers.back()->type == "token") {
        fail(
            "{} gives a token's features, and has no classes to show. embed gives the features of "
            "photos, and training with {} adds a classifier",
            network.path, spell_flag("fit"));
    }
}

const Task& classify_task() {
    static const Classify task;
    return task;
}

}  // namespace dusknet
