// The C API's calls that go through files and videos, and that draw.

#include "api/boundary.h"
#include "api/given_pixels.h"
#include "api/given_results.h"
#include "api/job_caller.h"
#include "image/image.h"
#include "jobs/predict/job.h"
#include "tasks/detect/detect.h"

using namespace dusknet;

namespace {

/// Tells the job's callback of each prediction. A file that fails ends the job.
PredictionObserver observer_for(JobCaller& caller, const dusknet_network& network) {
    const auto predicted = [&, legend = Legend(network.handle->model())](const Prediction& one) {
        std::vector<dusknet_result> items;
        std::vector<std::uint8_t> classes;
        add_results(network, one, items);
        const std::vector<std::int64_t> tracks = track_numbers(*one.result);
        if (!caller.should_stop()) {
            caller.send({DUSKNET_EVENT_RESULT,
                         one.as_json(legend).text().c_str(),
                         one.number,
                         0,
                         0,
                         {items.data(), items.size()},
                         mask_in(one, classes),
                         GivenFigures(one).list(),
                         tracks.empty() || tracks[0] == 0 ? nullptr : tracks.data()});
        }
    };
    return {.predicted = predicted,
            .failed = [](const std::string& message) { throw Error(message); },
            .warn = caller.warn,
            .note = [&](const std::string& text) { caller.send(DUSKNET_EVENT_NOTE, text); },
            .should_stop = [&] { return caller.should_stop(); },
            .waiting =
                [&] {
                    caller.send(DUSKNET_EVENT_WAITING, "");
                }};
}

void draw_results(const ImageView& image, std::span<const dusknet_result> results,
                  Index longest_side, const std::string& path) {
    const auto width = static_cast<float>(image.shape.width);
    const auto height = static_cast<float>(image.shape.height);
    std::vector<Detection> detections;
    ClassNames names;
    for (const dusknet_result& result : results) {
        constexpr int most_classes = 1 << 24;
        require(
            result.class_index >= 0 && result.class_index < most_classes && result.name != nullptr,
            "a result needs a class and a name");
        const Box box = box_between(result.left / width, result.top / height,
                                    (result.left + result.width) / width,
                                    (result.top + result.height) / height);
        if (box.width > 0 && box.height > 0) {
            detections.push_back({result.class_index, result.probability, box});
            names.names.resize(std::max<size_t>(names.names.size(), result.class_index + 1));
            names.names[result.class_index] = result.name;
        }
    }
    const Index longest = std::max(image.shape.height, image.shape.width);
    const Index shown = longest_side > 0 ? std::min(longest_side, longest) : longest;
    Canvas canvas = Canvas::with_side(shown, image);
    FoundObjects(image.shape, std::move(detections)).draw(canvas, names);
    save_drawing(canvas.view(), path);
}

}  // namespace

dusknet_status dusknet_test(dusknet_network* network, const dusknet_source* sources, size_t count,
                            const dusknet_job* job) {
    return use(network, [&] {
        require(sources != nullptr, "the sources are null");
        Handle& handle = *network->handle;
        JobCaller caller(job);
        PredictRequest request;
        caller.read(request.options());
        const std::span given(sources, checked_count(count));
        const PredictionObserver observer = observer_for(caller, *network);
        if (!std::ranges::all_of(given, &dusknet_source::path)) {
            require(request.draw.empty() && request.labels.empty() && request.masks.empty(),
                    "draw, labels and masks need paths");
            const GivenImages images(given, handle.model().data_spec().input);
            PredictingJob(handle.recognizer(), request, observer).run_images(images.all);
            return;
        }
        std::vector<std::string> paths(count);
        std::ranges::transform(given, paths.begin(), &dusknet_source::path);
        if (are_rows(handle.model(), paths)) {  // which may change the model's kind of input
            Model copy = handle.copy_of_model(handle.model().placement());
            Recognizer recognizer(copy);
            PredictingJob(recognizer, request, observer).run(paths);
        } else {
            PredictingJob(handle.recognizer(), request, observer).run(paths);
        }
    });
}

dusknet_status dusknet_draw(const dusknet_source* image, const dusknet_results* results,
                            int longest_side, const char* path) {
    return guard([&] {
        require(image != nullptr && results != nullptr && path != nullptr,
                "the image, the results or the path is null");
        require(results->items != nullptr || results->count == 0,
                "the results are null, but have a count");
        require(longest_side >= 0, "longest_side must not be negative");
        OutputGuard(Force::not_offered, {image->path != nullptr ? image->path : ""})
            .check(path, FileKind::picture);
        const std::optional<ImageFile> file = file_of(*image, 0);
        const Image picture = file ? load_picture(*file) : picture_of(image->image);
        draw_results(picture.view, {results->items, results->count}, longest_side, path);
    });
}
