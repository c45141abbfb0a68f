#include "tasks/classify/training/training.h"

#include <fmt/format.h>

#include <cfloat>

#include "tasks/classify/training/accuracy.h"

namespace dusknet {

DataFormat text_format();

namespace {

/// For a network that predicts tokens: e to the power of a token's mean cross-entropy, and how
/// often the likeliest token is the right one.
class Perplexity final : public Metric {
public:
    explicit Perplexity(const MetricSetup& setup)
        : cfg_(setup.network.path),
          spec_(setup.network.data.targets),
          tokens_(setup.samples.targets->as<TokenRuns>()) {}

    std::vector<MetricName> names() const override {
        MetricName accuracy = accuracy_name;
        accuracy.best = BestWeights::ignore_it;  // the loss tells more
        return {{"perplexity", "perplexity"}, accuracy};
    }

    void add(const EvaluatedSample& sample) override {
        const float* outputs = sample.outputs.back();
        const double before = sums_[surprise];
        for (Index i = 0; i < spec_.predictions(); ++i) {
            const auto surprise_at = [&](Index id) {
                return -std::log(std::max(outputs[spec_.position_of(i, id)], FLT_MIN));
            };
            const bool has_id = tokens_ != nullptr;
            const Index truth =
                has_id ? tokens_->id_of(sample.index, i) : likeliest(sample.target, i);
            sums_[surprise] += has_id ? surprise_at(truth) : 0;
            for (Index id = 0; !has_id && id < spec_.classes; ++id) {
                sums_[surprise] += sample.target[spec_.position_of(i, id)] * surprise_at(id);
            }
            sums_[right] += likeliest(outputs, i) == truth ? 1 : 0;
            sums_[tokens] += 1;
        }
        scores_.emplace_back(sample.index, std::exp((sums_[surprise] - before) /
                                                    static_cast<double>(spec_.predictions())));
    }

    void gather(Communicator& ranks) override {
        ranks.sum(sums_);
    }

    std::vector<double> values() const override {
        return {std::exp(sums_[surprise] / sums_[tokens]), sums_[right] / sums_[tokens]};
    }

    void check(const ReportOptions& options) const override {
        options.require_no_classes(cfg_, tokens_ != nullptr ? "tokens" : "values");
    }

    Findings mistakes(const ClassNames& /*names*/, Index most) const override {
        return transformed(
            weightiest(scores_, most, &SampleScore::second), [](const SampleScore& one) {
                return Finding{one.first, one.second, fmt::format("perplexity {:.4g}", one.second),
                               Json::object({{"perplexity", one.second}})};
            });
    }

    bool doubts_labels() const override {
        return false;
    }

private:
    using SampleScore = std::pair<Index, double>;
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

    const std::string& cfg_;
    TargetSpec spec_;
    const TokenRuns* tokens_;       // null if the targets are dense
    std::array<double, 3> sums_{};  // by Total
    std::vector<SampleScore> scores_;
};

/// The score is how often the top class is the same. Most changes are between two classes that were
/// nearly tied, and cost little. So the drop is the accuracy that would be lost if the float
/// model's probabilities were true.
Score compare_classes(const std::vector<OutputValues>& before,
                      const std::vector<OutputValues>& now) {
    const double share = 1 / static_cast<double>(before.size());
    Score score;
    for (size_t i = 0; i < before.size(); ++i) {
        const Index was = std::ranges::max_element(before[i]) - before[i].begin();
        const Index is = std::ranges::max_element(now[i]) - now[i].begin();
        score.value -= was == is ? 0 : share;
        score.drop += share * (before[i][was] - before[i][is]);
    }
    return score;
}

}  // namespace

DataSet ClassifyTraining::load(const DataRequest& request) const {
    DataFormats formats = common_formats();
    formats.insert(formats.begin(),
                   text_format());  // which also tells why a network cannot take text
    return load_classes_or_values(request, formats);
}

std::unique_ptr<Metric> ClassifyTraining::make_metric(const MetricSetup& setup) const {
    const Targets& targets = *setup.samples.targets;
    if (targets.as<TokenRuns>() != nullptr || setup.network.data.targets.is_per_pixel) {
        return std::make_unique<Perplexity>(setup);
    }
    return std::make_unique<Accuracy>(setup.network.output_shape(), targets);
}

std::shared_ptr<const Targets> ClassifyTraining::random_targets(const TargetSpec& spec,
                                                                Random random, Index sample) const {
    if (spec.is_per_pixel) {
        std::vector<float> ids(spec.predictions());
        for (Index i = 0; float& id : ids) {
            id = static_cast<float>(random.stream(sample).below(spec.classes, i++));
        }
        std::string bytes(reinterpret_cast<const char*>(ids.data()), ids.size() * sizeof(float));
        return std::make_shared<TokenRuns>(
            std::make_shared<Array>("", std::move(bytes), 0, float32_type,
                                    std::vector{spec.predictions()}),
            0, 1);
    }
    return std::make_shared<ClassLabels>(std::vector{random.below(spec.classes, sample)});
}

std::vector<std::string> ClassifyTraining::command_to_try(const Architecture& network,
                                                          const DataSet& data,
                                                          const std::string& image) const {
    const InputSpec& input = network.data.input;
    if (data.classes > 0 && input.shape.pixels() > 1 && input.shape.channels <= 4 &&
        !input.is_sequence()) {
        return {"test", image};
    }
    if (data.encoding.is_of_table()) {
        return {"test", data.train->source};
    }
    return {};
}

Agreement ClassifyTraining::agreement(const Architecture& network, const SampleRun& run) const {
    return agreement_on(run, last_outputs_of(network), compare_classes,
                        [](const auto&) { return 1; });
}

const TaskTraining& classify_training() {
    static const ClassifyTraining training;
    return training;
}

}  // namespace dusknet
