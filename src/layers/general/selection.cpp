// [topk] and [gather], which choose values along one axis.

#include <fmt/format.h>

#include "compute/ops/selection.h"
#include "layers/general/general_layer.h"

namespace dusknet {
namespace {

struct Selector : GeneralLayer {
    Index axis = 0;
    GatherShape gather;

    Selector(const LayerSetup& setup, Index operands) {
        inputs = read_operands(setup, operands);
        axis = read_axis(setup.options);
        gather.data = {inputs[0].dims, axis};
        if (gather.data.length > longest_indexed_axis) {
            reject_inputs(setup.options, fmt::format("an axis with indices may have only {} values",
                                                     longest_indexed_axis));
        }
    }

    void take_from_each_line(const LayerSetup& setup, Index count) {
        Dims lengths = inputs[0].dims;
        gather.count = lengths[axis] = count;
        set_dims(setup, lengths);
    }
};

struct TopK final : Selector {
    bool smallest;
    bool gives_values;
    Span kept_indices;  // if it gives values

    explicit TopK(const LayerSetup& setup)
        : Selector(setup, 1),
          smallest(setup.options.flag("smallest")),
          gives_values(
              setup.options.choice<bool>("output", false, {{"indices", false}, {"values", true}})) {
        take_from_each_line(setup, setup.options.integer("k", 1, {1, gather.data.length}));
        gather.indices = TensorLayout::dense(shape.size());
        detail = gives_values ? "values" : "indices";
    }

    void plan(Index batch, TensorRequests& tensors) override {
        const Index floats = gives_values ? batch * shape.size() : 0;
        if (mode == Mode::training) {
            tensors.save_for_backward(kept_indices, floats);
        } else {
            tensors.need_workspace(floats);
        }
    }

    void forward(const Pass& pass) override {
        const Span spare = kept_indices ? kept_indices : workspace;
        find_top_k(pass.batch, gather.data, gather.count, smallest, inputs[0].values,
                   gives_values ? spare : output);
        if (gives_values) {
            gather_along(gather, pass.batch, inputs[0].values, spare, output);
        }
    }

    void backward(const Pass& pass) override {
        const Span dx = gradient_to_add_to(0, pass);
        if (gives_values) {
            scatter_along(gather, pass.batch, output_gradient, kept_indices, dx);
        }
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        const onnx::Values both =
            graph.node_with_outputs(2, "TopK", {from[0], graph.integers({gather.count})},
                                    {exported_axis(axis), {"largest", Index{smallest ? 0 : 1}}});
        return gives_values ? both[0] : graph.cast(both[1], onnx::Graph::Cast::to_floats);
    }
};

struct Gather final : Selector {
    explicit Gather(const LayerSetup& setup) : Selector(setup, 2) {
        const Dims& indices = inputs[1].dims;
        take_from_each_line(setup, indices[axis]);
        if (broadcast_together(indices, dims) != dims) {
            reject_inputs(setup.options,
                          fmt::format("apart from axis {}, each length of the indices must be 1 or "
                                      "that of the data",
                                      axis));
        }
        gather.indices = TensorLayout::broadcast(indices, dims);
    }

    void forward(const Pass& pass) override {
        gather_along(gather, pass.batch, inputs[0].values, inputs[1].values, output);
    }

    void backward(const Pass& pass) override {
        gradient_to_add_to(1, pass);  // which is zero
        if (const Span dx = gradient_to_add_to(0, pass)) {
            scatter_along(gather, pass.batch, output_gradient, inputs[1].values, dx);
        }
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        const auto length = static_cast<float>(gather.data.length);
        const onnx::Value kept =
            graph.node("Clip", {from[1], graph.scalar(-length), graph.scalar(length - 1)});
        const onnx::Value indices = graph.cast(kept, onnx::Graph::Cast::to_integers);
        return graph.node("GatherElements", {from[0], export_expanded(graph, indices, dims)},
                          {exported_axis(axis)});
    }
};

}  // namespace

std::unique_ptr<Layer> make_topk(const LayerSetup& setup) {
    return std::make_unique<TopK>(setup);
}

std::unique_ptr<Layer> make_gather(const LayerSetup& setup) {
    return std::make_unique<Gather>(setup);
}

}  // namespace dusknet
