#pragma once

#include "cli/common.h"
#include "jobs/validation.h"

namespace dusknet::cli {

/// Throws unless the model's task has the option `name`. The message calls it `shown`.
void require_option(const Model& model, std::string_view name, std::string_view shown);

/// The options that set the rules by which a detector's mAP is measured.
class DetectorOptions {
public:
    explicit DetectorOptions(Arguments& arguments) {
        arguments.add(chosen_.options());
    }

    const ChosenRules& chosen() const {
        return chosen_;
    }

private:
    ChosenRules chosen_;
};

}  // namespace dusknet::cli
