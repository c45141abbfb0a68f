// The C API's call that generates text.

#include "api/boundary.h"
#include "api/job_caller.h"
#include "jobs/generating.h"

using namespace dusknet;

dusknet_status dusknet_generate(dusknet_network* network, const char* prompt,
                                const dusknet_job* job) {
    return use(network, [&] {
        JobCaller caller(job);
        GenerationRequest request{prompt != nullptr ? prompt : ""};
        caller.read(options_of(request));
        std::string all;
        network->handle->generate(request, [&](const std::string& text, Index bytes) {
            all += text;
            return caller.text_generated(text, bytes, request.length);
        });
        caller.report(Json::object({{"text", all}}));
    });
}
