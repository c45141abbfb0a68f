// [transpose], [slice] and [concat], which copy between a tensor and a view of another.

#include <fmt/format.h>

#include <numeric>

#include "compute/ops/views.h"
#include "layers/general/general_layer.h"

namespace dusknet {
namespace {

/// Its output is a view of its input.
struct ViewCopy : GeneralLayer {
    TensorLayout view;
    TensorLayout whole;  // of the output

    explicit ViewCopy(const LayerSetup& setup) {
        inputs = read_operands(setup, 1);
    }

    void set_view(const LayerSetup& setup, const Dims& lengths, const Dims& strides, Index first) {
        set_dims(setup, lengths);
        view = {lengths, strides, inputs[0].shape.size(), first};
        whole = TensorLayout::dense(shape.size());
        is_identity = takes_all() && view.is_dense_over({0, shape.size()});
    }

    bool takes_all() const {
        return shape.size() == inputs[0].shape.size();
    }

    void forward(const Pass& pass) override {
        copy_view(pass.batch, view, inputs[0].values, whole, {output});
    }

    void backward(const Pass& pass) override {
        const GradientTarget dx =
            takes_all() ? inputs[0].gradient : GradientTarget{gradient_to_add_to(0, pass), true};
        copy_view(pass.batch, whole, output_gradient, view, dx);
    }
};

struct Transpose final : ViewCopy {
    Dims order;  // of all axes

    explicit Transpose(const LayerSetup& setup) : ViewCopy(setup) {
        const Dims given = setup.options.integers("order", {0, most_axes - 1});
        Dims in_turn(given.size());
        std::iota(in_turn.begin(), in_turn.end(), 0);
        if (given.empty() || !std::ranges::is_permutation(given, in_turn)) {
            setup.options.reject("order", "expected each axis once, from 0, as in order=2,0,1");
        }
        const Index unmoved = align_inputs(std::ssize(given)) - std::ssize(given);
        const Dims& own = inputs[0].dims;
        Dims lengths;
        Dims strides;
        for (Index axis = 0; axis < std::ssize(own); ++axis) {
            order.push_back(axis < unmoved ? axis : unmoved + given[axis - unmoved]);
            lengths.push_back(own[order.back()]);
            strides.push_back(dense_strides(own)[order.back()]);
        }
        set_view(setup, lengths, strides, 0);
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        onnx::Integers with_batch{0};
        for (const Index axis : order) {
            with_batch.push_back(axis + 1);
        }
        return graph.node("Transpose", from, {{"perm", with_batch}});
    }
};

struct Slice final : ViewCopy {
    Index axis;
    Index step;
    Range taken;  // going back, its end may be -1

    explicit Slice(const LayerSetup& setup)
        : ViewCopy(setup),
          axis(read_axis(setup.options)),
          step(setup.options.integer("step", 1, any_integer)) {
        Section& options = setup.options;
        Dims lengths = inputs[0].dims;
        const Index length = lengths[axis];
        const Range all = step > 0 ? Range{0, length} : Range{length - 1, -1};
        const auto read_bound = [&](std::string_view key, Index usual) {
            const Index given = options.integer(key, 0, any_integer);
            return options.has(key)
                       ? std::clamp(given < 0 ? given + length : given,
                                    std::min(all.begin, all.end), std::max(all.begin, all.end))
                       : usual;
        };
        taken = {read_bound("start", all.begin), read_bound("end", all.end)};
        if (taken.size() * step <= 0) {
            reject_inputs(options, fmt::format("this slice of axis {} is empty", axis));
        }
        Dims strides = dense_strides(lengths);
        const Index first = taken.begin * strides[axis];
        lengths[axis] = divide_up(std::abs(taken.size()), std::abs(step));
        strides[axis] *= step;
        set_view(setup, lengths, strides, first);
        detail = fmt::format("starting at {}", taken.begin);
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        const Index before_all = -inputs[0].dims[axis] - 1;
        return graph.slice(from[0], axis + 1, {taken.begin, taken.end < 0 ? before_all : taken.end},
                           step);
    }
};

struct Concat final : GeneralLayer {
    struct Part {
        TensorLayout own;
        TensorLayout in_output;
    };

    Index axis = 0;
    std::vector<Part> parts;

    explicit Concat(const LayerSetup& setup) {
        inputs = setup.all_referred_to("from");
        if (inputs.empty()) {
            setup.options.reject("from", "expected the layers to join, as in from=-1,-3");
        }
        axis = read_axis(setup.options);
        Dims lengths = inputs[0].dims;
        Index total = 0;
        for (const Input& input : inputs) {
            total += lengths[axis] = input.dims[axis];
            if (input.dims != lengths) {
                reject_inputs(setup.options, fmt::format("only axis {} may differ", axis));
            }
        }
        lengths[axis] = total;
        set_dims(setup, lengths);
        const Dims strides = dense_strides(dims);
        for (Index first = 0; const Input& input : inputs) {
            parts.push_back({TensorLayout::dense(input.shape.size()),
                             {input.dims, strides, shape.size(), first}});
            first += input.dims[axis] * strides[axis];
        }
    }

    void forward(const Pass& pass) override {
        for (size_t i = 0; i < parts.size(); ++i) {
            copy_view(pass.batch, parts[i].own, inputs[i].values, parts[i].in_output, {output});
        }
    }

    void backward(const Pass& pass) override {
        for (Index i = std::ssize(parts) - 1; i >= 0; --i) {
            if (const GradientTarget& dx = inputs[i].gradient) {
                copy_view(pass.batch, parts[i].in_output, output_gradient, parts[i].own, dx);
            }
        }
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        return graph.concatenate(from, axis + 1);
    }
};

}  // namespace

std::unique_ptr<Layer> make_transpose(const LayerSetup& setup) {
    return std::make_unique<Transpose>(setup);
}

std::unique_ptr<Layer> make_slice(const LayerSetup& setup) {
    return std::make_unique<Slice>(setup);
}

std::unique_ptr<Layer> make_concat(const LayerSetup& setup) {
    return std::make_unique<Concat>(setup);
}

}  // namespace dusknet
