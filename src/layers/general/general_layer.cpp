#include "layers/general/general_layer.h"

#include <fmt/format.h>

#include "base/text.h"
#include "compute/ops/axpby.h"

namespace dusknet {

std::vector<Input> read_operands(const LayerSetup& setup, Index count) {
    std::vector<Input> operands = setup.all_referred_to("from");
    if (std::ssize(operands) == count - 1) {
        operands.insert(operands.begin(), setup.previous());
    }
    if (std::ssize(operands) != count) {
        setup.options.reject(
            "from", fmt::format("expected {}, or one fewer to take the previous layer as the first",
                                count_of(count, "layer")));
    }
    return operands;
}

Index GeneralLayer::align_inputs(Index least) {
    for (const Input& input : inputs) {
        least = std::max<Index>(least, std::ssize(input.dims));
    }
    for (Input& input : inputs) {
        input.dims = with_rank(input.dims, least);
    }
    return least;
}

Index GeneralLayer::read_axis(Section& options) {
    const Index axis = options.integer("axis", -1, {-most_axes, align_inputs() - 1});
    return axis < 0 ? align_inputs(-axis) + axis : axis;
}

void GeneralLayer::set_dims(const LayerSetup& setup, const Dims& lengths) {
    double size = 1;
    for (const Index length : lengths) {
        size *= static_cast<double>(length);
    }
    if (std::ssize(lengths) > most_axes || size > largest_count) {
        setup.options.reject(
            fmt::format("its output would be {}, but a sample may have {} axes and {} values",
                        describe_lengths(lengths), most_axes, largest_count));
    }
    dims = with_rank(lengths, 1);
    shape = shape_from(dims);
    is_general = true;
}

void GeneralLayer::read_nothing(const LayerSetup& setup) {
    inputs = {{network_input, setup.input.shape}};
}

Span GeneralLayer::gradient_to_add_to(size_t input, const Pass& pass) const {
    const GradientTarget& gradient = inputs[input].gradient;
    if (gradient && !gradient.accumulate) {
        fill(pass.batch * inputs[input].shape.size(), 0, gradient.values);
    }
    return gradient.values;
}

void GeneralLayer::reject_inputs(const Section& options, std::string_view rule) const {
    std::string all;
    for (const Input& input : inputs) {
        all += fmt::format(
            "{}{} from {}", all.empty() ? "" : " and ", describe_lengths(input.dims),
            input.layer == network_input ? "the input" : fmt::format("layer {}", input.layer));
    }
    options.reject(fmt::format("it reads {}, with channels last, but {}", all, rule));
}

std::string GeneralLayer::summary() const {
    const bool lists =
        inputs.size() > 1 || (inputs[0].layer != index - 1 && inputs[0].layer != network_input);
    return fmt::format("{}{}axes {}", lists ? list_inputs(0) + ", " : "",
                       detail.empty() ? "" : detail + ", ", describe_lengths(dims));
}

std::optional<Dims> broadcast_together(const Dims& a, const Dims& b) {
    Dims both = with_rank(a, std::ssize(b));
    const Dims other = with_rank(b, std::ssize(a));
    for (size_t i = 0; i < both.size(); ++i) {
        if (both[i] != other[i] && std::min(both[i], other[i]) != 1) {
            return std::nullopt;
        }
        both[i] = std::max(both[i], other[i]);
    }
    return both;
}

}  // namespace dusknet
