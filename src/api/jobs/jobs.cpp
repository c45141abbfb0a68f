// The C API's calls that validate and convert a model.

#include "api/boundary.h"
#include "api/jobs/given_data.h"
#include "base/fail.h"
#include "jobs/exporting.h"
#include "jobs/importing.h"
#include "jobs/quantizing.h"

using namespace dusknet;

dusknet_status dusknet_validate(dusknet_network* network, const dusknet_data* data,
                                const dusknet_job* job) {
    return use(network, [&] {
        const Handle& handle = *network->handle;
        const JobCaller caller(job);
        ValidationRequest request;
        caller.read(request.options());
        take_data(data, caller, request.data_path, request.loading);
        Model model = handle.copy_of_model(handle.model().placement());
        const Validation validation(model, request);
        validation.save_files(model);
        caller.report(validation.review.json());
    });
}

dusknet_status dusknet_quantize(dusknet_network* network, const char* path,
                                const dusknet_data* data, const dusknet_job* job) {
    return use(network, [&] {
        require(path != nullptr, "the path is null");
        const JobCaller caller(job);
        QuantizeRequest request{.output = path, .note = caller.note};
        request.guard.add_inputs({network->handle->weights_name()});
        caller.read(request.options());
        take_data(data, caller, request.data.data_path, request.data.loading);
        Model model = network->handle->copy_of_model(DevicePlacement::all_on_cpu());
        caller.report(quantize_to_file(model, request).as_json());
    });
}

dusknet_status dusknet_export(dusknet_network* network, const char* path) {
    return use(network, [&] {
        require(path != nullptr, "the path is null");
        Model model = network->handle->copy_of_model(DevicePlacement::all_on_cpu());
        export_to_files(model, path,
                        OutputGuard(Force::not_offered, {network->handle->weights_name()}));
    });
}

dusknet_status dusknet_import(const char* source, const char* out, const dusknet_job* job) {
    return guard([&] {
        require(source != nullptr && out != nullptr, "the source or the output's name is null");
        const JobCaller caller(job);
        ImportRequest request{source, out};
        caller.read(request.options());
        const ImportReport report = import_to_files(request, caller.download, caller.warn);
        if (report.imported.assumes_mean()) {
            caller.warn(fmt::format("the source does not give its mean and deviation. {}",
                                    usual_mean_advice()));
        }
        caller.report(Json::object({{"cfg", report.words.front()},
                                    {"weights", report.words.back()},
                                    {"notes", report.imported.notes}}));
    });
}
