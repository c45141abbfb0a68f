#include "tasks/classify/training/training.h"

#include <fmt/format.h>

#include "base/fail.h"
#include "base/lists.h"
#include "base/text.h"
#include "tasks/result.h"

namespace dusknet {
namespace {

/// For a network that learns values: the mean distance of an output from its target, in the data's
/// own units.
class MeanAbsoluteError final : public Metric {
public:
    MeanAbsoluteError(const Architecture& network, double unit)
        : cfg_(network.path), objective_(*network.objectives.back()->objective), unit_(unit) {}

    std::vector<MetricName> names() const override {
        return {{"mae", "mean error"}};
    }

    void add(const EvaluatedSample& sample) override {
        const float* outputs = sample.outputs.back();
        const double sum_before = sum_;
        const double count_before = count_;
        for (Index i = 0; i < objective_.targets.shape.size(); ++i) {
            if (!objective_.loss->ignores(sample.target[i])) {
                sum_ += std::abs(outputs[i] - sample.target[i]);
                ++count_;
            }
        }
        if (sum_ > sum_before) {
            errors_.emplace_back(sample.index,
                                 unit_ * (sum_ - sum_before) / (count_ - count_before));
        }
    }

    void gather(Communicator& ranks) override {
        ranks.sum({&sum_, 1});
        ranks.sum({&count_, 1});
    }

    std::vector<double> values() const override {
        return {unit_ * sum_ / count_};
    }

    void check(const ReportOptions& options) const override {
        options.require_no_classes(cfg_, "values");
    }

    Findings mistakes(const ClassNames& /*names*/, Index most) const override {
        return transformed(
            weightiest(errors_, most, &SampleError::second), [](const SampleError& one) {
                return Finding{one.first, one.second, fmt::format("off by {:.4g}", one.second),
                               Json::object({{"error", one.second}})};
            });
    }

    /// Those that are off by many times the median error, which they hardly change.
    Findings suspects(const ClassNames& names, Index most) const override {
        constexpr double least_ratio = 6;
        const auto upper_half =
            weightiest(errors_, std::ssize(errors_) / 2 + 1, &SampleError::second);
        Findings outliers = mistakes(names, most);
        for (Finding& one : outliers) {
            one.weight = 1 - upper_half.back().second / one.weight;
            one.fields.set("kind", "outlier");
        }
        std::erase_if(outliers,
                      [](const Finding& one) { return one.weight < 1 - 1 / least_ratio; });
        return outliers;
    }

private:
    using SampleError = std::pair<Index, double>;

    const std::string& cfg_;
    const Objective& objective_;
    double unit_;
    double sum_ = 0;
    double count_ = 0;
    std::vector<SampleError> errors_;
};

/// The drop is the root mean square of the differences, as a share of that of the outputs.
Score compare_values(const std::vector<OutputValues>& before,
                     const std::vector<OutputValues>& now) {
    SquaredError error;
    for (size_t i = 0; i < before.size(); ++i) {
        error.add(before[i], now[i]);
    }
    return {1 - error.relative(), error.relative()};
}

class RegressTraining final : public ClassifyTraining {
public:
    /// A table's number is learned in standardized form, so about half of its targets are negative.
    void check(const Model& model, const DataSet& data, const std::string& /*path*/,
               const Warn& /*warn*/) const override {
        if (data.train && data.encoding.predicts_numbers() && gives_probabilities(model)) {
            fail(
                "{} gives a probability, but would learn {} as a number. For a number, set "
                "activation=linear in {}. For yes or no, also give it 2 outputs, and end with "
                "[softmax]",
                model.architecture().path, excerpt(data.encoding.target->name),
                model.data_spec().output_layer);
        }
    }

    /// A network that ends with a [cost] can learn classes too, and is then measured by those.
    std::unique_ptr<Metric> make_metric(const MetricSetup& setup) const override {
        const Targets& targets = *setup.samples.targets;
        if (targets.as<IdTargets>() != nullptr || setup.network.data.targets.is_per_pixel) {
            return ClassifyTraining::make_metric(setup);
        }
        const auto* values = targets.as<ValueTargets>();
        return std::make_unique<MeanAbsoluteError>(setup.network,
                                                   values != nullptr ? values->unit : 1);
    }

    Agreement agreement(const Architecture& network, const SampleRun& run) const override {
        return {agreement_on(run, last_outputs_of(network), compare_values, [](const auto&) {
                    return 0;
                }).measure};
    }
};

}  // namespace

const TaskTraining& regress_training() {
    static const RegressTraining training;
    return training;
}

}  // namespace dusknet
