#pragma once

#include "jobs/options.h"
#include "predict/tracking/tracking.h"

namespace dusknet {

struct PredictRequest {
    Selection selection{};
    std::string draw{};
    std::string labels{};
    std::string masks{};
    OutputGuard guard{};
    std::vector<std::string> classes{};  // each a list of names or numbers, with commas between
    TrackingRequest tracking{};
    double reconnect_seconds = 30;

    OptionList options();

    // Parts of that list.
    OptionList selection_options();
    OptionList counting_options();
    OptionList task_options();  // those that only some tasks have

    /// With the classes that were named. Throws if the model's task lacks an option that is set.
    Selection selection_for(const Model& model);
};

Option threshold_option(Selection& selection);

}  // namespace dusknet
