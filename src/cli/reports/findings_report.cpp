#include "cli/reports/findings_report.h"

#include <fmt/format.h>

#include <cmath>

#include "cli/common.h"

namespace dusknet::cli {

void print_findings_json(const Model& model, Json line, const Findings& findings) {
    const auto describe_class = [&](Index number, float probability) {
        return Json::object(
            {{"class", number}, {"name", model.names.of(number)}, {"probability", probability}});
    };
    Json list = Json::array();
    for (const auto [number, probability] : findings.predictions) {
        list.push_back(describe_class(number, probability));
    }
    for (const auto& [number, probability, box] : findings.detections) {
        const auto [left, top, width, height] = in_pixels(box, findings.image);
        Json detection = describe_class(number, probability);
        detection.set("box", Json::array({left, top, width, height}));
        list.push_back(detection);
    }
    line.set(model.architecture().is_detector() ? "detections" : "predictions", list);
    print_json(line);
}

void print_findings_text(const Model& model, const std::string& heading, const Findings& findings) {
    fmt::print("{}\n", heading);
    for (const auto [number, probability] : findings.predictions) {
        fmt::print("  {:6.2f}%  {}\n", 100 * probability, model.names.of(number));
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
