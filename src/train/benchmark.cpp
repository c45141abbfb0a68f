#include "train/benchmark.h"

#include "base/error.h"
#include "base/spelling.h"
#include "base/stopwatch.h"
#include "compute/cpu/scaling_model.h"
#include "compute/gpu/gpu.h"
#include "network/predictor.h"
#include "tasks/training/task_training.h"
#include "train/trainer.h"

namespace dusknet {
namespace {

constexpr Random benchmark_random = random_for(default_seed, RandomUse::benchmark_input);
constexpr size_t least_steps = 3;

void finish_steps(Trainer& trainer, Index left) {
    while (trainer.unfinished() > left) {
        if (!std::isfinite(trainer.finish_step())) {  // from then on a step would skip its update
            throw Error(
                "the loss is no longer finite, so the timing would be false; try a lower "
                "rate, such as " +
                spell_key("learning_rate=0.0001"));
        }
    }
}

}  // namespace

void fill_with_random_inputs(const InputSpec& spec, Index samples, float* inputs) {
    for (Index i = 0; i < samples * spec.floats(); ++i) {
        inputs[i] = spec.kind == InputKind::ids
                        ? static_cast<float>(benchmark_random.below(spec.vocabulary, i))
                        : benchmark_random.uniform(i);
    }
}

void fill_with_random_samples(const DataSpec& spec, Index samples, const HostBatch& batch) {
    fill_with_random_inputs(spec.input, samples, batch.inputs);
    for (Index i = 0; i < samples; ++i) {
        training_of(spec)
            .random_targets(spec.targets, benchmark_random, i)
            ->read(0, spec.targets, batch.targets + i * spec.targets.floats());
    }
}

Benchmark::Benchmark(Plan& plan) : plan_(plan) {
    // A queue takes turns with several areas for input, and the first steps fill them.
    const DataSpec& spec = plan.architecture().data;
    if (plan.options().mode == Mode::training) {
        const Index samples = plan.model().options().batch;
        const auto trainer =
            std::make_shared<Trainer>(plan, TrainerOptions{.targets = spec.targets});
        step_ = [&spec, samples, trainer, step = Index{0}]() mutable {
            if (step++ < trainer->capacity()) {
                fill_with_random_samples(spec, samples, trainer->next_batch());
            }
            trainer->start_step(step, samples);
            finish_steps(*trainer, trainer->capacity() - 1);
        };
        finish_ = [trainer] {
            finish_steps(*trainer, 0);
        };
    } else {
        const Index samples = plan.options().batch;
        const auto predictor = std::make_shared<Predictor>(plan);
        step_ = [&spec, samples, predictor, step = Index{0}]() mutable {
            if (step++ < predictor->input_areas()) {
                fill_with_random_inputs(spec.input, samples, predictor->next_input());
            }
            predictor->predict(samples);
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
    const size_t count = plan_.layers().size();
    std::vector<std::vector<double>> forward(count);
    std::vector<std::vector<double>> backward(count);
    Stopwatch since_last;
    plan_.layer_observer = [&](const Layer& layer, Plan::Direction direction) {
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
    plan_.layer_observer = nullptr;

    const bool training = plan_.options().mode == Mode::training;
    const auto passes = static_cast<double>(training ? plan_.model().options().subdivisions : 1);
    std::vector<LayerTimes> times;
    for (size_t i = 0; i < count; ++i) {
        times.push_back({median(forward[i]) * passes, median(backward[i]) * passes});
    }
    return {times, median(steps)};
}

StepScaling Benchmark::model_scaling(double seconds) {
    std::vector<StepScaling> steps;
    for (const Stopwatch total; steps.size() < least_steps || total.seconds() < seconds;) {
        cpu::ScalingModel model;
        const Stopwatch one;
        step_();
        const double serial = one.seconds() - model.totals.work_seconds;
        steps.push_back({model.totals.jobs, model.totals.tasks, serial, model.totals.work_seconds,
                         serial + model.totals.modelled_seconds});
    }
    return std::ranges::min(steps, {}, &StepScaling::modelled_seconds);
}

double median(std::vector<double> values) {
    if (values.empty()) {
        return 0;
    }
    std::sort(values.begin(), values.end());
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace dusknet
