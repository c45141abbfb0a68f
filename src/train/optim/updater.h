#pragma once

#include "base/records.h"
#include "compute/formulas/update_rule.h"
#include "network/parameter_store.h"

namespace dusknet {

/// What an updater works on: one group of parameters. The spans cover all of the group.
struct UpdaterSetup {
    const ParameterGroup& group;
    UpdateRule rule;  // with the group's own decay and settings
    Span values;
    Span gradients;
    Index most_samples;  // in a step

    /// Whether nothing else needs all of the group's gradients or values at every step, as summing
    /// over ranks, clipping the norm and averaging the weights do.
    bool may_be_lazy;
};

/// Turns one group's gradients into changes of its values.
class Updater {
public:
    /// An array with a float for each of the group's values, such as momentum's velocities.
    struct StateArray {
        std::string_view name;
        Span values;
    };

    virtual ~Updater() = default;

    /// Comes before a step's forward pass, with the inputs that this process is to take.
    virtual void begin_step(Span /*inputs*/, Index /*samples*/) {}

    /// Takes the rates from a StepState. It does nothing if `halted`; see halt_unless_finite().
    /// `gradient_factor` is absent unless the norm is clipped.
    virtual void update(Span step_state, Span halted, Span gradient_factor) = 0;

    /// Applies any updates that it has put off, and returns whether there were any.
    virtual bool flush() {
        return false;
    }

    virtual std::vector<StateArray> state_arrays() = 0;

    /// Any state beyond the arrays, under tags that start with `prefix`.
    virtual void save(Records& /*state*/, const std::string& /*prefix*/) const {}

    /// Returns false, and changes nothing, if that state does not fit.
    virtual bool restore(const Records& /*state*/, const std::string& /*prefix*/) {
        return true;
    }
};

/// SGD, Nesterov, Adam or AdamW, on every value at every step.
std::unique_ptr<Updater> make_dense_updater(const UpdaterSetup& setup);

/// For a group whose settings say that it takes Muon.
std::unique_ptr<Updater> make_muon_updater(const UpdaterSetup& setup, const MuonOptions& options);

/// Gives the results of SGD while touching only the rows that a sparse batch has features for. Null
/// unless the group and the rule allow that.
std::unique_ptr<Updater> make_lazy_sgd_updater(const UpdaterSetup& setup);

}  // namespace dusknet
