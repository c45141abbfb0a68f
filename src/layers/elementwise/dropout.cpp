#include "compute/ops/dropout.h"

#include <fmt/format.h>

#include "compute/ops/axpby.h"
#include "layers/capabilities.h"

namespace dusknet {
namespace {

struct Dropout final : Layer, Exportable {
    float probability;

    explicit Dropout(const LayerSetup& setup)
        : probability(setup.options.real("probability", 0.5, {0, 0.999})) {
        setup.options.refuse_in_training({"dropblock"});
        setup.options.ignore({"dropblock_size_rel", "dropblock_size_abs"});
        inputs = {setup.previous()};
        shape = inputs[0].shape;
        receptive_field = ReceptiveField::token;
        is_random = true;
        is_identity = true;
    }

    DropoutMask mask(const Pass& pass) const {
        return {probability, pass.step_state.on(*device), index, pass.first_sample};
    }

    void plan(Index /*batch*/, TensorRequests& /*tensors*/) override {
        output_zeros = inputs[0].zeros;
    }

    void forward(const Pass& pass) override {
        if (mode == Mode::inference) {
            copy_or_add(pass.batch * shape.size(), inputs[0].values, {output});
        } else {
            apply_dropout(mask(pass), pass.batch, shape.size(), inputs[0].values, {output});
        }
    }

    void backward(const Pass& pass) override {
        apply_dropout(mask(pass), pass.batch, shape.size(), output_gradient, inputs[0].gradient);
    }

    onnx::Value export_to(onnx::Graph& /*graph*/, const onnx::Values& from) const override {
        return from[0];
    }

    std::string summary() const override {
        return fmt::format("probability {}", probability);
    }
};

}  // namespace

std::unique_ptr<Layer> make_dropout(const LayerSetup& setup) {
    return std::make_unique<Dropout>(setup);
}

}  // namespace dusknet
