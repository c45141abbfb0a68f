// [reduce], and [softmax] with an axis, which each take whole lines along one axis.

#include "compute/ops/broadcast.h"
#include "compute/ops/softmax.h"
#include "compute/ops/views.h"
#include "layers/general/general_layer.h"

namespace dusknet {
namespace {

struct Reduce final : GeneralLayer {
    struct Kind {
        FoldOp fold;
        std::string_view in_onnx;
        bool averages = false;
    };

    Kind kind;
    Index axis = 0;
    bool keeps_axis;
    AxisSplit split;
    FoldLayout layout;
    Broadcast spread;  // takes the gradient back over each line, and has the factor

    explicit Reduce(const LayerSetup& setup)
        : kind(setup.options.choice<Kind>("op", {FoldOp::sum, "ReduceSum"},
                                          {{"sum", {FoldOp::sum, "ReduceSum"}},
                                           {"mean", {FoldOp::sum, "ReduceMean", true}},
                                           {"max", {FoldOp::max, "ReduceMax"}},
                                           {"min", {FoldOp::min, "ReduceMin"}}})),
          keeps_axis(setup.options.integer("keep", 1, {0, 1}) == 1) {
        inputs = read_operands(setup, 1);
        axis = read_axis(setup.options);
        const Dims& whole = inputs[0].dims;
        split = {whole, axis};
        Dims lengths = whole;
        lengths[axis] = 1;
        layout = {whole, lengths};
        spread.cells = split.size();
        spread.scale = kind.averages ? 1 / static_cast<float>(split.length) : 1;
        spread.operands[0].layout = TensorLayout::broadcast(lengths, whole);
        keeps_axis = keeps_axis || lengths.size() == 1;
        if (!keeps_axis) {
            lengths.erase(lengths.begin() + axis);
        }
        set_dims(setup, lengths);
        detail = setup.options.word("op", "sum");
    }

    void forward(const Pass& pass) override {
        fold_view(kind.fold, pass.batch, layout, spread.scale, inputs[0].values, {output});
    }

    void backward(const Pass& pass) override {
        if (kind.fold == FoldOp::sum) {
            spread.operands[0].values = output_gradient;
            compute_broadcast(spread, pass.batch, inputs[0].gradient);
        } else {
            add_at_extremes(pass.batch, split, inputs[0].values, output, output_gradient,
                            gradient_to_add_to(0, pass));
        }
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        const onnx::Attribute keeps{"keepdims", Index{keeps_axis ? 1 : 0}};
        if (kind.in_onnx == "ReduceSum") {  // which alone takes its axes as an input
            return graph.node(kind.in_onnx, {from[0], graph.integers({axis + 1})}, {keeps});
        }
        return graph.node(kind.in_onnx, from, {{"axes", onnx::Integers{axis + 1}}, keeps});
    }
};

/// The kernels take lines that are dense, so other lines are transposed in the workspace.
struct AxisSoftmax final : GeneralLayer {
    Index axis = 0;
    AxisSplit split;
    SoftmaxShape line;
    TensorLayout by_lines;
    TensorLayout whole;
    Index copy_size = 0;  // in the workspace, of a transposed batch

    explicit AxisSoftmax(const LayerSetup& setup) {
        inputs = read_operands(setup, 1);
        axis = read_axis(setup.options);
        set_dims(setup, inputs[0].dims);
        split = {dims, axis};
        line = {.shape = {split.length, 1, 1},
                .temperature = setup.options.real("temperature", 1, {1e-6, 1e6}),
                .is_of_tokens = true};
        by_lines = {{split.outer, split.inner, split.length},
                    {split.length * split.inner, 1, split.inner},
                    split.size()};
        whole = TensorLayout::dense(split.size());
    }

    Index copies() const {
        return mode == Mode::training ? 3 : 2;
    }

    void plan(Index batch, TensorRequests& tensors) override {
        copy_size = split.inner > 1 ? aligned(batch * split.size()) : 0;
        tensors.need_workspace(copies() * copy_size + line.workspace(batch * split.lines()));
    }

    Span copy(Index number) const {
        return workspace.part(number * copy_size, copy_size);
    }

    Span as_lines(const Pass& pass, Span tensor, Index number) const {
        if (copy_size == 0) {
            return tensor;
        }
        copy_view(pass.batch, by_lines, tensor, whole, {copy(number)});
        return copy(number);
    }

    /// Has `write` give lines, and puts them in their places.
    template <class Write>
    void write_lines(const Pass& pass, const GradientTarget& target, const Write& write) const {
        write(copy_size > 0 ? GradientTarget{copy(0)} : target,
              workspace.from(copies() * copy_size));
        if (copy_size > 0) {
            copy_view(pass.batch, whole, copy(0), by_lines, target);
        }
    }

    void forward(const Pass& pass) override {
        const Span x = as_lines(pass, inputs[0].values, 1);
        write_lines(pass, {output}, [&](const GradientTarget& y, Span scratch) {
            softmax(line, pass.batch * split.lines(), x, y.values, scratch);
        });
    }

    void backward(const Pass& pass) override {
        const Span y = as_lines(pass, output, 1);
        const Span dy = as_lines(pass, output_gradient, 2);
        write_lines(pass, inputs[0].gradient, [&](const GradientTarget& dx, Span scratch) {
            softmax_backward(line, pass.batch * split.lines(), y, dy, dx, scratch);
        });
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        return graph.node("Softmax", {graph.affine(from[0], 1 / line.temperature)},
                          {exported_axis(axis)});
    }
};

}  // namespace

std::unique_ptr<Layer> make_reduce(const LayerSetup& setup) {
    return std::make_unique<Reduce>(setup);
}

std::unique_ptr<Layer> make_axis_softmax(const LayerSetup& setup) {
    return std::make_unique<AxisSoftmax>(setup);
}

}  // namespace dusknet
