#include "metrics/metric.h"

namespace dusknet {
namespace {

/// For a network that learns values: the mean distance of an output from its target, in the data's
/// own units.
class MeanAbsoluteError final : public Metric {
public:
    MeanAbsoluteError(const Objective& objective, double unit)
        : objective_(objective), unit_(unit) {}

    std::vector<MetricName> names() const override {
        return {{"mae", "mean error"}};
    }

    void add(const EvaluatedSample& sample) override {
        const float* outputs = sample.outputs.back();
        for (Index i = 0; i < objective_.targets.shape.size(); ++i) {
            if (!objective_.loss->ignores(sample.target[i])) {
                sum_ += std::abs(outputs[i] - sample.target[i]);
                ++count_;
            }
        }
    }

    void gather(Communicator& ranks) override {
        ranks.sum({&sum_, 1});
        ranks.sum({&count_, 1});
    }

    std::vector<double> values() const override {
        return {unit_ * sum_ / count_};
    }

private:
    const Objective& objective_;
    double unit_;
    double sum_ = 0;
    double count_ = 0;
};

}  // namespace

std::unique_ptr<Metric> make_absolute_error_metric(const MetricSetup& setup) {
    if (setup.has_classes() || setup.has_tokens() || setup.network.is_detector()) {
        return nullptr;
    }
    return std::make_unique<MeanAbsoluteError>(*setup.network.objectives.back()->objective,
                                               setup.samples.targets.unit());
}

}  // namespace dusknet
