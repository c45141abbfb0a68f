#pragma once

#include "cli/common.h"
#include "metrics/metric.h"

namespace dusknet::cli {

/// Throws unless the model is a detector. `wanted_by` is an option or a command.
void require_detector(const Model& model, std::string_view wanted_by);

/// The options that set the rules by which a detector's mAP is measured.
class DetectorOptions {
public:
    explicit DetectorOptions(Arguments& arguments);

    /// `coco` says whether --coco was given.
    DetectionRules rules(bool coco = false) const;

    bool are_any_given() const {
        return changes_darknets_rule() || threshold_ || overlap_;
    }

    bool changes_darknets_rule() const {
        return iou_ || points_;
    }

private:
    std::optional<double> iou_;
    std::optional<Index> points_;
    std::optional<double> threshold_;
    std::optional<double> overlap_;
};

}  // namespace dusknet::cli
