// [reshape] and [output], which leave every value where it is. So a fused plan skips them.

#include <fmt/format.h>

#include "compute/ops/axpby.h"
#include "layers/general/general_layer.h"

namespace dusknet {
namespace {

struct SameValues : GeneralLayer {
    explicit SameValues(const LayerSetup& setup) {
        inputs = read_operands(setup, 1);
        is_identity = true;
    }

    void forward(const Pass& pass) override {
        copy_or_add(pass.batch * shape.size(), inputs[0].values, {output});
    }

    void backward(const Pass& pass) override {
        copy_or_add(pass.batch * shape.size(), output_gradient, inputs[0].gradient);
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        return graph.reshape(from[0], dims);
    }
};

struct Reshape final : SameValues {
    explicit Reshape(const LayerSetup& setup) : SameValues(setup) {
        constexpr Index what_is_left = -1;
        Section& options = setup.options;
        Dims lengths;
        if (options.has("like")) {
            lengths = setup.referred_to("like").dims;
            lengths.back() = what_is_left;
        } else {
            lengths = options.integers("shape", {what_is_left, largest_count});
        }
        for (size_t i = 0; i < std::min(lengths.size(), inputs[0].dims.size()); ++i) {
            lengths[i] = lengths[i] == 0 ? inputs[0].dims[i] : lengths[i];
        }
        if (lengths.empty() || std::ranges::count(lengths, 0) > 0 ||
            std::ranges::count(lengths, what_is_left) > 1) {
            options.reject("shape",
                           "expected lengths, as in shape=-1,8,32. One may be -1, for what is "
                           "left, and 0 keeps an axis of the input");
        }
        Index left = inputs[0].shape.size();
        for (const Index length : lengths) {
            left = left % length == 0 ? left / std::abs(length) : 0;
        }
        const auto open = std::ranges::find(lengths, what_is_left);
        if (left == 0 || (open == lengths.end() && left != 1)) {
            reject_inputs(options, fmt::format("those {} values cannot become {}",
                                               inputs[0].shape.size(), describe_lengths(lengths)));
        }
        std::ranges::replace(lengths, what_is_left, left);
        set_dims(setup, lengths);
    }
};

/// Its own shape is flat, for which the order of files is the order of memory.
struct NamedOutput final : SameValues {
    explicit NamedOutput(const LayerSetup& setup) : SameValues(setup) {
        if (!setup.options.has("name")) {
            setup.options.reject("it needs a name, as in name=boxes");
        }
        set_dims(setup, {inputs[0].shape.size()});
        is_named_output = true;
        detail = fmt::format("saved as {}", describe_lengths(inputs[0].dims));
    }
};

}  // namespace

std::unique_ptr<Layer> make_reshape(const LayerSetup& setup) {
    return std::make_unique<Reshape>(setup);
}

std::unique_ptr<Layer> make_output(const LayerSetup& setup) {
    return std::make_unique<NamedOutput>(setup);
}

}  // namespace dusknet
