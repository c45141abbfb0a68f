#include "cli/reports/findings_report.h"

#include <fmt/format.h>

#include <cmath>

#include "cli/common.h"
#include "predict/outputs.h"

namespace dusknet::cli {

ScoreFormat::ScoreFormat(const Model& model)
    : names_(model.names),
      is_probability_(model.architecture().is_detector() || gives_probabilities(model)) {}

std::string ScoreFormat::text(Prediction prediction) const {
    const auto [number, score] = prediction;
    return is_probability_ ? fmt::format("{:6.2f}%  {}", 100 * score, names_.of(number))
                           : fmt::format("{:7.6g}  {}", score, names_.of(number));
}

Json ScoreFormat::json(Prediction prediction) const {
    const auto [number, score] = prediction;
    return Json::object({{"class", number}, {"name", names_.of(number)}, {"probability", score}});
}

void print_findings_json(const Model& model, Json line, const Findings& findings) {
    const ScoreFormat format(model);
    Json list = Json::array();
    for (const Prediction prediction : findings.predictions) {
        list.push_back(format.json(prediction));
    }
    for (const auto& [number, probability, box] : findings.detections) {
        const auto [left, top, width, height] = in_pixels(box, findings.image);
        Json detection = format.json({number, probability});
        detection.set("box", Json::array({left, top, width, height}));
        list.push_back(detection);
    }
    line.set(model.architecture().is_detector() ? "detections" : "predictions", list);
    print_json(line);
}

void print_findings_text(const Model& model, const std::string& heading, const Findings& findings) {
    fmt::print("{}\n", heading);
    const ScoreFormat format(model);
    for (const Prediction prediction : findings.predictions) {
        fmt::print("  {}\n", format.text(prediction));
    }
    for (const auto& [number, probability, box] : findings.detections) {
        const auto [left, top, width, height] = in_pixels(box, findings.image);
        fmt::print("  {:6.2f}%  {:<14}  left {:4}  top {:4}  width {:4}  height {:4}\n",
                   100 * probability, model.names.of(number), std::llround(left), std::llround(top),
                   std::llround(width), std::llround(height));
    }
    if (model.architecture().is_detector() && findings.detections.empty()) {
        fmt::print("  nothing found\n");
    }
}

}  // namespace dusknet::cli
