// Gemm and MatMul, which become [connected], a 1x1 convolution, [attention] or [matmul].

#include "base/fail.h"
#include "convert/onnx/arrangement.h"
#include "convert/onnx/transformers.h"

namespace dusknet {
namespace {

using onnx::Integers;

/// [connected] takes its input as [channel][y][x], whatever order the source flattened it in.
void reorder_columns(HostTensor& weights, const TensorView& view, const Shape& shape) {
    const Integers places = places_of(view.walk);
    std::vector<float> row(places.size());
    for (auto first = weights.values.begin(); first != weights.values.end();
         first += std::ssize(row)) {
        for (Index i = 0; const Index place : places) {
            row[place % shape.channels * shape.pixels() + place / shape.channels] = first[i++];
        }
        std::copy(row.begin(), row.end(), first);
    }
}

/// A learned layer on the last axis. `weights` are [output][input].
GraphValue linear_layer(Draft& draft, const GraphValue& x, HostTensor weights) {
    const Index inputs = weights.lengths[1];
    if (x.rank() == 0 || x.lengths().back() != inputs || weights.values.empty()) {
        throw WrongSize(
            fmt::format("it multiplies {} by {}x{}; the graph may be for an input of another size",
                        describe_lengths(x.lengths()), inputs, weights.lengths[0]));
    }
    Integers lengths = x.lengths();
    lengths.back() = weights.lengths[0];
    const Integers order = moved_last(natural_order(x), x.rank() - 1);
    if (!x.constant && count_elements(x.lengths()) == inputs) {
        reorder_columns(weights, x.view, draft.shape_of(x.layer));
        return laid_out(draft.connected(x.layer, std::move(weights), {}), lengths, order);
    }
    weights.lengths.resize(4, 1);
    const Index rows = layer_with_channels(draft, x, order, inputs);
    return laid_out(draft.convolution(rows, std::move(weights), {}, {}), lengths, order);
}

/// Each operand stays as it is in memory, if no more than its matrices are transposed there.
GraphValue batched_product(Draft& draft, const GraphValue& a, const GraphValue& b) {
    if (a.rank() == 0 || b.rank() == 0) {
        fail("it cannot multiply scalars as matrices");
    }
    const Index rank = std::max<Index>({a.rank(), b.rank(), 2});
    const GraphValue left = with_rank(a, rank);
    const GraphValue right = with_rank(b.rank() == 1 ? reshaped(b, {b.lengths()[0], 1}) : b, rank);
    const auto arrange = [&](const GraphValue& x) {
        const Integers order = natural_order(x);
        const bool is_turned =
            std::ranges::find(order, rank - 1) < std::ranges::find(order, rank - 2);
        return std::pair{
            layer_with_axes(draft, x, is_turned ? with_last_two_swapped(rank) : plain_order(rank)),
            is_turned};
    };
    const auto [first, transposes_first] = arrange(left);
    const auto [second, transposes_second] = arrange(right);
    const Index layer = add_matmul(draft, first, second, transposes_first, transposes_second);
    Integers lengths = broadcast_lengths({left.lengths().begin(), left.lengths().end() - 2},
                                         {right.lengths().begin(), right.lengths().end() - 2});
    if (a.rank() > 1) {
        lengths.push_back(a.lengths().end()[-2]);
    }
    if (b.rank() > 1) {
        lengths.push_back(b.lengths().back());
    }
    return laid_out(layer, lengths, plain_order(std::ssize(lengths)));
}

GraphValue product_of(const Operands& operands) {
    Draft& draft = operands.draft;
    const auto operand = [&](size_t input, bool is_transposed) {
        return is_transposed ? transposed_matrices(draft, operands.any(input))
                             : operands.any(input);
    };
    const bool transposes_a = operands.node.integer("transA", 0) != 0;
    const bool transposes_b = operands.node.integer("transB", 0) != 0;
    if (transposes_a) {
        require_single_sample(operands.batch);
    }
    if (operands.any(1).constant && operands.any(1).rank() == 2) {
        return linear_layer(draft, operand(0, transposes_a), *operand(1, !transposes_b).constant);
    }
    const auto attended = operands.node.op == "MatMul" ? as_attention(operands) : std::nullopt;
    return attended ? *attended
                    : batched_product(draft, operand(0, transposes_a), operand(1, transposes_b));
}

}  // namespace

/// Gemm's factors and biases are layers of their own, until fusion merges them.
GraphValues import_product(const Operands& operands) {
    const auto times = [&](const GraphValue& x, std::string_view attribute) {
        const float factor = operands.node.number(attribute, 1);
        return factor == 1 ? x : operands.apply("Mul", {x, GraphValue::of(factor)});
    };
    const GraphValue product = times(product_of(operands), "alpha");
    return {operands.has(2) ? operands.apply("Add", {product, times(operands.any(2), "beta")})
                            : product};
}

}  // namespace dusknet
