#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/json.h"
#include "base/random.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common.h"
#include "compute/precision.h"
#include "network/weights.h"
#include "train/check/device_check.h"

namespace dusknet::cli {
namespace {

constexpr std::array stage_names{"inference", "forward", "backward", "update"};

const char* name_of(Stage stage) {
    return stage_names[static_cast<size_t>(stage)];
}

/// In training if it was trained.
double milliseconds_of(const CheckedLayer& layer) {
    ByStage seconds = layer.comparison.seconds;
    const double training = seconds[Stage::forward] + seconds[Stage::backward];
    return 1e3 * (training > 0 ? training : seconds[Stage::inference]);
}

void print_check_table(const DeviceCheck& check) {
    constexpr std::string_view columns = "{:>5}  {:<16}{:<20}{:>10}{:>10}{:>10}{:>10}{:>10}  {}\n";
    fmt::print(columns, "layer", "type", "kernel", "inference", "forward", "backward", "update",
               "ms", "result");
    for (const CheckedLayer& layer : check.layers) {
        std::array<std::string, stage_count> errors;
        std::vector<std::string> faults;
        for (const auto& [stage, error] : layer.comparison.errors) {
            errors[static_cast<size_t>(stage)] = fmt::format("{:.1e}", error);
            if (!layer.agrees_in(stage)) {
                faults.push_back(
                    fmt::format("{} is over {:.1e}", name_of(stage), layer.limits.at(stage)));
            }
        }
        fmt::print(columns, layer.index, layer.type, layer.kernel, errors[0], errors[1], errors[2],
                   errors[3], fmt::format("{:.3f}", milliseconds_of(layer)),
                   faults.empty() ? "ok" : fmt::format("MISMATCH: {}", fmt::join(faults, ", ")));
    }
    if (check.loss_error) {
        fmt::print(columns, "", "loss", "", "", fmt::format("{:.1e}", *check.loss_error), "", "",
                   "", check.loss_agrees() ? "ok" : "MISMATCH");
    }
    fmt::print(
        "Errors are shares of a layer's largest value. Layers that are not listed are fused into "
        "others or skipped.\n");
}

Json by_stage_as_json(const ByStage& values, double factor = 1) {
    Json object = Json::object({});
    for (const auto& [stage, value] : values) {
        object.set(name_of(stage), factor * value);
    }
    return object;
}

Json checked_layers_as_json(const DeviceCheck& check) {
    Json list = Json::array();
    for (const CheckedLayer& layer : check.layers) {
        list.push_back(Json::object({{"layer", layer.index},
                                     {"type", layer.type},
                                     {"kernel", layer.kernel},
                                     {"agrees", Json::boolean(layer.agrees())},
                                     {"errors", by_stage_as_json(layer.comparison.errors)},
                                     {"limits", by_stage_as_json(layer.limits)},
                                     {"ms", by_stage_as_json(layer.comparison.seconds, 1e3)}}));
    }
    return list;
}

}  // namespace

int check_command(Arguments& arguments) {
    arguments.describe(
        "Run a network on a device and on the CPU's plain path, and compare them layer by layer.",
        {"check cfg/mnist.cfg --device gpu",
         "check cfg/mnist.cfg --device gpu --set precision=bf16"});
    CommonOptions common(arguments);
    std::string weights;
    std::optional<Index> chosen_batch;
    bool json = false;
    arguments.optional("WEIGHTS", weights, "The weights (default: random ones)");
    arguments.add({{"batch N",
                    &chosen_batch,
                    "Samples in a step (default: the cfg's, or fewer for a large network)",
                    {1, 1'000'000}},
                   json_option(json)});
    common.parse();

    // With a warm-up, the first updates would be too small to see.
    common.set_unless_overridden("burn_in", "0");
    common.set_unless_overridden("warmup", "0");
    const Index batch = chosen_batch ? *chosen_batch : batch_for_check(common.architecture());
    common.set("batch", std::to_string(batch));
    common.set("subdivisions", "1");
    Model model = common.open({.weights = if_given(weights), .needs_names = false});
    model.require_float("checked");
    size_input_by_data(model);
    if (weights.empty()) {
        initialize_weights(model, default_seed);
    }

    const DeviceCheck check = check_device(model);
    const std::string device = common.device().description();
    const std::string_view precision =
        dusknet::name_of(precision_on(common.device(), model.options().precision));
    if (json) {
        const Json object = Json::object({{"agrees", Json::boolean(check.agrees())},
                                          {"device", common.device().name()},
                                          {"precision", precision},
                                          {"batch", batch},
                                          {"loss_error", check.loss_error},
                                          {"layers", checked_layers_as_json(check)}});
        print_json(object);
    } else {
        print_check_table(check);
        fmt::print("In {} at batch {}, {} {} with the plain path{}.\n", precision, batch, device,
                   check.agrees() ? "agrees" : "DISAGREES",
                   check.loss_error ? "" : " in inference; this network cannot be trained");
    }
    return check.agrees() ? 0 : 1;
}

}  // namespace dusknet::cli
