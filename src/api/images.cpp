// The C API's calls that predict.

#include "api/boundary.h"
#include "api/given_results.h"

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

void recognize_sources(dusknet_network& network, std::span<const dusknet_source> sources,
                       const Selection& selection, dusknet_results* results) {
    const GivenImages images(sources, network.handle->model().data_spec().input);
    hand_over(network, network.handle->recognize(images.all, selection), results);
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
