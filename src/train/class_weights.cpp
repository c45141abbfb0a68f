
#include <numeric>

#include "base/fail.h"
#include "base/lists.h"
#include "base/text.h"
#include "tasks/training/task_training.h"
#include "train/trainer.h"

namespace dusknet {
namespace {

/// Each class that has samples weighs the same in all, and the mean for a sample is 1.
std::vector<float> balancing_weights(const Targets& labels, Index classes) {
    const std::vector<Index> counts = labels.count_by_class(classes);
    const Index present = classes - std::count(counts.begin(), counts.end(), 0);
    const double even_count =
        std::accumulate(counts.begin(), counts.end(), 0.0) / static_cast<double>(present);
    return transformed(counts, [&](Index count) {
        return count > 0 ? static_cast<float>(even_count / static_cast<double>(count)) : 1;
    });
}

}  // namespace

std::vector<float> weigh_classes(const Architecture& network, const Targets* labels) {
    const auto& [given, is_automatic] = network.options.class_weights;
    if (given.empty() && !is_automatic) {
        return {};
    }
    if (network.data.targets.kind != TargetKind::class_id) {
        fail("{}: class_weights needs a network that ends with [softmax]{}", network.path,
             training_of(network.data).words().weighing_advice);
    }
    if (!is_automatic) {
        if (std::ssize(given) != network.classes()) {
            fail("{}: class_weights has {}, but the network has {}; give one for each, or auto",
                 network.path, count_of(std::ssize(given), "value"),
                 count_of(network.classes(), "class"));
        }
        return {given.begin(), given.end()};
    }
    if (labels == nullptr) {
        return {};
    }
    if (labels->classes() == 0) {
        fail(
            "{}: class_weights=auto needs a class for each sample, but the targets are values or "
            "tokens; give the weights as a list",
            network.path);
    }
    return balancing_weights(*labels, network.classes());
}

}  // namespace dusknet
