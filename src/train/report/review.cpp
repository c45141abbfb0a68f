#include "train/report/review.h"

#include <fmt/format.h>

#include "base/lists.h"
#include "base/output_files.h"
#include "base/text.h"
#include "network/predictor.h"

namespace dusknet {
namespace {

Json file_or_null(const Samples& samples, Index sample) {
    const std::string file = samples.file_of(sample);
    return file.empty() ? Json() : file;
}

Json json_of(const Finding& finding, const Samples& samples) {
    Json entry = Json::object(
        {{"sample", finding.sample}, {"image", file_or_null(samples, finding.sample)}});
    if (const std::optional<Index> row = samples.row_of(finding.sample)) {
        entry.set("row", *row);
    }
    for (const std::string& key : finding.fields.keys()) {
        entry.set(key, finding.fields.field(key));
    }
    return entry;
}

template <class Item>
std::vector<Item> first_to_list(std::vector<Item> items, const ReportOptions& options) {
    items.erase(items.begin() + std::min<Index>(std::ssize(items), options.mistakes_to_list()),
                items.end());
    return items;
}

std::string section(std::string_view heading, const std::vector<std::string>& lines) {
    return lines.empty() ? "" : fmt::format("\n{}:\n  {}\n", heading, join(lines, "\n  "));
}

}  // namespace

Review::Review(const Metric& metric, const Report& report) : metric(metric), report(report) {
    add_suspects(metric, *report.data.valid);
}

void Review::add_suspects(const Metric& found_by, const Samples& samples) {
    constexpr Index least_kept = 100;
    const Index most = std::max(report.options.mistakes_to_list(), least_kept);
    for (Finding& finding : found_by.suspects(report.data.names, most)) {
        suspects.push_back({std::move(finding), &samples});
    }
    suspects = weightiest(std::move(suspects), most, &Suspect::weight);
}

void Review::look_into(const Samples& samples, Model& model, Index most,
                       const DetectionRules& rules) {
    train = &samples;
    duplicates = find_near_duplicates(samples, *report.data.valid, model.data_spec().input);
    if (most > 0 && metric.doubts_labels()) {
        Evaluator evaluator(model, samples,
                            inference_batch(model.architecture(), std::min(most, samples.size())),
                            rules);
        train_samples_seen = evaluator.evaluate_about(most);
        add_suspects(evaluator.metric(), samples);
    }
}

std::string Review::text() const {
    const Samples& valid = *report.data.valid;
    const auto mistake = [&](const Finding& one) {
        return fmt::format("{}: {}", valid.name_of(one.sample), one.text);
    };
    const auto name_in = [&](const Samples& samples, Index sample) {
        const bool has_only_number = samples.file_of(sample).empty() && !samples.row_of(sample);
        return (&samples == train && has_only_number ? "training " : "") + samples.name_of(sample);
    };
    const auto suspect = [&](const Suspect& one) {
        return fmt::format("{}: {}", name_in(*one.samples, one.sample), one.text);
    };
    const auto duplicate = [&](const NearDuplicate& pair) {
        return fmt::format("{} is like {}", valid.name_of(pair.valid), name_in(*train, pair.train));
    };
    std::string text = metric.text(report);
    text +=
        section("Worst mistakes",
                transformed(metric.mistakes(report.data.names, report.options.mistakes_to_list()),
                            mistake));
    if (report.options.reviews_labels()) {
        text += suspects.empty() && metric.doubts_labels() ? "\nThe model doubts no label.\n" : "";
        text += section("Labels that may be wrong",
                        transformed(first_to_list(suspects, report.options), suspect));
        text += section(count_of(std::ssize(duplicates), "validation image") +
                            " with a near duplicate in training",
                        transformed(first_to_list(duplicates, report.options), duplicate));
    }
    return text;
}

Json Review::json() const {
    constexpr Index most_columns = 2000;
    const Samples& valid = *report.data.valid;
    Json object = metric.json(report);
    if (const std::optional<ConfusionMatrix> confusion = metric.confusion()) {
        object.set("confusion",
                   std::ssize(confusion->classes) <= most_columns ? confusion->as_json() : Json());
    }
    object.set("mistakes",
               transformed(metric.mistakes(report.data.names, report.options.mistakes_to_list()),
                           [&](const Finding& one) { return json_of(one, valid); }));
    object.set("suspects",
               transformed(first_to_list(suspects, report.options), [&](const Suspect& one) {
                   Json entry = json_of(one, *one.samples);
                   entry.set("split", one.samples == train ? "train" : "valid");
                   return entry;
               }));
    const auto duplicate = [&](const NearDuplicate& pair) {
        return Json::object({{"sample", pair.valid},
                             {"image", file_or_null(valid, pair.valid)},
                             {"train_sample", pair.train},
                             {"train_image", file_or_null(*train, pair.train)},
                             {"similarity", pair.similarity}});
    };
    object.set("duplicates", train != nullptr ? transformed(duplicates, duplicate) : Json());
    return object;
}

void Review::save_pictures() const {
    const ReportOptions& options = report.options;
    if (const std::optional<ConfusionMatrix> confusion =
            options.confusion.empty() ? std::nullopt : metric.confusion()) {
        write_file(options.confusion,
                   confusion->as_svg(report.data.names, fmt::format("{}: {}", options.title,
                                                                    report.metrics.describe())));
    }
    metric.save_pictures(report);
}

}  // namespace dusknet
