#pragma once

// What the commands that take a trained network to images share.

#include "cli/common.h"
#include "data/class_names.h"
#include "metrics/average_precision.h"
#include "predict/recognizer.h"

namespace dusknet::cli {

/// A network that is ready for inference, and the names of its classes.
struct Model {
    Plan network;
    ClassNames names;

    /// The batch suits a job of `images` images. `names_file` may be empty.
    Model(Architecture described, Index images, const std::string& weights,
          const std::string& names_file);

    bool is_detector() const {
        return network.architecture().is_detector();
    }
};

/// find_class_names(), with warnings of spare names and of gaps.
ClassNames load_names(const Architecture& architecture, const std::string& chosen,
                      const std::string& weights);

/// Throws if writing `output` might replace a network, as after a pattern such as *.weights.
void protect_weights_from(const std::string& output, const CommonOptions& common,
                          const std::string& weights);

/// Throws unless the network is a detector. `wanted_by` is an option or a command.
void require_detector(const Architecture& architecture, std::string_view wanted_by);

struct NamedScore {
    DetectorScore score;
    ClassNames names;
};

/// The measurement of a detector's mAP.
class DetectorValidation {
public:
    /// Declares the options that set its rules.
    explicit DetectorValidation(Arguments& arguments);

    ScoringRules rules() const;

    /// Images that cannot be read are named and skipped. Throws if over 1% are.
    NamedScore run(Architecture described, const std::string& weights,
                   const std::string& data) const;

    const std::string& names_file() const {
        return names_;
    }

    /// Whether the command line has any of the options that only a detector takes.
    bool is_asked_for() const {
        return iou_ || points_ || threshold_ || overlap_;
    }

private:
    std::optional<double> iou_;
    std::optional<Index> points_;
    std::optional<double> threshold_;
    std::optional<double> overlap_;
    std::string names_;
};

}  // namespace dusknet::cli
