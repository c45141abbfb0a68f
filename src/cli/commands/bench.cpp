#include <fmt/format.h>

#include "base/fail.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common.h"
#include "cli/reports/layer_times.h"
#include "compute/cpu/threads.h"
#include "network/weights.h"
#include "train/benchmark.h"
#include "train/trainer.h"

namespace dusknet::cli {
namespace {

void print_scaling(const StepScaling& scaling, bool json) {
    const Index threads = cpu::thread_count();
    if (json) {
        const Json object = Json::object({{"threads", threads},
                                          {"barriers", scaling.barriers},
                                          {"tasks", scaling.tasks},
                                          {"serial_ms", 1e3 * scaling.serial_seconds},
                                          {"parallel_ms", 1e3 * scaling.parallel_seconds},
                                          {"modelled_ms", 1e3 * scaling.modelled_seconds}});
        print_json(object);
        return;
    }
    fmt::print("A step has {:.3g} ms of serial work, and {:.4g} ms in {} between {}.\n",
               1e3 * scaling.serial_seconds, 1e3 * scaling.parallel_seconds,
               count_of(scaling.tasks, "task"), count_of(scaling.barriers, "barrier"));
    fmt::print(
        "On {} it would take {:.4g} ms. This is a model, which leaves out memory bandwidth.\n",
        count_of(threads, "core"), 1e3 * scaling.modelled_seconds);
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
    bool scaling = false;
    bool json = false;
    arguments.optional("WEIGHTS", weights, "The weights (default: random ones)");
    arguments.add({{"train", &training, "Time training steps: forward, backward and update"},
                   {"batch N",
                    &chosen_batch,
                    "Samples in a step (default: 1, or the cfg's with --train)",
                    {1, 1'000'000}},
                   {"seconds S", &seconds, "How long to measure (default: 2)", {0, 86'400}},
                   {"layers", &by_layer, "Time each layer too"},
                   {"scaling", &scaling, "Estimate the time on as many cores as --threads gives"},
                   json_option(json)});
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
    if (scaling) {
        if (common.device().gpu() != nullptr || by_layer) {
            fail(
                "--scaling models a whole step on a CPU, so it needs --device cpu and no --layers");
        }
        print_scaling(benchmark.model_scaling(seconds), json);
        return 0;
    }
    const std::vector<double> times = benchmark.time_steps(seconds);
    const double step = median(times);
    const double speed = static_cast<double>(batch) / step;
    std::optional<LayerTimesReport> layers;
    if (by_layer) {
        layers.emplace(plan, benchmark.time_layers(seconds), batch);
    }
    if (json) {
        Json object = Json::object({{"ms_per_step", 1e3 * step},
                                    {"images_per_second", speed},
                                    {"batch", batch},
                                    {"steps", Index{std::ssize(times)}}});
        if (layers) {
            layers->add_to(object);
        }
        print_json(object);
        return 0;
    }
    if (layers) {
        layers->print();
    }
    fmt::print("{} on {}, batch {}: {:.4g} ms a step, {:.0f} {}/s (median of {})\n",
               training ? "Training" : "Inference", common.describe_device(model.options()), batch,
               1e3 * step, speed, model.data_spec().input.samples_name(),
               count_of(std::ssize(times), "step"));
    return 0;
}

}  // namespace dusknet::cli
