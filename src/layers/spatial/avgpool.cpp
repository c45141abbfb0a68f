#include "compute/ops/pooling.h"
#include "layers/capabilities.h"

namespace dusknet {
namespace {

struct AveragePool final : Layer, Exportable {
    explicit AveragePool(const LayerSetup& setup) {
        inputs = {setup.previous()};
        shape = {inputs[0].shape.channels, 1, 1};
    }

    void forward(const Pass& pass) override {
        average_pool(inputs[0].shape, pass.batch, inputs[0].values, output);
    }

    void backward(const Pass& pass) override {
        average_pool_backward(inputs[0].shape, pass.batch, output_gradient, inputs[0].gradient);
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        return graph.node("GlobalAveragePool", from);
    }
};

}  // namespace

std::unique_ptr<Layer> make_avgpool(const LayerSetup& setup) {
    return std::make_unique<AveragePool>(setup);
}

}  // namespace dusknet
