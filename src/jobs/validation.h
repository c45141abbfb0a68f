#pragma once

#include "base/json.h"
#include "data/data_set.h"
#include "train/validation/evaluator.h"

namespace dusknet {

/// How the caller wants a detector to be scored, where that is not the usual way.
struct ChosenRules {
    static constexpr Index most_points = 10'001;

    std::optional<double> iou{};
    std::optional<Index> points{};
    std::optional<double> threshold{};
    std::optional<double> overlap{};
    bool coco = false;

    /// Throws if they contradict each other.
    DetectionRules rules() const;

    bool changes_darknets_rule() const {
        return iou || points;
    }
};

/// A model's results on a data set.
struct Validation {
    DataSet data;  // with the names to show
    Evaluator evaluator;
    Metrics metrics;

    struct Options {
        std::string data_path;
        std::string weights;     // for finding the names beside them
        std::string names{};     // the file that the user chose, if any
        bool takes_all = false;  // see DataOptions::validates_all
        ChosenRules chosen{};
        DataOptions loading{};  // for its warnings, progress and arrays
    };

    /// Names that the model lacks are read only if they are needed, since the data may bring its
    /// own.
    Validation(Model& model, const Options& options);

    Report report(const ReportOptions& options) const {
        return {metrics, data, options};
    }
};

/// The names by which the data's classes are matched to the model's. As in Darknet, those in a
/// detector's .data file come before the model's, unless they are the same in some order.
ClassNames names_to_match(const Model& model, const Validation::Options& options);

}  // namespace dusknet
