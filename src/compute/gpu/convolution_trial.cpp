#include "compute/gpu/convolution_trial.h"

#include <cmath>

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

ConvolutionTrial::ConvolutionTrial(Gpu& gpu, const ConvolutionShape& shape, Index batch,
                                   ConvolutionPass pass, Index workspace_size)
    : gpu_(gpu),
      batch_(batch),
      pass_(pass),
      x_(batch * shape.input.size()),
      weights_(shape.weight_count()),
      y_(batch * shape.output.size()),
      workspace_(workspace_size) {}

float ConvolutionTrial::error_of(const Convolution& found, const Convolution& expected) {
    for (Index seed = 0; Buffer * tensor : {&x_, &weights_, &y_}) {
        const CellMap from_minus_one_to_one{
            CellOp::add_uniform, {Strided{{}, 0, 0, -1}}, {2}, Random{}.stream(seed++)};
        map_cells(1, tensor->size(), from_minus_one_to_one, as_row({*tensor, gpu_}));
    }
    const Span ours = result();
    Buffer other(ours.size());
    const Span theirs(other, gpu_);
    for (const auto& [convolution, values] : {std::pair{&found, ours}, {&expected, theirs}}) {
        fill(values.size(), NAN, values);
        run(*convolution, {values});
        if (pass_ != ConvolutionPass::forward) {
            run(*convolution, {values, true});  // a gradient may be added to, as well as replaced
        }
    }
    const float difference =
        root_of_largest({CellOp::squared_difference, {as_row(ours), as_row(theirs)}}, ours);
    const float largest = root_of_largest({CellOp::square, {as_row(theirs)}}, theirs);
    return difference == 0 ? 0 : difference / largest;
}

Span ConvolutionTrial::result() {
    Buffer& of_backward = pass_ == ConvolutionPass::backward_data ? x_ : weights_;
    return {pass_ == ConvolutionPass::forward ? y_ : of_backward, gpu_};
}

void ConvolutionTrial::run(const Convolution& convolution, const GradientTarget& result) {
    const Span x(x_, gpu_);
    const Span weights(weights_, gpu_);
    const Span dy(y_, gpu_);
    const Span workspace(workspace_, gpu_);
    if (pass_ == ConvolutionPass::forward) {
        convolution.forward({batch_, x, weights, {}, {}, result.values, {}, workspace});
    } else if (pass_ == ConvolutionPass::backward_data) {
        convolution.backward({batch_, x, weights, dy, {}, result, workspace});
    } else {
        convolution.backward({batch_, x, weights, dy, result, {}, workspace});
    }
}

}  // namespace dusknet
