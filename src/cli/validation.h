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
        std::string weights;     // for finding the names beside them
        std::string names{};     // the file that the user chose, if any
        bool takes_all = false;  // see DataOptions::validates_all
        DetectionRules rules{};
    };

    /// The model must have been opened without its names, since the data may bring its own.
    Validation(Model& model, const Options& options);
};

/// The names by which the data's classes are matched to the model's. As in Darknet, those in a
/// detector's .data file come before the model's, unless they are the same in some order.
ClassNames names_to_match(const Model& model, const Validation::Options& options);

}  // namespace dusknet::cli
