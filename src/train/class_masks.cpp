#include "train/class_masks.h"

#include "compute/ops/scaling.h"
#include "network/fit.h"

namespace dusknet {

ClassMasks::ClassMasks(Plan& plan) {
    const Architecture& network = plan.architecture();
    if (network.learning_classes.empty()) {
        return;
    }
    for (const Layer* end : network.ends()) {
        const std::vector<bool> rows =
            channels_of_classes(*end, network.classes(), network.learning_classes);
        for (const Index last : end->layers_with_classes()) {
            const Layer* sized = network.layer_that_sizes(last);
            if (sized == nullptr) {
                continue;
            }
            for (const Parameter* parameter : network.layers[sized->index]->parameters()) {
                if (parameter->learns()) {
                    add(*parameter, rows);
                }
            }
        }
    }
}

/// In the order of files, a parameter has a row of values for each of its layer's channels.
void ClassMasks::add(const Parameter& parameter, const std::vector<bool>& learning_rows) {
    std::vector<float> factors;
    for (const bool learns : learning_rows) {
        factors.insert(factors.end(), parameter.size() / learning_rows.size(), learns ? 1 : 0);
    }
    masks_.push_back({parameter.gradient, Buffer(parameter.size())});
    Buffer& own = masks_.back().factors;
    parameter.from_file_order(factors.data(), Span(own, host()));
    own.access(parameter.gradient.device(), Access::read);  // so that no step copies them
}

void ClassMasks::apply() {
    for (auto& [gradient, factors] : masks_) {
        const Index count = factors.size();
        scale_by({1, {count, 1, 1}, false, false, true}, Span(factors, gradient.device()),
                 {gradient, count}, {gradient, count}, false);
    }
}

}  // namespace dusknet
