#include "train/report/html_report.h"

#include <fmt/format.h>

#include "base/files.h"
#include "base/lists.h"
#include "base/output_guard.h"
#include "base/svg.h"
#include "base/text.h"
#include "image/parallel_files.h"
#include "image/resize.h"
#include "train/report/log.h"

namespace dusknet {
namespace {

constexpr std::string_view report_style = R"(
body { max-width: 72rem; margin: 2rem auto; padding: 0 1rem; font: 15px/1.5 system-ui, sans-serif; color: #222; background: white; }
h1 { margin-bottom: 0; } h2 { margin: 2.5rem 0 0.5rem; border-bottom: 1px solid #ddd; }
h1, td, figcaption { overflow-wrap: anywhere; } p, small { color: #666; }
svg { max-width: 100%; height: auto; }
.scores { display: flex; flex-wrap: wrap; gap: 2.5rem; } .scores b { display: block; font-size: 1.7rem; color: #5544a0; }
.table { max-height: 40rem; overflow: auto; } table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.2rem 0.8rem; text-align: right; } th:nth-child(2), td:nth-child(2) { text-align: left; }
th { position: sticky; top: 0; background: white; } tr:nth-child(even) { background: #f4f3f9; }
.gallery { display: flex; flex-wrap: wrap; gap: 1rem; align-items: flex-start; }
figure { display: table; margin: 0; min-width: 10.5rem; } figcaption { display: table-caption; caption-side: bottom; font-size: 13px; }
img { max-width: 100%; } small { display: block; }
)";

/// A picture with its caption. It is drawn later, in parallel with the others.
struct Exhibit {
    std::string caption;
    std::string files;
    std::function<std::optional<Canvas>()> draw;
};

std::string heading(std::string_view title, std::string_view explanation = "") {
    return fmt::format("<h2>{}</h2>\n<p>{}</p>\n", title, escape_markup(explanation));
}

/// Nothing if the sample is no image. A tiny one is enlarged.
std::optional<Canvas> photo_of(const Samples& samples, Index sample, const InputSpec& input) {
    constexpr Index longest_side = 360;
    constexpr Index shortest_side = 112;
    if (const std::string file = samples.file_of(sample); !file.empty()) {
        const Image image = load_picture(
            file, [](const Shape& whole) { return Canvas::shape_with_side(longest_side, whole); });
        const Shape& shape = image.full_shape;
        return Canvas::with_side(
            std::clamp(std::max(shape.height, shape.width), shortest_side, longest_side),
            image.view);
    }
    const std::optional<SharedImage> pixels = samples.pixels(sample);
    if (!pixels || !channels_convert(pixels->view.shape.channels, 3) || input.shape.pixels() == 1) {
        return std::nullopt;
    }
    return Canvas::with_side(shortest_side, pixels->view);
}

Exhibit exhibit_of(const Finding& finding, const Samples& samples, const InputSpec& input,
                   std::string_view split = "") {
    return {finding.text, fmt::format("{}{}", split, samples.name_of(finding.sample)), [&] {
                const std::optional<Canvas> photo = photo_of(samples, finding.sample, input);
                return photo && finding.illustrate ? finding.illustrate(*photo) : photo;
            }};
}

/// A photo that can no longer be read leaves its caption.
std::string gallery(const std::vector<Exhibit>& exhibits) {
    std::vector<std::string> images(exhibits.size());
    try_in_parallel(std::ssize(exhibits), [&](Index i) {
        if (const std::optional<Canvas> picture =
                exhibits[i].draw ? exhibits[i].draw() : std::nullopt) {
            images[i] = fmt::format(R"(<img alt="" src="{}">)", as_data_url(picture->view()));
        }
    });
    std::string html = "<div class=\"gallery\">\n";
    for (size_t i = 0; i < exhibits.size(); ++i) {
        html += fmt::format("<figure>{}<figcaption>{}<small>{}</small></figcaption></figure>\n",
                            images[i], escape_markup(exhibits[i].caption),
                            escape_markup(exhibits[i].files));
    }
    return html + "</div>\n";
}

std::string headline_scores(const Metrics& metrics) {
    std::string html = "<div class=\"scores\">\n";
    for (const auto& [name, value] : metrics.entries) {
        html += fmt::format("<div><b>{}</b>{}</div>\n", describe_value(name, value), name.label);
    }
    return html + "</div>\n";
}

/// Has a column for each field that JSON gives a class.
std::string class_table(const std::vector<Json>& classes) {
    constexpr std::array<std::string_view, 8> plain{"class",           "name",     "samples",
                                                    "objects",         "pixels",   "true_positives",
                                                    "false_positives", "threshold"};
    std::string html = "<div class=\"table\"><table>\n<tr>";
    for (std::string key : classes.front().keys()) {
        std::ranges::replace(key, '_', ' ');
        html += fmt::format("<th>{}", key == "ap" ? "AP" : (key == "ap50 95" ? "AP50-95" : key));
    }
    for (const Json& one : classes) {
        html += "\n<tr>";
        for (const std::string& key : one.keys()) {
            const std::string word = one.field(key).as_word();
            html +=
                "<td>" + (contains(plain, key) ? escape_markup(word)
                                               : percent_or_dash(parse_finite(word).value_or(NAN)));
        }
    }
    return html + "\n</table></div>\n";
}

std::string score_sections(const Review& review) {
    constexpr Index most_classes_in_matrix = 200;
    const ClassNames& names = review.report.data.names;
    std::string html;
    if (const Json scores = review.metric.json(review.report); scores.has("classes")) {
        html += heading("Classes") + class_table(scores.field("classes").items()) +
                review.metric.chart(review.report);
    }
    const std::optional<ConfusionMatrix> confusion = review.metric.confusion();
    if (confusion && std::ssize(confusion->classes) <= most_classes_in_matrix) {
        html += heading("Confusion", confusion->ends_with_background
                                         ? "The last row counts finds without a label, and the "
                                           "last column objects that were missed."
                                         : "");
        html += confusion->as_svg(names, "");
    }
    return html;
}

std::string worst_section(const Review& review, const InputSpec& input) {
    constexpr Index most_shown = 18;
    Findings worst = review.metric.mistakes(review.report.data.names, most_shown);
    if (!worst.empty() && worst[0].illustrate) {
        std::erase_if(worst, [](const Finding& one) { return !one.illustrate; });
    }
    return heading("The worst results",
                   worst.empty() ? "There are no mistakes." : review.metric.key_to_mistakes()) +
           gallery(transformed(worst, [&](const Finding& one) {
               return exhibit_of(one, *review.report.data.valid, input);
           }));
}

std::string suspect_section(const Review& review, const InputSpec& input) {
    constexpr size_t most_drawn = 24;
    std::vector<Exhibit> exhibits = transformed(review.suspects, [&](const Review::Suspect& one) {
        return exhibit_of(one, *one.samples, input,
                          one.samples == review.train ? "training: " : "");
    });
    std::string rest;
    for (size_t i = most_drawn; i < exhibits.size(); ++i) {
        rest += fmt::format("<li>{}: {}\n", escape_markup(exhibits[i].files),
                            escape_markup(exhibits[i].caption));
    }
    exhibits.resize(std::min(exhibits.size(), most_drawn));
    const std::string seen = review.train == nullptr
                                 ? ""
                                 : fmt::format(", and {} of {} for training",
                                               review.train_samples_seen, review.train->size());
    return heading("Labels that may be wrong",
                   fmt::format("{} It looked at {} for validation{}.",
                               exhibits.empty() ? "The model doubts none."
                                                : "The model disagrees with these, the surest "
                                                  "first. Either may be at fault.",
                               count_of(review.report.metrics.samples, "sample"), seen)) +
           gallery(exhibits) +
           (rest.empty()
                ? ""
                : fmt::format("<details><summary>More</summary><ul>{}</ul></details>\n", rest));
}

std::string duplicate_section(const Review& review, const InputSpec& input) {
    constexpr size_t most_drawn = 9;
    const Samples& valid = *review.report.data.valid;
    const std::span<const NearDuplicate> pairs = review.duplicates;
    const auto exhibit = [&](const NearDuplicate& pair) {
        return Exhibit{valid.name_of(pair.valid), "training: " + review.train->name_of(pair.train),
                       [&]() -> std::optional<Canvas> {
                           const std::optional<Canvas> own = photo_of(valid, pair.valid, input);
                           const std::optional<Canvas> other =
                               photo_of(*review.train, pair.train, input);
                           return own && other ? std::optional(Canvas::side_by_side(*own, *other))
                                               : std::nullopt;
                       }};
    };
    return pairs.empty()
               ? ""
               : heading("Near duplicates across the splits",
                         fmt::format("Training has all but the same picture as {} of the {} for "
                                     "validation, which flatters the scores.",
                                     pairs.size(), valid.size())) +
                     gallery(transformed(pairs.first(std::min(pairs.size(), most_drawn)), exhibit));
}

}  // namespace

std::string HtmlReport::text() const {
    constexpr Index most_runs = 6;
    std::string html = fmt::format(
        "<!DOCTYPE html>\n<!-- {0} -->\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; "
        "style-src 'unsafe-inline'\">\n"
        "<title>{1}</title>\n<style>{2}</style>\n<h1>{1}</h1>\n<p>{3}</p>\n",
        drawing_mark, escape_markup(title), report_style, escape_markup(subject));
    if (review != nullptr) {
        html += headline_scores(review->report.metrics);
    }
    if (const std::vector<NamedLog> logs =
            run ? logs_beside(*run, most_runs) : std::vector<NamedLog>{};
        !logs.empty()) {
        html += heading("Training") + logs_as_svg(logs, metrics);
    }
    if (review != nullptr) {
        html += score_sections(*review) + worst_section(*review, input);
        html += review->metric.doubts_labels() ? suspect_section(*review, input) : "";
        html += duplicate_section(*review, input);
    }
    return html + "</html>\n";
}

}  // namespace dusknet
