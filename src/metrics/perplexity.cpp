#include <cfloat>

#include "metrics/accuracy.h"

namespace dusknet {
namespace {

/// For a network that predicts tokens: e to the power of a token's mean cross-entropy, and how
/// often the likeliest token is the right one.
class Perplexity final : public Metric {
public:
    Perplexity(const TargetSpec& spec, const Targets& targets) : spec_(spec), targets_(targets) {}

    std::vector<MetricName> names() const override {
        MetricName accuracy = accuracy_name;
        accuracy.best = BestWeights::ignore_it;  // the loss tells more
        return {{"perplexity", "perplexity"}, accuracy};
    }

    void add(const EvaluatedSample& sample) override {
        const float* outputs = sample.outputs.back();
        for (Index i = 0; i < spec_.predictions(); ++i) {
            const auto surprise_at = [&](Index id) {
                return -std::log(std::max(outputs[spec_.position_of(i, id)], FLT_MIN));
            };
            const bool has_id = targets_.has_tokens();
            const Index truth =
                has_id ? targets_.id_of(sample.index, i) : likeliest(sample.target, i);
            sums_[surprise] += has_id ? surprise_at(truth) : 0;
            for (Index id = 0; !has_id && id < spec_.classes; ++id) {
                sums_[surprise] += sample.target[spec_.position_of(i, id)] * surprise_at(id);
            }
            sums_[right] += likeliest(outputs, i) == truth ? 1 : 0;
            sums_[tokens] += 1;
        }
    }

    void gather(Communicator& ranks) override {
        ranks.sum(sums_);
    }

    std::vector<double> values() const override {
        return {std::exp(sums_[surprise] / sums_[tokens]), sums_[right] / sums_[tokens]};
    }

private:
    enum Total { surprise, right, tokens };

    Index likeliest(const float* values, Index prediction) const {
        Index best = 0;
        float most = -1;
        for (Index id = 0; id < spec_.classes; ++id) {
            const float value = values[spec_.position_of(prediction, id)];
            best = value > most ? id : best;
            most = std::max(most, value);
        }
        return best;
    }

    TargetSpec spec_;
    const Targets& targets_;
    std::array<double, 3> sums_{};  // by Total
};

}  // namespace

std::unique_ptr<Metric> make_perplexity_metric(const MetricSetup& setup) {
    if (!setup.has_tokens()) {
        return nullptr;
    }
    return std::make_unique<Perplexity>(setup.network.data.targets, setup.samples.targets);
}

}  // namespace dusknet
