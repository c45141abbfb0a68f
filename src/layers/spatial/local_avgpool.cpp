#include "layers/parts/window.h"

namespace dusknet {
namespace {

struct LocalAveragePool final : Layer, Exportable {
    PoolShape pool;

    explicit LocalAveragePool(const LayerSetup& setup) : pool(read_pooling(setup)) {
        pool.counts_padding = setup.options.flag("count_padding");
        inputs = {setup.previous()};
        shape = pool.output;
    }

    void forward(const Pass& pass) override {
        local_average_pool(pool, pass.batch, inputs[0].values, output);
    }

    void backward(const Pass& pass) override {
        local_average_pool_backward(pool, pass.batch, output_gradient, inputs[0].gradient);
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        ExportedWindow exported(pool.window, pool.input, pool.output);
        exported.attributes.push_back({"count_include_pad", Index{pool.counts_padding ? 1 : 0}});
        return graph.node("AveragePool", from, exported.attributes);
    }

    std::string summary() const override {
        return describe_window(pool.window);
    }
};

}  // namespace

std::unique_ptr<Layer> make_local_avgpool(const LayerSetup& setup) {
    return std::make_unique<LocalAveragePool>(setup);
}

}  // namespace dusknet
