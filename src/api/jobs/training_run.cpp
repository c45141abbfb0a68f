// dusknet_train(). It trains a model of its own, so that a failure leaves the handle as it was.

#include <fmt/format.h>

#include "api/boundary.h"
#include "api/jobs/given_data.h"
#include "base/files.h"
#include "jobs/model_source.h"
#include "jobs/training_job.h"
#include "network/trained_input.h"

using namespace dusknet;

namespace {

/// Leaves out those of the handle's options that would work against the run's.
LoadOptions options_of_run(const HandleSource& start, const std::vector<std::string>& options) {
    const bool fits =
        start.files.weights &&
        LoadOptions(start.options.list, options).applied_to(start.cfg).net.flag("fit");
    const bool counts_steps = std::ranges::count(options, "max_batches", key_of) > 0;
    std::vector<std::string> kept = start.options.list;
    std::erase_if(kept, [&](const std::string& option) {
        const std::string key = key_of(option);
        // Such names are the old classes', but a fitted run would take them for the data's.
        return (key == "names" && fits) || (key == "epochs" && counts_steps);
    });
    return LoadOptions(kept, options);
}

/// The options of a run that the trained model goes on needing.
std::vector<std::string> lasting_options(std::vector<std::string> options,
                                         const TrainingRequest& request) {
    std::erase_if(options, [](const std::string& option) {
        const std::string key = key_of(option);
        return !shapes_the_input(key) && key != "fit" && key != "column";
    });
    if (!request.data.empty() && !request.loading.arrays) {
        options.push_back("data=" + request.data);
    }
    return options;
}

/// The data's. If it has none, as arrays do not, the earlier ones stay unless their number is
/// wrong.
ClassNames names_after(const TrainingJob& job, Index classes, const ClassNames& before) {
    if (!job.data().names.names.empty()) {
        return job.data().names;
    }
    if (std::ssize(before.names) == classes) {
        return before;
    }
    ClassNames numbers;
    for (Index i = 0; i < job.data().classes; ++i) {
        numbers.names.push_back(std::to_string(i));
    }
    return numbers;
}

Json report_of(const TrainingResult& result, const TrainingRun& run) {
    const std::string best = run.files.weights("best");
    return Json::object({{"finished", Json::boolean(result.finished)},
                         {"steps", result.steps},
                         {"seconds", result.seconds},
                         {"cfg", run.cfg},
                         {"weights", result.weights},
                         {"best", result.best && is_file(best) ? best : Json()},
                         {"model", run.files.model()},
                         {"log", run.files.log()},
                         {"chart", run.files.chart()},
                         {"report", run.files.report()}});
}

HandleSource train_from(const HandleSource& start, const dusknet_data* data, JobCaller& caller) {
    TrainingRequest request{.note = caller.note};
    std::string weights;
    // The rest are for opening the model.
    std::vector<std::string> given =
        set_options(request.options() + OptionList{{"weights FILE", &weights}}, caller.options);
    take_data(data, caller, request.data, request.loading);
    request.weights =
        weights.empty() ? start.files.weights : find_weights(weights, caller.download, caller.warn);
    const bool is_whole_model = start.files.weights && start.files.weights->name == start.cfg.path;
    if (is_whole_model && !start.options.applied_to(start.cfg).net.has("fit")) {
        given.insert(given.begin(), "fit=1");
    }
    const LoadOptions options = options_of_run(start, given);
    request.seed = request.seed ? request.seed : options.seed;
    const cpu::ThreadLimit limit(options.threads);
    Model model =
        open_model(options.applied_to(start.cfg),
                   {.placement = options.placement({}), .needs_names = false, .warn = caller.warn});
    TrainingJob job(model, request);
    job.prepare();
    // This is the last chance to stop before the files of an earlier run are moved.
    caller.note(
        fmt::format("Training {} on {}", start.cfg.path, model.placement().usual->description()));
    const TrainingResult result = job.train(caller);
    caller.report(report_of(result, job.run()));
    model.names = names_after(job, model.architecture().classes(), start.names);
    const FileOrBytes trained(result.weights, SharedBytes::of(encode_model(model, result.weights)));
    Cfg cfg = start.cfg;
    cfg.layers = model.cfg().layers;
    return {cfg,
            LoadOptions(start.options.list, lasting_options(given, request)),
            {.weights = trained, .needs_names = false},
            model.names};
}

}  // namespace

dusknet_status dusknet_train(dusknet_network* network, const dusknet_data* data,
                             const dusknet_job* job) {
    return use(network, [&] {
        JobCaller caller(job);
        const HandleSource trained = train_from(network->handle->source(), data, caller);
        network->hold(std::make_unique<Handle>(trained));
    });
}
