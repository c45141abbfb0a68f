#include <cmath>
#include <deque>

#include "compute/gpu/cudnn_convolution.h"
#include "compute/ops/axpby.h"
#include "compute/ops/cells.h"

namespace dusknet {
namespace {

Strided as_row(Span values) {
    return {values, values.size(), 1};
}

/// Maps the cells into `squares`, and returns the root of the largest.
float root_of_largest(const CellMap& map, Span squares) {
    Buffer largest(1);
    map_cells(1, squares.size(), map, as_row(squares));
    reduce_cells(Reduction::max, 1, squares.size(), as_row(squares), true,
                 Span(largest, squares.device()), {});
    return std::sqrt(*largest.access(host(), Access::read));
}

}  // namespace

float trial_error(Gpu& gpu, const ConvolutionShape& shape, Index batch, ConvolutionPass pass,
                  const Convolution& found, const Convolution& expected) {
    std::deque<Buffer> buffers;
    const auto make = [&](Index floats) {
        return Span(buffers.emplace_back(floats), gpu);
    };
    const Span x = make(batch * shape.input.size());
    const Span weights = make(shape.weight_count());
    const Span y = make(batch * shape.output.size());
    const Span workspace = make(found.workspace_size());
    for (Index seed = 0; const Span& tensor : {x, weights, y}) {
        const CellMap from_minus_one_to_one{
            CellOp::add_uniform, {Strided{{}, 0, 0, -1}}, {2}, Random{}.stream(seed++)};
        map_cells(1, tensor.size(), from_minus_one_to_one, as_row(tensor));
    }

    // The tensor that has the size of the pass's result is none of its operands.
    const bool gives_dx = pass == ConvolutionPass::backward_data;
    const Span ours = pass == ConvolutionPass::forward ? y : (gives_dx ? x : weights);
    const Span theirs = make(ours.size());
    for (const auto& [convolution, result] : {std::pair{&found, ours}, {&expected, theirs}}) {
        fill(result.size(), NAN, result);
        if (pass == ConvolutionPass::forward) {
            convolution->forward({batch, x, weights, {}, {}, result, {}, workspace});
            continue;
        }
        for (const bool accumulate : {false, true}) {
            ConvolutionBackward operands{batch, x, weights, y, {}, {}, workspace};
            (gives_dx ? operands.dx : operands.weight_gradient) = {result, accumulate};
            convolution->backward(operands);
        }
    }
    const float difference =
        root_of_largest({CellOp::squared_difference, {as_row(ours), as_row(theirs)}}, ours);
    const float largest = root_of_largest({CellOp::square, {as_row(theirs)}}, theirs);
    return difference == 0 ? 0 : difference / largest;
}

}  // namespace dusknet
