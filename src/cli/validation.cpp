#include "cli/validation.h"

#include "base/error.h"
#include "data/formats/darknet_data.h"
#include "network/predictor.h"

namespace dusknet::cli {
namespace {

DataSet load_samples(Model& model, const Validation::Options& options) {
    model.architecture().require_objectives();
    DataOptions loading = printing_progress(names_to_match(model, options));
    loading.validates_all = options.takes_all;
    loading.encoding = model.encoding();
    DataSet data = load_validation_set(options.data_path, model.data_spec(), loading);
    model.offer_input(data.valid->input_kind);
    return data;
}

}  // namespace

ClassNames names_to_match(const Model& model, const Validation::Options& options) {
    const auto model_names = [&] {
        return open_names(model, open_options({options.weights, options.names}));
    };
    const bool data_may_name = options.names.empty() && model.architecture().is_detector() &&
                               is_darknet_data(options.data_path);
    const std::string own = data_may_name ? read_darknet_data(options.data_path).shown_names() : "";
    if (own.empty()) {
        return model_names();
    }
    try {
        const ClassNames names = model_names();
        const std::vector<Index> numbers = find_classes(read_names(own), names.names);
        return std::count(numbers.begin(), numbers.end(), -1) == 0 ? names : ClassNames{};
    } catch (const Error&) {
        return {};  // the model's are not needed, and loading reports a fault in the data's
    }
}

Validation::Validation(Model& model, const Options& options)
    : data(load_samples(model, options)),
      evaluator(model, *data.valid, inference_batch(model.architecture(), data.valid->size()),
                options.rules),
      metrics(evaluator.evaluate()) {}

}  // namespace dusknet::cli
