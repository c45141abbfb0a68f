#pragma once

#include "base/run_files.h"
#include "train/report/review.h"

namespace dusknet {

/// One page that needs no other file, and has no scripts.
struct HtmlReport {
    std::string title;
    std::string subject;  // a sentence on which weights were measured, and on what
    const InputSpec& input;
    std::vector<MetricName> metrics;
    std::optional<RunFiles> run{};   // for its curves, and those of the folder's other runs
    const Review* review = nullptr;  // if there has been a validation

    std::string text() const;
};

}  // namespace dusknet
