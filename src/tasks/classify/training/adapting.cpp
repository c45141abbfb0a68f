// Whether a classifier's pretrained features suit the pictures. If they do, the run starts on
// smaller ones. If they do not, all layers learn.

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "network/predictor.h"
#include "tasks/classify/training/training.h"

namespace dusknet {
namespace {

constexpr Index probed_classes = 16;
constexpr Index probes_in_class = 20;

using Features = std::vector<float>;

float dot_product(const Features& a, const Features& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0F);
}

/// For each of the first classes that have enough pictures: what the last learned layer reads for
/// some of them, summed over any pixels and scaled to a length of 1.
std::vector<std::vector<Features>> probe_features(const AdaptingSetup& setup,
                                                  const ClassLabels& labels, const Input& read) {
    std::vector<std::vector<Index>> members(labels.classes());
    for (Index i = 0; i < setup.samples.size(); ++i) {
        members[labels.id_of(i, 0)].push_back(i);
    }
    std::erase_if(members, [](const auto& own) { return std::ssize(own) < probes_in_class; });
    members.resize(std::min<Index>(std::ssize(members), probed_classes));

    Plan plan(setup.trained, {.fused = false});
    Predictor predictor(plan, read.layer);
    const auto features_of = [&](Index sample) {
        setup.samples.read(sample, predictor.next_input());
        const float* values = predictor.predict(1);
        Features sums(read.shape.channels);
        for (Index i = 0; i < read.shape.size(); ++i) {
            sums[i % read.shape.channels] += values[i];
        }
        const float length = std::max(std::sqrt(dot_product(sums, sums)), 1e-20F);
        return transformed(sums, [&](float sum) { return sum / length; });
    };
    return transformed(members, [&](const std::vector<Index>& own) {
        return transformed(indices_below(probes_in_class), [&](Index i) {
            return features_of(own[i * std::ssize(own) / probes_in_class]);
        });
    });
}

/// The share of pictures that point more nearly as the rest of their class do than as another's.
double nearest_mean_accuracy(const std::vector<std::vector<Features>>& classes) {
    const std::vector<Features> sums = transformed(classes, [](const std::vector<Features>& own) {
        Features sum(own[0].size());
        for (const Features& one : own) {
            std::ranges::transform(sum, one, sum.begin(), std::plus());
        }
        return sum;
    });
    double right = 0;
    for (size_t number = 0; number < classes.size(); ++number) {
        for (const Features& one : classes[number]) {
            std::vector<Features> others = sums;
            std::ranges::transform(sums[number], one, others[number].begin(), std::minus());
            const std::vector<float> cosines = transformed(others, [&](const Features& sum) {
                return dot_product(one, sum) / std::max(std::sqrt(dot_product(sum, sum)), 1e-20F);
            });
            right += &*std::ranges::max_element(cosines) == &cosines[number] ? 1 : 0;
        }
    }
    return right / static_cast<double>(std::ssize(classes) * probes_in_class);
}

}  // namespace

std::vector<Adaptation> ClassifyTraining::adapt(const AdaptingSetup& setup) const {
    constexpr double suitable_accuracy = 0.85;
    constexpr Index pictures_in_run = 12'000;
    constexpr Index least_side_to_shrink = 192;
    const Shape& input = setup.model.architecture().input_shape();
    const Architecture& network = setup.trained.architecture();
    const auto* labels = setup.samples.targets->as<ClassLabels>();
    const std::set<Index> outputs = network.output_layers();
    if (!network.options.adapts || setup.is_given("freeze") || labels == nullptr ||
        outputs.empty() || *outputs.rbegin() == 0) {
        return {};
    }
    const auto classes =
        probe_features(setup, *labels, network.layers[*outputs.rbegin()]->inputs[0]);
    const double accuracy = classes.size() > 1 ? nearest_mean_accuracy(classes) : 1;
    if (accuracy >= suitable_accuracy) {
        return classes.size() > 1 && std::min(input.height, input.width) >= least_side_to_shrink
                   ? start_small(setup, 0.5F, "since the pretrained features suit the pictures")
                   : std::vector<Adaptation>{};
    }
    Adaptation thawing{
        fmt::format("since the pretrained features tell only {:.0f}% of the pictures apart",
                    100 * accuracy),
        {{"freeze", "0"},
         {"freeze_normalization", "0"},
         {"learning_rate", "0.0003"},
         {"head_rate", "30"},
         {"min_area", "0.8"}}};
    if (!setup.is_given("max_batches")) {
        const Index epochs = std::clamp<Index>(pictures_in_run / setup.samples.size(), 4, 12);
        thawing.keys.emplace_back("epochs", std::to_string(epochs));
    }
    return {thawing};
}

}  // namespace dusknet
