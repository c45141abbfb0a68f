#include "train/benchmark.h"

#include "base/error.h"
#include "base/stopwatch.h"
#include "compute/gpu.h"
#include "network/predictor.h"
#include "train/trainer.h"

namespace dusknet {
namespace {

constexpr Random random = random_for(default_seed, RandomUse::benchmark_input);
constexpr size_t least_steps = 3;

void fill_inputs(float* inputs, Index count) {
    for (Index i = 0; i < count; ++i) {
        inputs[i] = random.uniform(i);
    }
}

void fill_batch(const HostBatch& batch, const Architecture& network) {
    const Index samples = network.options.batch;
    const Index outputs = network.output_shape().size();
    fill_inputs(batch.inputs, samples * network.options.input.size());
    std::fill_n(batch.targets, samples * outputs, 0.0F);
    for (Index i = 0; i < samples; ++i) {
        batch.targets[i * outputs + random.below(outputs, i)] = 1;
    }
}

void finish_steps(Trainer& trainer, Index left) {
    while (trainer.unfinished() > left) {
        if (!std::isfinite(trainer.finish_step())) {  // from then on a step would skip its update
            throw Error(
                "the loss is no longer finite, so the timing would be false; try a lower "
                "rate, such as --set learning_rate=0.0001");
        }
    }
}

}  // namespace

Benchmark::Benchmark(Plan& network) : network_(network) {
    // The first steps also fill the areas that the input takes turns with.
    if (network.plan().mode == Mode::training) {
        const auto trainer = std::make_shared<Trainer>(network, default_seed);
        step_ = [&network, trainer, step = Index{0}]() mutable {
            if (step++ < trainer->capacity()) {
                fill_batch(trainer->next_batch(), network.architecture());
            }
            trainer->start_step(step, network.options().batch);
            finish_steps(*trainer, trainer->capacity() - 1);
        };
        finish_ = [trainer] {
            finish_steps(*trainer, 0);
        };
    } else {
        const auto predictor = std::make_shared<Predictor>(network);
        step_ = [&network, predictor, step = Index{0}]() mutable {
            if (step++ < predictor->input_areas()) {
                fill_inputs(predictor->next_input(),
                            network.plan().batch * network.options().input.size());
            }
            predictor->predict(network.plan().batch);
        };
    }
}

std::vector<double> Benchmark::time_steps(double seconds) {
    for (size_t warm_up = 0; warm_up < least_steps; ++warm_up) {
        step_();
    }
    std::vector<double> times;
    const Stopwatch total;
    while (times.size() < least_steps || total.seconds() < seconds) {
        const Stopwatch one;
        step_();
        times.push_back(one.seconds());
    }
    finish_();
    return times;
}

Profile Benchmark::time_layers(double seconds) {
    const size_t count = network_.layers().size();
    std::vector<std::vector<double>> forward(count);
    std::vector<std::vector<double>> backward(count);
    Stopwatch since_last;
    network_.layer_observer = [&](const Layer& layer, Plan::Direction direction) {
        if (Gpu* gpu = layer.device->gpu()) {
            gpu->synchronize();
        }
        auto& times = direction == Plan::Direction::forward ? forward : backward;
        times[layer.index].push_back(since_last.seconds());
        since_last = {};
    };
    const Stopwatch total;
    std::vector<double> steps;
    while (steps.size() < least_steps || total.seconds() < seconds) {
        const Stopwatch one;
        since_last = {};
        step_();
        finish_();
        steps.push_back(one.seconds());
    }
    network_.layer_observer = nullptr;

    const bool training = network_.plan().mode == Mode::training;
    const auto passes = static_cast<double>(training ? network_.options().subdivisions : 1);
    std::vector<LayerTimes> times;
    for (size_t i = 0; i < count; ++i) {
        times.push_back({median(forward[i]) * passes, median(backward[i]) * passes});
    }
    return {times, median(steps)};
}

double median(std::vector<double> values) {
    if (values.empty()) {
        return 0;
    }
    std::sort(values.begin(), values.end());
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace dusknet
