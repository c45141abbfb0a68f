#include "cli/validation.h"

#include "network/predictor.h"

namespace dusknet::cli {
namespace {

DataSet load_samples(Model& model, const Validation::Options& options) {
    model.architecture().require_objectives();
    // A classifier's names also number the classes of its data. A detector's labels are numbers
    // already, and as in Darknet, the names in its .data file come before the model's.
    const bool data_comes_first = options.names.empty() && model.architecture().is_detector();
    const auto model_names = [&] {
        return open_names(model, open_options({options.weights, options.names}));
    };
    DataOptions loading = printing_progress(data_comes_first ? ClassNames{} : model_names());
    loading.validates_all = options.takes_all;
    loading.encoding = model.encoding();
    DataSet data = load_validation_set(options.data_path, model.data_spec(), loading);
    if (data_comes_first && data.names.names.empty()) {
        data.names = model_names();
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
