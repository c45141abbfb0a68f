#include <numeric>

#include "compute/gemm.h"
#include "compute/ops/views.h"
#include "layers/general/general_layer.h"

namespace dusknet {
namespace {

/// Matrices that follow each other without gaps.
struct MatrixStack {
    Span values;
    Index rows;  // of each, as it is multiplied
    Index columns;
    bool is_transposed = false;  // in memory

    MatrixStack transposed() const {
        return {values, columns, rows, !is_transposed};
    }

    Index leading() const {
        return is_transposed ? rows : columns;
    }
};

/// Multiplies the matrices in the last two axes. An operand that the leading axes repeat is copied
/// out in the workspace, so that all products of a batch are one call.
struct Matmul final : GeneralLayer {
    struct Factor {
        MatrixStack matrices{};  // without values
        Index size = 0;          // of a sample, with its repeats
        TensorLayout repeated{};
        TensorLayout whole{};
        FoldLayout repeats{};
        Range room{};  // in the workspace; empty unless it is repeated
    };

    std::array<Factor, 2> factors;
    Index products = 1;  // in a sample
    float scale;

    explicit Matmul(const LayerSetup& setup) : scale(setup.options.real("scale", 1)) {
        inputs = read_operands(setup, 2);
        const Index rank = align_inputs(2);
        std::array<Dims, 2> leading;
        for (size_t i = 0; i < factors.size(); ++i) {
            const Dims& own = inputs[i].dims;
            const MatrixStack stored{{}, own[rank - 2], own[rank - 1]};
            const bool transposes = setup.options.flag(i == 0 ? "transpose_a" : "transpose_b");
            factors[i].matrices = transposes ? stored.transposed() : stored;
            leading[i].assign(own.begin(), own.end() - 2);
        }
        MatrixStack& a = factors[0].matrices;
        const MatrixStack& b = factors[1].matrices;
        std::optional<Dims> lengths = broadcast_together(leading[0], leading[1]);
        if (!lengths || a.columns != b.rows) {
            reject_inputs(setup.options,
                          "they must be ...xMxK and ...xKxN, with other axes that are equal or 1");
        }
        lengths->insert(lengths->end(), {a.rows, b.columns});
        set_dims(setup, *lengths);
        multiply_adds = static_cast<double>(shape.size()) * static_cast<double>(a.columns);
        products = shape.height;
        if (inputs[1].shape.height == 1 && !a.is_transposed) {  // all of a's rows are one matrix
            a.rows *= std::exchange(products, 1);
        }
        for (size_t i = 0; i < factors.size(); ++i) {
            lay_out(setup, inputs[i].dims, factors[i]);
        }
        kernel_name = "gemm";
    }

    void lay_out(const LayerSetup& setup, const Dims& own, Factor& factor) const {
        factor.size =
            setup.checked({factor.matrices.columns, products, factor.matrices.rows}).size();
        if (factor.size > shape_from(own).size()) {
            Dims all = dims;
            std::copy(own.end() - 2, own.end(), all.end() - 2);
            factor.repeated = TensorLayout::broadcast(own, all);
            factor.whole = TensorLayout::dense(factor.size);
            factor.repeats = {all, own};
        }
    }

    bool is_repeated(size_t i) const {
        return factors[i].size > inputs[i].shape.size();
    }

    void plan(Index batch, TensorRequests& tensors) override {
        Index used = 0;
        for (size_t i = 0; i < factors.size(); ++i) {
            factors[i].room = {used,
                               used + (is_repeated(i) ? aligned(batch * factors[i].size) : 0)};
            used = factors[i].room.end;
        }
        tensors.need_workspace(used);
    }

    Span room_of(size_t i) const {
        return workspace.part(factors[i].room.begin, factors[i].room.size());
    }

    MatrixStack operand(size_t i, const Pass& pass) const {
        MatrixStack matrices = factors[i].matrices;
        matrices.values = is_repeated(i) ? room_of(i) : inputs[i].values;
        if (is_repeated(i)) {
            copy_view(pass.batch, factors[i].repeated, inputs[i].values, factors[i].whole,
                      {matrices.values});
        }
        return matrices;
    }

    void multiply(const Pass& pass, const MatrixStack& a, const MatrixStack& b,
                  const GradientTarget& c) const {
        gemm(a.is_transposed, b.is_transposed, a.rows, b.columns, a.columns, scale, a.values,
             a.leading(), b.values, b.leading(), c.beta(), c.values, b.columns, precision,
             Zeros::few,
             {pass.batch * products, a.rows * a.columns, b.rows * b.columns, a.rows * b.columns});
    }

    void forward(const Pass& pass) override {
        multiply(pass, operand(0, pass), operand(1, pass), {output});
    }

    /// Gives input i the gradient left * right.
    void pass_back(size_t i, const Pass& pass, const MatrixStack& left,
                   const MatrixStack& right) const {
        const GradientTarget target =
            is_repeated(i) ? GradientTarget{room_of(i)} : inputs[i].gradient;
        if (factors[i].matrices.is_transposed) {
            multiply(pass, right.transposed(), left.transposed(), target);
        } else {
            multiply(pass, left, right, target);
        }
        if (is_repeated(i)) {
            fold_view(FoldOp::sum, pass.batch, factors[i].repeats, 1, target.values,
                      inputs[i].gradient);
        }
    }

    void backward(const Pass& pass) override {
        const MatrixStack dy{output_gradient, factors[0].matrices.rows, shape.channels};
        if (inputs[1].gradient) {
            pass_back(1, pass, operand(0, pass).transposed(), dy);
        }
        if (inputs[0].gradient) {
            pass_back(0, pass, dy, operand(1, pass).transposed());
        }
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        onnx::Integers swapped(dims.size() + 1);
        std::iota(swapped.begin(), swapped.end(), 0);
        std::reverse(swapped.end() - 2, swapped.end());
        onnx::Values operands = from;
        for (size_t i = 0; i < factors.size(); ++i) {
            if (factors[i].matrices.is_transposed) {
                operands[i] = graph.node("Transpose", {from[i]}, {{"perm", swapped}});
            }
        }
        return graph.affine(graph.node("MatMul", operands), scale);
    }
};

}  // namespace

std::unique_ptr<Layer> make_matmul(const LayerSetup& setup) {
    return std::make_unique<Matmul>(setup);
}

}  // namespace dusknet
