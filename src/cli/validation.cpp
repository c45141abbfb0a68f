#include "cli/validation.h"

#include "network/predictor.h"

namespace dusknet::cli {
namespace {

DataSet load_samples(Model& model, const Validation::Options& options) {
    model.architecture().require_objectives();
    // A classifier's names also number the classes of its data. A detector's labels are numbers
    // already, and as in Darknet, the names in its .data file come before the model's.
    const bool gives_names = options.names_are_chosen || !model.architecture().is_detector();
    DataOptions loading = reporting(gives_names ? model.names : ClassNames{});
    loading.validates_all = options.takes_all;
    loading.encoding = model.encoding();
    DataSet data = load_validation_set(options.data_path, model.data_spec(), loading);
    if (data.names.names.empty()) {
        data.names = model.names;
    }
    model.offer_input(data.valid->input_kind);
    return data;
}

}  // namespace

Validation::Validation(Model& model, const Options& options)
    : data(load_samples(model, options)),
      evaluator(model, *data.valid, inference_batch(model.architecture(), data.valid->size()),
                options.rules),
      metrics(evaluator.evaluate()) {}

}  // namespace dusknet::cli
