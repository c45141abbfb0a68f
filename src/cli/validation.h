#pragma once

#include "cli/common.h"
#include "metrics/evaluator.h"

namespace dusknet::cli {

/// A model's results on a data set, for `valid` and for Darknet's commands like it.
struct Validation {
    DataSet data;  // with the names to show
    Evaluator evaluator;
    Metrics metrics;

    struct Options {
        std::string data_path;
        bool names_are_chosen = false;  // by the user, so that a .data file's do not replace them
        bool takes_all = false;         // see DataOptions::validates_all
        DetectionRules rules{};
    };

    Validation(Model& model, const Options& options);
};

}  // namespace dusknet::cli
