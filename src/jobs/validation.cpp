#include "jobs/validation.h"

#include "base/error.h"
#include "base/usage_error.h"
#include "network/open_model.h"
#include "network/predictor.h"
#include "tasks/task_training.h"

namespace dusknet {
namespace {

DataSet load_validation_data(Model& model, const Validation::Options& options) {
    model.architecture().require_objectives();
    DataOptions loading = options.loading;
    loading.names = names_to_match(model, options);
    loading.validates_all = options.takes_all;
    loading.encoding = model.encoding();
    DataSet data = load_validation_set(options.data_path, model.data_spec(), loading);
    training_of(model.data_spec()).check(model, data, options.data_path, loading.warn);
    model.offer_input(data.valid->input_kind);
    return data;
}

ClassNames names_of_model(const Model& model, const Validation::Options& options) {
    if (!model.names.names.empty() &&
        (options.names.empty() || options.names == model.names.path)) {
        return model.names;
    }
    OpenOptions files{.weights = FileOrBytes{options.weights}, .warn = options.loading.warn};
    if (!options.names.empty()) {
        files.names = {options.names};
    }
    return open_names(model, files);
}

}  // namespace

DetectionRules ChosenRules::rules() const {
    if (coco && changes_darknets_rule()) {
        throw UsageError("--coco has its own IoUs and recalls, so leave out --iou and --points");
    }
    if (points == 1) {
        throw UsageError("--points 1: expected at least 2 recalls, or 0 for all of them");
    }
    const DetectionRules usual;
    return {iou.value_or(usual.iou),
            points.value_or(usual.points),
            threshold.value_or(usual.threshold),
            overlap.value_or(usual.overlap),
            coco,
            false,
            changes_darknets_rule()};
}

ClassNames names_to_match(const Model& model, const Validation::Options& options) {
    const std::string own = options.names.empty()
                                ? training_of(model.data_spec()).names_of_data(options.data_path)
                                : "";
    if (own.empty()) {
        return names_of_model(model, options);
    }
    try {
        const ClassNames names = names_of_model(model, options);
        const std::vector<Index> numbers = find_classes(read_names(own), names.names);
        return std::count(numbers.begin(), numbers.end(), -1) == 0 ? names : ClassNames{};
    } catch (const Error&) {
        return {};  // the model's are not needed, and loading reports a fault in the data's
    }
}

Validation::Validation(Model& model, const Options& options)
    : data(load_validation_data(model, options)),
      evaluator(model, *data.valid, inference_batch(model.architecture(), data.valid->size()),
                options.chosen.rules()),
      metrics(evaluator.evaluate()) {}

}  // namespace dusknet
