// The C API's calls that validate and convert a model, and that generate text.

#include "api/boundary.h"
#include "api/given_data.h"
#include "base/fail.h"
#include "base/output_guard.h"
#include "jobs/exporting.h"
#include "jobs/importing.h"
#include "jobs/paths.h"
#include "jobs/quantizing.h"

using namespace dusknet;

namespace {

ChosenRules read_rules(Options& options, const Architecture& network) {
    const ChosenRules chosen{
        options.number("iou", 1), options.integer("points", {0, ChosenRules::most_points}),
        options.number("thresh", 1), options.number("nms", 1), options.flag("coco")};
    const bool is_usual =
        !chosen.changes_darknets_rule() && !chosen.threshold && !chosen.overlap && !chosen.coco;
    if (!is_usual && !task_of(network.data).has_option("iou")) {
        fail("iou, points, thresh, nms and coco need a detector, but {} is not one", network.path);
    }
    return chosen;
}

GenerationRequest read_generation(Options& options, const char* prompt) {
    const GenerationRequest usual;
    return {.prompt = prompt != nullptr ? prompt : "",
            .length = options.integer("length", positive).value_or(usual.length),
            .sampling = {options.number("temperature", Sampling::most_temperature)
                             .value_or(usual.sampling.temperature),
                         options.integer("top", positive).value_or(usual.sampling.top)},
            .seed = static_cast<std::uint64_t>(
                options.integer("seed", {0, no_size_limit}).value_or(usual.seed))};
}

OutputGuard guard_for(const char* path, const Handle& handle, Force force) {
    require(path != nullptr, "the path is null");
    return OutputGuard(force, {handle.weights_name()});
}

}  // namespace

dusknet_status dusknet_validate(dusknet_network* network, const dusknet_data* data,
                                const dusknet_job* job) {
    return use(network, [&] {
        const Handle& handle = *network->handle;
        JobCaller caller(job);
        const GivenData given(data, caller);
        const Validation::Options options{
            .data_path = data_path_for(handle.model(), given.path),
            .weights = "",
            .takes_all = caller.options.flag("all"),
            .chosen = read_rules(caller.options, handle.architecture()),
            .loading = given.loading};
        const ReportOptions shown{.mistakes = caller.options.integer("mistakes", not_negative)};
        caller.options.reject_rest();
        Model model = handle.copy_of_model(handle.model().placement());
        const Validation validation(model, options);
        caller.report(validation.evaluator.metric().json(validation.report(shown)));
    });
}

dusknet_status dusknet_generate(dusknet_network* network, const char* prompt,
                                const dusknet_job* job) {
    return use(network, [&] {
        JobCaller caller(job);
        const GenerationRequest request = read_generation(caller.options, prompt);
        caller.options.reject_rest();
        std::string all;
        network->handle->generate(request, [&](const std::string& text, Index bytes) {
            all += text;
            return caller.text_generated(text, bytes, request.length);
        });
        caller.report(Json::object({{"text", all}}));
    });
}

dusknet_status dusknet_quantize(dusknet_network* network, const char* path,
                                const dusknet_data* data, const dusknet_job* job) {
    return use(network, [&] {
        JobCaller caller(job);
        const OutputGuard guard =
            guard_for(path, *network->handle, force_if(caller.options.flag("force")));
        check_quantized_output(path, guard);
        const GivenData given(data, caller);
        const QuantizeRequest request{
            path,
            {.data_path = given.path, .weights = "", .loading = given.loading},
            caller.options.number("max_drop", 100).value_or(QuantizeRequest::usual_points),
            caller.note};
        caller.options.reject_rest();
        Model model = network->handle->copy_of_model(DevicePlacement::all_on_cpu());
        caller.report(quantize_to_file(model, request).as_json());
    });
}

dusknet_status dusknet_export(dusknet_network* network, const char* path) {
    return use(network, [&] {
        const OutputGuard guard = guard_for(path, *network->handle, Force::not_offered);
        check_export(path, guard);
        Model model = network->handle->copy_of_model(DevicePlacement::all_on_cpu());
        export_to_files(model, path, guard);
    });
}

dusknet_status dusknet_import(const char* source, const char* out, const dusknet_job* job) {
    return guard([&] {
        require(source != nullptr && out != nullptr, "the source or the output's name is null");
        JobCaller caller(job);
        const auto text = [&](const char* key) {
            return caller.options.text(key).value_or("");
        };
        const ImportRequest request{.source = source,
                                    .out = out,
                                    .size = text("size"),
                                    .mean = text("mean"),
                                    .deviation = text("std"),
                                    .crop_fraction = text("crop_fraction"),
                                    .filter = text("antialias"),
                                    .names_file = text("names"),
                                    .is_bgr = caller.options.flag("bgr"),
                                    .replaces = caller.options.flag("force")};
        caller.options.reject_rest();
        const ImportReport report = import_to_files(request, caller.download, caller.warn);
        if (report.imported.assumes_mean()) {
            caller.warn(fmt::format("the source does not give its mean and deviation. {}",
                                    usual_mean_advice));
        }
        Json notes = Json::array();
        for (const std::string& note : report.imported.notes) {
            notes.push_back(note);
        }
        caller.report(Json::object(
            {{"cfg", report.words.front()}, {"weights", report.words.back()}, {"notes", notes}}));
    });
}
