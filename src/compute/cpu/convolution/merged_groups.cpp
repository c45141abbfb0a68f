// A group with few channels fills only part of a SIMD vector, and its sums are too short to repay
// the cost of starting a register tile. So neighbouring groups are run as one wider group, whose
// weight matrix is block diagonal. The zeros fall in lanes that were idle anyway, so the number of
// vector multiplications stays the same, in far fewer tiles with longer sums.

#include "compute/cpu/convolution/methods.h"
#include "compute/cpu/simd/product.h"

namespace dusknet::cpu {
namespace {

/// The workspace holds the block-diagonal weights, then their gradient, and then the workspace of
/// the merged convolution.
class MergedGroups final : public Convolution {
public:
    MergedGroups(const ConvolutionShape& shape, std::unique_ptr<Convolution> merged)
        : shape_(shape), merged_shape_(merge_groups(shape)), merged_(std::move(merged)) {}

    std::string_view kernel_name() const override {
        return "merged groups";
    }

    Index workspace_size() const override {
        return 2 * weights_size() + merged_->workspace_size();
    }

    Index packed_size() const override {
        return merged_->packed_size();
    }

    void pack(Span weights, Span packed, Span workspace) const override {
        merged_->pack(block_diagonal_weights(weights, workspace), packed,
                      workspace.from(2 * weights_size()));
    }

    void forward(const ConvolutionForward& operands) const override {
        ConvolutionForward merged = operands;
        merged.weights = operands.packed_weights
                             ? Span{}
                             : block_diagonal_weights(operands.weights, operands.workspace);
        merged.workspace = operands.workspace.from(2 * weights_size());
        merged_->forward(merged);
    }

    void backward(const ConvolutionBackward& operands) const override {
        ConvolutionBackward merged = operands;
        merged.weights = block_diagonal_weights(operands.weights, operands.workspace);
        merged.workspace = operands.workspace.from(2 * weights_size());
        if (!operands.weight_gradient) {
            merged_->backward(merged);
            return;
        }
        merged.weight_gradient = {operands.workspace.part(weights_size(), weights_size())};
        merged_->backward(merged);

        const float* from = merged.weight_gradient.values.read();
        float* to = operands.weight_gradient.open();
        const bool accumulate = operands.weight_gradient.accumulate;
        for_each_weight(
            [&](Index own, Index at) { to[own] = accumulate ? to[own] + from[at] : from[at]; });
    }

private:
    Index weights_size() const {
        return aligned(merged_shape_.weight_count());
    }

    /// Calls visit(own, at) for each weight, with its index among the layer's weights and its index
    /// among the block-diagonal ones.
    template <class Visit>
    void for_each_weight(const Visit& visit) const {
        const Index filters = shape_.output.channels;
        const Index channels = shape_.group_channels();
        const Index in_group = shape_.group_filters();
        const Index merged_channels = merged_shape_.group_channels();
        for (Index row = 0; row < shape_.fan_in(); ++row) {
            const Index merged_row = row / channels * merged_channels + row % channels;
            for (Index group = 0; group < shape_.groups; ++group) {
                const Index block_row = merged_row + group * channels % merged_channels;
                for (Index f = group * in_group; f < (group + 1) * in_group; ++f) {
                    visit(row * filters + f, block_row * filters + f);
                }
            }
        }
    }

    Span block_diagonal_weights(Span weights, Span workspace) const {
        const Span merged = workspace.part(0, weights_size());
        const float* from = weights.read();
        float* to = merged.overwrite();
        std::fill_n(to, merged.size(), 0.0F);
        for_each_weight([&](Index own, Index at) { to[at] = from[own]; });
        return merged;
    }

    ConvolutionShape shape_;
    ConvolutionShape merged_shape_;
    std::unique_ptr<Convolution> merged_;
};

}  // namespace

ConvolutionShape merge_groups(const ConvolutionShape& shape) {
    const Index widest = std::max(shape.group_channels(), shape.group_filters());
    Index merge_count = shape.is_depthwise() ? 1 : std::max<Index>(tile_shape().lanes / widest, 1);
    while (shape.groups % merge_count != 0) {
        --merge_count;
    }
    ConvolutionShape merged = shape;
    merged.groups /= merge_count;
    return merged;
}

std::unique_ptr<Convolution> with_merged_groups(const ConvolutionShape& shape,
                                                std::unique_ptr<Convolution> merged) {
    return std::make_unique<MergedGroups>(shape, std::move(merged));
}

}  // namespace dusknet::cpu
