#pragma once

#include "data/data_set.h"
#include "jobs/options.h"
#include "train/report/review.h"

namespace dusknet {

/// How the caller wants a detector to be scored, where that is not the usual way.
struct ChosenRules {
    std::optional<double> iou{};
    std::optional<Index> points{};
    std::optional<double> threshold{};
    std::optional<double> overlap{};
    bool coco = false;

    OptionList options();

    /// Throws if they contradict each other.
    DetectionRules rules() const;
};

struct ValidationRequest {
    std::string data_path{};  // if it is empty, the cfg's
    std::string weights{};    // for finding the names beside them
    std::string names{};      // the file that the user chose, if any
    bool takes_all = false;   // see DataOptions::validates_all
    ChosenRules chosen{};
    ReportOptions shown{};
    DataOptions loading{};  // for its warnings, progress and arrays
    OutputGuard guard{};

    OptionList options();
};

/// A model's results on a data set.
struct Validation {
    ValidationRequest request;
    DataSet data;  // with the names to show
    Evaluator evaluator;
    Metrics metrics;
    std::unique_ptr<Samples> train;  // if its labels are to be doubted too
    Review review{evaluator.metric(), report()};

    /// Names that the model lacks are read only if they are needed, since the data may bring its
    /// own.
    Validation(Model& model, const ValidationRequest& asked);

    /// The pictures and the page that were asked for.
    void save_files(const Model& model) const;

    Report report() const {
        return {metrics, data, request.shown};
    }
};

/// The names by which the data's classes are matched to the model's. As in Darknet, those in a
/// detector's .data file come before the model's, unless they are the same in some order.
ClassNames names_to_match(const Model& model, const ValidationRequest& request);

}  // namespace dusknet
