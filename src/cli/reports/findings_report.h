#pragma once

// What `net test` prints for an image or a frame.

#include "base/json.h"
#include "network/model.h"
#include "predict/recognizer.h"

namespace dusknet::cli {

/// How a model's scores are shown: as percentages if they are probabilities, and otherwise as plain
/// numbers.
class ScoreFormat {
public:
    explicit ScoreFormat(const Model& model);

    /// " 97.15%  cat"
    std::string text(Prediction prediction) const;

    Json json(Prediction prediction) const;

private:
    const ClassNames& names_;
    bool is_probability_;
};

/// `line` is an object with the fields that say what was looked at.
void print_findings_json(const Model& model, Json line, const Findings& findings);

void print_findings_text(const Model& model, const std::string& heading, const Findings& findings);

}  // namespace dusknet::cli
