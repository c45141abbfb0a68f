#include "train/check/device_check.h"

#include <cmath>

#include "base/lists.h"
#include "compute/gpu/plain_device.h"
#include "network/predictor.h"
#include "train/benchmark.h"
#include "train/trainer.h"

namespace dusknet {
namespace {

constexpr double float_tolerance = product_tolerance(Precision::fp32);

/// The model again, on the plain path. Each device has a plain one in its place, so that the same
/// layers are fused.
class PlainCopy {
public:
    PlainCopy(Model& original, bool rounds)
        : model(cfg_of(original, rounds), placement_of(original)) {
        model.adopt(original.encoding());
        model.begin_change();
        const std::vector<Parameter*> sources = list_parameters(original.architecture().layers);
        for (size_t i = 0; const Parameter* target : list_parameters(model.architecture().layers)) {
            const Parameter& source = *sources[i++];
            target->from_file_order(source.to_file_order(source.values).data(), target->values);
        }
    }

private:
    static Cfg cfg_of(const Model& original, bool rounds) {
        Cfg cfg = original.cfg();
        if (!rounds) {
            cfg.set("precision=fp32");
        }
        return cfg;
    }

    DevicePlacement placement_of(const Model& original) {
        const DevicePlacement& real = original.placement();
        return {&devices_[real.usual], [this, &real](DeviceName name) -> Device& {
                    return devices_[&real.find(name)];
                }};
    }

    std::map<Device*, PlainDevice> devices_;

public:
    Model model;
};

/// A plan that takes steps on random samples, which are the same for every model.
class RandomSteps {
public:
    RandomSteps(Model& model, Mode mode) : plan(model, {mode, model.options().batch}) {
        if (mode == Mode::training) {
            trainer_.emplace(
                plan, TrainerOptions{.steps = 2 * count, .targets = model.data_spec().targets});
        } else {
            predictor_.emplace(plan);
        }
    }

    /// The second step is the first with momentum, and its times are free of starting up.
    static constexpr Index count = 2;

    std::function<void()> step(Index number) {
        return [this, number] {
            const DataSpec& spec = plan.architecture().data;
            const Index samples = plan.options().batch;
            if (predictor_) {
                fill_with_random_inputs(spec.input, samples, predictor_->next_input());
                predictor_->predict(samples);
                return;
            }
            fill_with_random_samples(spec, samples, trainer_->next_batch());
            trainer_->start_step(number, samples);
            loss = trainer_->finish_step();
        };
    }

    Plan plan;
    double loss = 0;

private:
    std::optional<Trainer> trainer_;
    std::optional<Predictor> predictor_;
};

bool can_be_trained(const Architecture& network) {
    return network.has_loss() && network.learns() && network.training_obstacles.empty();
}

bool rounds_products(const Layer& layer, const Model& model) {
    return layer.multiply_adds > 0 &&
           precision_on(*layer.device, model.options().precision) != Precision::fp32;
}

class Checker {
public:
    explicit Checker(Model& model)
        : model_(model),
          exact_(model, false),
          found_(layers_.size()),
          of_rounding_(layers_.size()),
          kernels_(layers_.size()) {
        if (std::any_of(layers_.begin(), layers_.end(),
                        [&](const auto& layer) { return rounds_products(*layer, model); })) {
            rounded_.emplace(model, true);
        }
    }

    void run(Mode mode) {
        RandomSteps exact(exact_.model, mode);
        RandomSteps tested(model_, mode);
        std::optional<RandomSteps> rounded;
        if (rounded_) {
            rounded.emplace(rounded_->model, mode);
        }
        const bool trains = mode == Mode::training;
        if (!trains) {
            // This also packs the weights, which is no layer's time.
            compare_chains(tested.plan, tested.step(1), found_);
        }
        for (Index number = 1; number <= (trains ? RandomSteps::count : 1); ++number) {
            const LayerTape tape(exact.plan, exact.step(number));
            tape.compare(tested.plan, tested.step(number), found_);
            if (rounded) {
                tape.compare(rounded->plan, rounded->step(number), of_rounding_);
            }
            if (trains) {
                const double difference = std::abs(tested.loss - exact.loss);
                const double error = difference == 0 ? 0 : difference / std::abs(exact.loss);
                loss_error_ =
                    std::isnan(error) ? HUGE_VAL : std::max(loss_error_.value_or(0), error);
            }
        }
        for (const auto& layer : tested.plan.layers()) {
            if (found_[layer->index].seconds.contains(trains ? Stage::forward : Stage::inference)) {
                kernels_[layer->index] = layer->kernel_name;
            }
        }
    }

    DeviceCheck result() const {
        DeviceCheck check{{}, loss_error_};
        for (const auto& layer : layers_) {
            const Index i = layer->index;
            if (!found_[i].errors.empty()) {
                check.layers.push_back(
                    {i, std::string(layer->type), kernels_[i], found_[i], limits_of(*layer)});
            }
        }
        return check;
    }

private:
    /// Normalization can magnify the rounding of tf32 or bf16 by any amount. So a layer may be off
    /// by some times what the same rounding does to it on the plain path, and by one rounding of
    /// its own result.
    ByStage limits_of(const Layer& layer) const {
        constexpr double margin = 8;
        ByStage limits;
        for (const auto& [stage, error] : found_[layer.index].errors) {
            limits[stage] = float_tolerance;
            if (rounds_products(layer, model_) && stage != Stage::update) {
                limits[stage] += margin * of_rounding_[layer.index].errors.at(stage) +
                                 rounding_of(model_.options().precision);
            }
        }
        return limits;
    }

    Model& model_;
    const Layers& layers_ = model_.architecture().layers;
    PlainCopy exact_;
    std::optional<PlainCopy> rounded_;
    std::vector<LayerComparison> found_;
    std::vector<LayerComparison> of_rounding_;
    std::vector<std::string> kernels_;
    std::optional<double> loss_error_;
};

}  // namespace

bool CheckedLayer::agrees() const {
    return std::ranges::all_of(limits, [&](const auto& limit) { return agrees_in(limit.first); });
}

bool DeviceCheck::loss_agrees() const {
    return loss_error.value_or(0) <= float_tolerance;
}

bool DeviceCheck::agrees() const {
    return loss_agrees() &&
           std::all_of(layers.begin(), layers.end(), std::mem_fn(&CheckedLayer::agrees));
}

Index batch_for_check(const Architecture& architecture) {
    constexpr double most_multiply_adds = 1e9;
    constexpr Index least = 2;  // that normalization can work on
    const double of_sample = 1 + sum_of(architecture.layers, &Layer::multiply_adds);
    const auto affordable = static_cast<Index>(most_multiply_adds / of_sample);
    return std::min(architecture.options.pass_batch(), std::max(affordable, least));
}

DeviceCheck check_device(Model& model) {
    Checker checker(model);
    checker.run(Mode::inference);
    if (can_be_trained(model.architecture())) {
        checker.run(Mode::training);
    }
    return checker.result();
}

}  // namespace dusknet
