#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common.h"
#include "network/weights.h"
#include "train/benchmark.h"
#include "train/trainer.h"

namespace dusknet::cli {
namespace {

struct LayerRow {
    const Layer& layer;
    LayerTimes times;
    Index passes;  // over the layer's products: forward, weight gradient and input gradient
    double gflops;
    double share;  // of the step
};

std::vector<LayerRow> make_rows(const Plan& plan, const Profile& profile, Index batch) {
    std::vector<LayerRow> rows;
    for (const auto& layer : plan.layers()) {
        const LayerTimes time = profile.layers[layer->index];
        if (time.forward > 0) {
            const bool goes_back = time.backward > 0;
            const Index passes =
                1 + (goes_back && layer->learns() ? 1 : 0) + (layer->inputs[0].gradient ? 1 : 0);
            const double seconds = time.forward + time.backward;
            const double operations =
                2 * layer->multiply_adds() * static_cast<double>(batch * passes);
            rows.push_back(
                {*layer, time, passes, operations / seconds / 1e9, seconds / profile.step});
        }
    }
    return rows;
}

void print_table(const std::vector<LayerRow>& rows) {
    constexpr std::string_view columns = "{:>5}  {:<14}{:>12}  {:<16}{:>6}{:>12}{:>13}{:>9}{:>7}\n";
    fmt::print(columns, "layer", "type", "output", "kernel", "passes", "forward ms", "backward ms",
               "GFLOP/s", "share");
    const auto unless_zero = [](double value, int decimals) {
        return value > 0 ? fmt::format("{:.{}f}", value, decimals) : "";
    };
    double shares = 0;
    for (const auto& [layer, times, passes, gflops, share] : rows) {
        fmt::print(columns, layer.index, layer.type, layer.shape.text(), layer.kernel_name(),
                   passes, unless_zero(1e3 * times.forward, 3),
                   unless_zero(1e3 * times.backward, 3), unless_zero(gflops, gflops < 10 ? 1 : 0),
                   fmt::format("{:.1f}%", 100 * share));
        shares += share;
    }
    fmt::print(
        "Layers that are not listed are fused into others or skipped. Outside layers: {:.1f}%\n",
        100 * std::max(1 - shares, 0.0));
}

Json rows_as_json(const std::vector<LayerRow>& rows) {
    Json list = Json::array();
    for (const auto& [layer, times, passes, gflops, share] : rows) {
        list.push_back(Json::object({{"layer", layer.index},
                                     {"type", layer.type},
                                     {"kernel", layer.kernel_name()},
                                     {"passes", passes},
                                     {"forward_ms", 1e3 * times.forward},
                                     {"backward_ms", 1e3 * times.backward},
                                     {"gflops", gflops},
                                     {"share", share}}));
    }
    return list;
}

}  // namespace

int bench_command(Arguments& arguments) {
    arguments.describe("Time a network on random input that is already in memory.",
                       {"bench cfg/mnist.cfg", "bench cfg/mnist.cfg --train --layers"});
    CommonOptions common(arguments);
    std::string weights;
    bool training = false;
    std::optional<Index> chosen_batch;
    double seconds = 2;
    bool by_layer = false;
    bool json = false;
    arguments.optional("WEIGHTS", weights, "The weights (default: random ones)");
    arguments.flag("--train", training, "Time training steps: forward, backward and update");
    arguments.option("--batch N", chosen_batch, {1, 1'000'001},
                     "Samples in a step (default: 1, or the cfg's with --train)");
    arguments.option("--seconds S", seconds, 86'400, "How long to measure (default: 2)");
    arguments.flag("--layers", by_layer, "Time each layer too");
    arguments.flag("--json", json, "Print JSON");
    common.parse();

    if (chosen_batch) {
        common.set("batch", std::to_string(*chosen_batch));
        common.set_unless_overridden("subdivisions", "1");
    }
    Model model = common.open({.weights = if_given(weights), .needs_names = false});
    size_input_by_data(model);
    const Index batch = training ? model.options().batch : chosen_batch.value_or(1);
    Plan plan(model, training ? training_plan(model) : PlanOptions{Mode::inference, batch});
    if (weights.empty()) {
        initialize_weights(model, default_seed);
    }

    Benchmark benchmark(plan);
    const std::vector<double> times = benchmark.time_steps(seconds);
    const double step = median(times);
    const double speed = static_cast<double>(batch) / step;
    const std::vector<LayerRow> rows =
        by_layer ? make_rows(plan, benchmark.time_layers(seconds), batch) : std::vector<LayerRow>{};
    if (json) {
        Json object = Json::object({{"ms_per_step", 1e3 * step},
                                    {"images_per_second", speed},
                                    {"batch", batch},
                                    {"steps", std::ssize(times)}});
        if (by_layer) {
            object.set("layers", rows_as_json(rows));
        }
        fmt::print("{}\n", object.text());
        return 0;
    }
    if (by_layer) {
        print_table(rows);
    }
    fmt::print("{} on {}, batch {}: {:.4g} ms a step, {:.0f} images/s (median of {})\n",
               training ? "Training" : "Inference", common.device().description(), batch,
               1e3 * step, speed, count_of(std::ssize(times), "step"));
    return 0;
}

}  // namespace dusknet::cli
