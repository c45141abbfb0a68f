// The C API's calls that predict and draw.

#include "api/boundary.h"
#include "api/given_pixels.h"
#include "api/given_results.h"
#include "api/job_caller.h"
#include "image/image.h"
#include "jobs/predict/job.h"
#include "tasks/detect/detect.h"

using namespace dusknet;

namespace {

void check_selection(const Selection& selection) {
    const auto is_fraction = [](double value) {
        return value >= 0 && value <= 1;
    };
    require(selection.top.value_or(1) > 0, "top must be at least 1");
    require(is_fraction(selection.threshold.value_or(0)) && is_fraction(selection.overlap),
            "threshold and overlap must be from 0 to 1");
}

/// It points into `bytes`.
dusknet_mask mask_in(const ImageResult& outcome, std::vector<std::uint8_t>& bytes) {
    const Mask* mask = outcome.result->mask();
    if (mask == nullptr) {
        return {};
    }
    bytes = mask->bytes();
    return {bytes.data(), static_cast<int>(mask->shape().width),
            static_cast<int>(mask->shape().height)};
}

void recognize_sources(dusknet_network& network, std::span<const dusknet_source> sources,
                       const Selection& selection, dusknet_results* results) {
    const GivenImages images(sources, network.handle->model().data_spec().input);
    hand_over(network, network.handle->recognize(images.all, selection), results);
}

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

/// For classify and detect, of which only the second gives a threshold.
dusknet_status recognize_one(dusknet_network* network, const char* path, const dusknet_image* image,
                             const Selection& selection, dusknet_results* results) {
    return use(network, [&] {
        require(results != nullptr, "the place for the results is null");
        *results = {};
        require(path != nullptr || image != nullptr, "the image is null");
        check_selection(selection);
        const Model& model = network->handle->model();
        selection.threshold
            ? require_option_or_advise(model, "boxes", "call dusknet_classify or dusknet_predict")
            : require_option_or_advise(model, "ranking", "call dusknet_detect or dusknet_predict");
        const dusknet_source source{path, nullptr, 0, image != nullptr ? *image : dusknet_image{}};
        recognize_sources(*network, {&source, 1}, selection, results);
    });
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

dusknet_status dusknet_classify_file(dusknet_network* network, const char* path, int top,
                                     dusknet_results* results) {
    return recognize_one(network, path, nullptr, {.top = top}, results);
}

dusknet_status dusknet_classify(dusknet_network* network, const dusknet_image* image, int top,
                                dusknet_results* results) {
    return recognize_one(network, nullptr, image, {.top = top}, results);
}

dusknet_status dusknet_detect_file(dusknet_network* network, const char* path, float threshold,
                                   float overlap, dusknet_results* results) {
    return recognize_one(network, path, nullptr, {.threshold = threshold, .overlap = overlap},
                         results);
}

dusknet_status dusknet_detect(dusknet_network* network, const dusknet_image* image, float threshold,
                              float overlap, dusknet_results* results) {
    return recognize_one(network, nullptr, image, {.threshold = threshold, .overlap = overlap},
                         results);
}

dusknet_status dusknet_predict(dusknet_network* network, const dusknet_source* images, size_t count,
                               int top, float threshold, float overlap, dusknet_results* results) {
    return use(network, [&] {
        require(images != nullptr && results != nullptr, "the images or the results are null");
        std::fill_n(results, checked_count(count), dusknet_results{});
        const Selection selection{top != 0 ? std::optional<Index>(top) : std::nullopt,
                                  threshold != -1 ? std::optional<double>(threshold) : std::nullopt,
                                  overlap};
        check_selection(selection);
        recognize_sources(*network, {images, count}, selection, results);
    });
}

dusknet_status dusknet_result_mask(dusknet_network* network, size_t index, dusknet_mask* mask) {
    return use(network, [&] {
        require(mask != nullptr, "the place for the mask is null");
        require(index < network->outcomes.size(), "the last prediction had no image of that index");
        *mask = mask_in(network->outcomes[index], network->mask);
    });
}

dusknet_status dusknet_result_figures(dusknet_network* network, size_t index,
                                      const dusknet_figure** figures) {
    return use(network, [&] {
        require(figures != nullptr, "the place for the figures is null");
        require(index < network->outcomes.size(), "the last prediction had no image of that index");
        *figures = network->figures.emplace(network->outcomes[index]).list();
    });
}

dusknet_status dusknet_embed(dusknet_network* network, const dusknet_source* images, size_t count,
                             float* features, size_t* size) {
    return use(network, [&] {
        require(size != nullptr, "the place for the size is null");
        Embedder& embedder = network->handle->embedder();
        *size = embedder.task.size();
        if (count > 0) {
            require(images != nullptr && features != nullptr,
                    "the images or the features are null");
            const GivenImages given({images, static_cast<size_t>(checked_count(count))},
                                    network->handle->model().data_spec().input);
            embedder.embed(given.all, features);
        }
    });
}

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
