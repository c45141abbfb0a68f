// The C API's calls that track objects in the caller's own frames.

#include "api/boundary.h"
#include "api/given_results.h"
#include "api/job_caller.h"
#include "jobs/predict/request.h"

using namespace dusknet;

struct dusknet_tracker {
    Selection selection;
    Tracking tracking;
    std::vector<std::int64_t> numbers{};
    std::string counts{};
};

dusknet_status dusknet_new_tracker(dusknet_network* network, const char* const* options,
                                   dusknet_tracker** tracker) {
    return use(network, [&] {
        require(tracker != nullptr, "the place for the tracker is null");
        *tracker = nullptr;
        const Model& model = network->handle->model();
        require_option(model, "track", "tracking");
        const dusknet_job job{options, nullptr, nullptr, nullptr};
        PredictRequest request;
        JobCaller(&job).read(request.selection_options() + request.counting_options());
        const Selection selection = request.selection_for(model);
        *tracker = new dusknet_tracker{Tracking::for_detecting(selection),
                                       {request.tracking, selection, model.names}};
    });
}

dusknet_status dusknet_track(dusknet_network* network, dusknet_tracker* tracker,
                             const dusknet_source* frame, double seconds, dusknet_results* results,
                             dusknet_tracks* tracks) {
    return use(network, [&] {
        require(tracker != nullptr && frame != nullptr && results != nullptr && tracks != nullptr,
                "the tracker, the frame, or the place for the results or the tracks is null");
        require(std::isfinite(seconds), "the time must be finite");
        const Model& model = network->handle->model();
        require_option(model, "track", "tracking");
        const GivenImages given({frame, 1}, model.data_spec().input);
        std::vector<ImageResult> outcomes =
            network->handle->recognize(given.all, tracker->selection);
        const SharedResult& tracked = outcomes[0].result =
            tracker->tracking.follow(outcomes[0], seconds);
        tracker->numbers = track_numbers(*tracked);
        tracker->counts = tracker->tracking.counts().text();
        *tracks = {tracker->numbers.data(), tracker->counts.c_str()};
        hand_over(*network, std::move(outcomes), results);
    });
}

void dusknet_free_tracker(dusknet_tracker* tracker) {
    delete tracker;
}
