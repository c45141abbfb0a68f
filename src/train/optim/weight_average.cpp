#include "train/optim/weight_average.h"

#include "compute/ops/axpby.h"
#include "compute/ops/update.h"
#include "train/optim/optimizer.h"

namespace dusknet {

WeightAverage::WeightAverage(Model& model, double alpha) : model_(model), alpha_(alpha) {
    for (ParameterStore& store : model.stores()) {
        if (const Index changing = store.statistics.end; changing > 0) {
            parts_.push_back({store.span().part(0, changing), Buffer(changing)});
        }
    }
    restore({});
}

float WeightAverage::share_of(Index step) const {
    return static_cast<float>(std::max(1 - alpha_, 10 / static_cast<double>(step + 9)));
}

void WeightAverage::update(Span step_state, Span halted) {
    for (Part& part : parts_) {
        Device& device = part.values.device();
        update_average(step_state.on(device), halted.on(device), part.values, part.average());
    }
}

void WeightAverage::swap_with_model() {
    model_.begin_update();
    for (Part& part : parts_) {
        swap_values(part.values, part.average());
    }
}

void WeightAverage::for_each_average(const std::function<void(const Parameter&, Span)>& visit) {
    for (const Parameter* parameter : list_parameters(model_.architecture().layers)) {
        for (Part& part : parts_) {
            if (!parameter->is_frozen() && &part.values.device() == &parameter->values.device()) {
                visit(*parameter, part.average().part(parameter->offset, parameter->size()));
            }
        }
    }
}

void WeightAverage::save(Records& state, const std::string& prefix) {
    for_each_average([&](const Parameter& parameter, Span average) {
        state.put(prefix + state_prefix(parameter) + "values", parameter.to_file_order(average));
    });
}

void WeightAverage::restore(const Records& state) {
    for (Part& part : parts_) {
        copy_or_add(part.values.size(), part.values, {part.average()});
    }
    for_each_average([&](const Parameter& parameter, Span average) {
        const auto saved = state.get<float>(state_prefix(parameter) + "values");
        if (saved && std::ssize(*saved) == parameter.size()) {
            parameter.from_file_order(saved->data(), average);
        }
    });
}

}  // namespace dusknet
