#include "tasks/classify/classify.h"

#include "base/fail.h"
#include "base/finite.h"
#include "base/lists.h"
#include "base/spelling.h"
#include "base/text.h"

namespace dusknet {
namespace {

/// The `top` greatest outputs, in falling order. Unless `threshold` is 0, only those above it.
std::vector<Detection> rank_classes(const Shape& shape, const float* outputs, Index top,
                                    float threshold) {
    std::vector<Detection> ranked;
    for (Index i = 0; i < shape.size(); ++i) {
        const float probability = outputs[shape.position_of(i)];
        if (threshold == 0 || probability > threshold) {
            ranked.push_back({i, probability, {}});
        }
    }
    const auto end = ranked.begin() + std::min(std::ssize(ranked), top);
    std::partial_sort(ranked.begin(), end, ranked.end(),
                      [](const Detection& a, const Detection& b) {
                          return a.probability != b.probability ? a.probability > b.probability
                                                                : a.number < b.number;
                      });
    return {ranked.begin(), end};
}

class RankedClasses final : public Result {
public:
    explicit RankedClasses(std::vector<Detection> ranked) : ranked_(std::move(ranked)) {}

    std::vector<std::string> lines(const Legend& legend) const override {
        std::vector<std::string> all;
        for (const auto& [number, score, box] : ranked_) {
            const std::string name = legend.names.of(number);
            all.push_back(legend.has_probabilities ? fmt::format("{:6.2f}%  {}", 100 * score, name)
                                                   : fmt::format("{:7.6g}  {}", score, name));
        }
        return all;
    }

    void add_to(Json& object, const Legend& legend) const override {
        const auto entry = [&](const auto& one) {
            return legend.entry(one.number, one.probability);
        };
        object.set("predictions", transformed(ranked_, entry));
    }

    std::string csv(const Legend& legend) const override {
        return ranked_.empty()
                   ? ","
                   : fmt::format("{},{:.6f}", as_csv_cell(legend.names.of(ranked_[0].number)),
                                 ranked_[0].probability);
    }

    std::vector<Detection> detections() const override {
        return ranked_;
    }

private:
    std::vector<Detection> ranked_;
};

}  // namespace

SharedResult Classify::decode(const Outputs& outputs, const Selection& selection) const {
    constexpr Index usual_top = 5;
    const Shape& shape = outputs.network.output_shape();
    if (!all_finite(outputs.values.back(), shape.size())) {
        return nullptr;
    }
    return std::make_shared<RankedClasses>(
        rank_classes(shape, outputs.values.back(), selection.top.value_or(usual_top),
                     static_cast<float>(selection.threshold.value_or(0))));
}

void Classify::check_outputs(const Architecture& network) const {
    if (network.data.targets.is_per_pixel) {
        fail(
            "{} predicts a class for each pixel, which is no list of classes or boxes; run gives "
            "them as an array",
            network.path);
    }
    if (network.layers.back()->type == "token") {
        fail(
            "{} gives a token's features, and has no classes to show. run gives the features as an "
            "array, and training with {} adds a classifier",
            network.path, spell_flag("fit"));
    }
}

const Task& classify_task() {
    static const Classify task;
    return task;
}

}  // namespace dusknet
