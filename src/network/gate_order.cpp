#include "network/gate_order.h"

#include "base/fail.h"
#include "base/files.h"
#include "layers/recurrent/recurrent.h"

namespace dusknet {
namespace {

constexpr WeightsVersion pjreddies_version{0, 2, 0};  // Dusknet 0.1 wrote it too, for either order
constexpr WeightsVersion alexeyabs_version{0, 2, 5};

/// Whether Darknet could not have trained the cfg. It takes one flat input at each step, and counts
/// its steps by max_batches.
bool is_beyond_darknet(const Model& model, const Layer& recurrent) {
    const InputSpec& input = model.data_spec().input;
    Section net = model.cfg().net;
    return input.kind == InputKind::ids ||
           recurrent.shape.pixels() != std::max<Index>(input.time_steps, 1) ||
           (net.has("epochs") && !net.is_overridden("epochs") && !net.has("max_batches"));
}

/// Whether the file lies with the rest of a run of ours, for which no order was chosen.
bool is_of_run_in_usual_order(const FileOrBytes& weights) {
    const std::optional<RunFiles>& run = weights.run();
    if (!run || !(is_file(run->state()) || is_file(run->log()))) {
        return false;
    }
    const std::string cfg = run->saved_cfg();
    return cfg.empty() || read_file(cfg).find("weights_order") == std::string::npos;
}

}  // namespace

WeightsVersion version_to_save(const Model& model) {
    for (const auto& layer : model.architecture().layers) {
        const auto* gated = dynamic_cast<const Gated*>(layer.get());
        if (gated != nullptr && gated->stated_order != GateOrder::pjreddie) {
            return alexeyabs_version;
        }
    }
    return pjreddies_version;
}

std::vector<Parameter*> parameters_in_file(Layer& layer, const WeightsVersion& version) {
    auto* gated = dynamic_cast<Gated*>(&layer);
    return gated != nullptr && version == alexeyabs_version
               ? gated->parameters_in(GateOrder::alexeyab)
               : layer.own_parameters();
}

void require_known_gate_order(const Model& model, const Layer& layer, const WeightsVersion& version,
                              const FileOrBytes& weights) {
    const auto* gated = dynamic_cast<const Gated*>(&layer);
    if (gated != nullptr && !gated->stated_order && version == pjreddies_version &&
        !is_beyond_darknet(model, layer) && !is_of_run_in_usual_order(weights)) {
        fail(
            "{} does not tell in which order it has the gates of {}. In {}, add "
            "weights_order=pjreddie to each [{}] if the file is from pjreddie's Darknet, or "
            "weights_order=alexeyab if it is from AlexeyAB's or from Dusknet 0.1",
            weights.name, describe_layer(layer), model.architecture().path, layer.type);
    }
}

}  // namespace dusknet
