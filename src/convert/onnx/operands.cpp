#include "convert/onnx/operands.h"

#include "base/fail.h"
#include "base/text.h"
#include "convert/onnx/translation.h"

namespace dusknet {

std::optional<float> GraphValue::uniform_value() const {
    if (!constant || constant->values.empty()) {
        return std::nullopt;
    }
    const std::vector<float>& values = constant->values;
    return std::ranges::adjacent_find(values, std::not_equal_to()) == values.end()
               ? std::optional(values[0])
               : std::nullopt;
}

const GraphValue& Operands::any(size_t input) const {
    if (input >= inputs.size() || !inputs[input].has_value()) {
        fail("its input {} is missing", input);
    }
    return *inputs[input];  // NOLINT(bugprone-unchecked-optional-access): checked just above
}

const HostTensor& Operands::constant(size_t input) const {
    if (!any(input).constant) {
        fail("its input {} is computed, but only a constant is supported there", input);
    }
    return *any(input).constant;
}

onnx::Integers Operands::lengths_with_batch(size_t input) const {
    onnx::Integers lengths = any(input).lengths();
    if (!any(input).constant && !lengths.empty()) {
        lengths[0] *= batch;
    }
    return lengths;
}

onnx::Integers Operands::integers(size_t input, std::string_view attribute) const {
    // Slice takes the ends of int64 for "all the way". These are as good, and can be added safely.
    constexpr Index furthest = Index{1} << 40;
    onnx::Integers list;
    if (has(input)) {
        for (const float value : constant(input).values) {
            list.push_back(static_cast<Index>(std::fmax(std::fmin(value, furthest), -furthest)));
        }
        return list;
    }
    for (const Index value : node.attribute(attribute).integers) {
        list.push_back(std::clamp(value, -furthest, furthest));
    }
    return list;
}

std::optional<Operands> Operands::maker(size_t input, Keys ops) const {
    if (input >= node.inputs.size() || !has(input) || any(input).constant) {
        return std::nullopt;
    }
    std::optional<Operands> found = find_maker(node.inputs[input]);
    return found && std::ranges::find(ops, found->node.op) != ops.end() ? found : std::nullopt;
}

GraphValue Operands::apply(std::string op, const GraphValues& arguments,
                           const std::map<std::string, onnx::Integers>& attributes) const {
    constexpr Index usual_set = 18;
    onnx::Node inner;
    inner.op = std::move(op);
    for (const auto& [name, values] : attributes) {
        inner.attributes[name].integers = values;
    }
    return run_operator(
        {inner, {arguments.begin(), arguments.end()}, usual_set, batch, draft, find_maker})[0];
}

void require_single_sample(Index batch) {
    if (batch > 1) {
        fail(
            "it needs a batch of 1 or one that is left open, but the graph's is fixed at {}; "
            "export it again",
            batch);
    }
}

std::string describe_node(const onnx::Node& node) {
    const std::string& name =
        node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
    return fmt::format("the node {} ({})", excerpt(name), excerpt(node.op));
}

}  // namespace dusknet
