#include <cmath>

#include "compute/ops/axpby.h"
#include "compute/ops/muon.h"
#include "train/optim/updater.h"

namespace dusknet {
namespace {

/// A parameter as the matrix that it is in memory, whose rows or columns are the outputs.
struct WeightMatrix {
    Index rows;
    Index columns;

    explicit WeightMatrix(const Parameter& weights)
        : rows(weights.file_axes[0].length), columns(weights.size() / rows) {
        if (weights.file_axes[0].stride == 1) {
            std::swap(rows, columns);
        }
    }
};

class MuonUpdater final : public Updater {
public:
    MuonUpdater(const UpdaterSetup& setup, const MuonOptions& options)
        : setup_(setup), options_(options), velocities_(setup.values.size()) {
        Index largest = 0;
        Index scratch = 0;
        for (const Parameter* weights : setup.group.parameters) {
            const WeightMatrix matrix(*weights);
            largest = std::max(largest, aligned(weights->size()));
            scratch = std::max(scratch, orthogonalizing_floats(matrix.rows, matrix.columns));
        }
        direction_ = Buffer(largest);
        scratch_ = Buffer(scratch);
        for (Buffer* buffer : {&velocities_, &direction_, &scratch_}) {
            fill(buffer->size(), 0, {*buffer, device()});
        }
    }

    void update(Span step_state, Span halted, Span gradient_factor) override {
        const Span scratch(scratch_, device());
        const float rate = options_.rate_factor * setup_.rule.settings.rate_factor;
        for (const Parameter* weights : setup_.group.parameters) {
            // The floats that pad it to a whole line are zeros.
            const auto own = [&](Span all) {
                return all.part(weights->offset - setup_.group.floats.begin,
                                aligned(weights->size()));
            };
            const Span values = own(setup_.values);
            const Span direction = Span(direction_, device()).part(0, values.size());
            const WeightMatrix matrix(*weights);
            const auto outputs = static_cast<float>(weights->file_axes[0].length);
            const float inputs = static_cast<float>(weights->size()) / outputs;
            find_direction(options_.momentum, halted.on(device()), own(setup_.gradients),
                           gradient_factor ? gradient_factor.on(device()) : Span{},
                           own({velocities_, device()}), direction);
            scale_to_norm(1, direction, scratch);
            orthogonalize(matrix.rows, matrix.columns, options_.iterations, direction, scratch);
            if (options_.keeps_norm) {
                scale_to_norm(std::sqrt(outputs), values, scratch);
            }
            step_along(
                step_state.on(device()), halted.on(device()),
                rate * std::sqrt(std::max(outputs / inputs, 1.0F)),
                options_.keeps_norm ? 0 : setup_.rule.decay * setup_.rule.settings.rate_factor,
                direction, values);
        }
    }

    std::vector<StateArray> state_arrays() override {
        return {{"muon", {velocities_, device()}}};
    }

private:
    Device& device() const {
        return setup_.values.device();
    }

    UpdaterSetup setup_;
    MuonOptions options_;
    Buffer velocities_;
    Buffer direction_;
    Buffer scratch_;
};

}  // namespace

std::unique_ptr<Updater> make_muon_updater(const UpdaterSetup& setup, const MuonOptions& options) {
    return std::make_unique<MuonUpdater>(setup, options);
}

}  // namespace dusknet
