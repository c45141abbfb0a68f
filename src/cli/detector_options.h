#pragma once

#include "cli/common.h"
#include "jobs/validation.h"

namespace dusknet::cli {

/// Throws unless the model's task has the option `name`. The message calls it `shown`.
void require_option(const Model& model, std::string_view name, std::string_view shown);

/// The options that set the rules by which a detector's mAP is measured.
class DetectorOptions {
public:
    explicit DetectorOptions(Arguments& arguments);

    /// `coco` says whether --coco was given.
    ChosenRules chosen(bool coco = false) const {
        return {iou_, points_, threshold_, overlap_, coco};
    }

    bool are_any_given() const {
        return iou_ || points_ || threshold_ || overlap_;
    }

private:
    std::optional<double> iou_;
    std::optional<Index> points_;
    std::optional<double> threshold_;
    std::optional<double> overlap_;
};

}  // namespace dusknet::cli
