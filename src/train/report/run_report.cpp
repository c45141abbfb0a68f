#include <fmt/format.h>

#include "base/output_files.h"
#include "base/text.h"
#include "network/predictor.h"
#include "network/weights.h"
#include "train/report/html_report.h"
#include "train/training.h"

namespace dusknet {

void save_run_report(Model& model, const DataSet& data, const RunFiles& files,
                     const TrainingResult& result, const std::vector<MetricName>& metrics,
                     const Metric* best) {
    HtmlReport page{name_of_run(files.model()),
                    fmt::format("{} {} in {}.", result.finished ? "Trained for" : "Stopped after",
                                count_of(result.steps, "step"), describe_duration(result.seconds)),
                    model.data_spec().input, metrics, files};
    if (!result.finished || !result.best) {
        write_file(files.report(), page.text());
        return;
    }
    page.subject += fmt::format(" The scores are of epoch {}, which was the best, on {}.",
                                result.best->epoch, data.valid->source);
    const DetectionRules rules{.allows_overflow = true};
    std::optional<Model> saved;
    std::optional<Evaluator> again;
    if (best == nullptr) {
        load_weights(saved.emplace(model.cfg(), model.placement()), files.weights("best"));
        saved->adopt(model.encoding());
        saved->offer_input(data.valid->input_kind);
        again
            .emplace(*saved, *data.valid,
                     inference_batch(saved->architecture(), data.valid->size()), rules)
            .evaluate();
    }
    const ReportOptions options{.title = page.title};
    Review review(again ? again->metric() : *best, {result.best->validation, data, options});
    constexpr Index trained_for_each_doubted = 20;  // so that it adds little to the run's time
    review.look_into(
        *data.train, model,
        std::min(model.seen / trained_for_each_doubted, Review::usual_training_samples), rules);
    page.review = &review;
    write_file(files.report(), page.text());
}

}  // namespace dusknet
