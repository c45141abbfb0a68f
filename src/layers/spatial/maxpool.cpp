#include "compute/int8/ops.h"
#include "layers/parts/window.h"

namespace dusknet {
namespace {

struct MaxPool final : Layer, Exportable {
    PoolShape pool;
    Span argmax;  // for each output, the cell of its window that it came from

    MaxPool(const LayerSetup& setup, const PoolShape& pool) : pool(pool) {
        setup.options.refuse({"maxpool_depth", "antialiasing", "maxpool_zero_nonmax"});
        setup.options.ignore({"out_channels"});
        inputs = {setup.previous()};
        shape = pool.output;
        byte_work = ByteWork::copies;
    }

    void plan(Index batch, TensorRequests& tensors) override {
        if (mode == Mode::training) {
            tensors.save_for_backward(argmax, batch * shape.size());
        }
    }

    void forward(const Pass& pass) override {
        if (coding) {
            max_pool_bytes(pool, pass.batch, inputs[0].coded(), coded_output());
            return;
        }
        max_pool(pool, pass.batch, inputs[0].values, output, argmax);
    }

    void backward(const Pass& pass) override {
        max_pool_backward(pool, pass.batch, argmax, output_gradient, inputs[0].gradient);
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        return graph.node("MaxPool", from,
                          ExportedWindow(pool.window, pool.input, shape).attributes);
    }

    std::string summary() const override {
        return describe_window(pool.window);
    }
};

}  // namespace

std::unique_ptr<Layer> make_maxpool(const LayerSetup& setup) {
    return std::make_unique<MaxPool>(setup, read_pooling(setup));
}

std::unique_ptr<Layer> make_global_maxpool(const LayerSetup& setup) {
    const Shape input = setup.previous().shape;
    const Window whole{{input.height}, {input.width}};
    return std::make_unique<MaxPool>(setup, PoolShape{input, {input.channels, 1, 1}, whole});
}

}  // namespace dusknet
