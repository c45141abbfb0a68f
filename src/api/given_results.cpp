#include "api/given_results.h"

#include <fmt/format.h>

#include "api/given_pixels.h"

namespace dusknet {

std::optional<ImageFile> file_of(const dusknet_source& source, size_t number) {
    if (source.path != nullptr) {
        return source.path;
    }
    if (source.bytes != nullptr) {
        return ImageFile(fmt::format("image {}", number),
                         {static_cast<const char*>(source.bytes), source.byte_count});
    }
    return std::nullopt;
}

GivenImages::GivenImages(std::span<const dusknet_source> sources, const InputSpec& input) {
    for (const dusknet_source& source : sources) {
        if (std::optional<ImageFile> file = file_of(source, all.size())) {
            all.emplace_back(std::move(*file));
        } else {
            all.emplace_back(converted.emplace_back(image_of(source.image, input)).view);
        }
    }
}

size_t add_results(const dusknet_network& network, const ImageResult& outcome,
                   std::vector<dusknet_result>& items) {
    const std::vector<Detection> found = outcome.result->detections();
    for (const Detection& one : found) {
        const auto [left, top, width, height] = in_pixels(one.box, outcome.image);
        items.push_back({static_cast<int>(one.number), network.names.at(one.number).c_str(),
                         one.probability, left, top, width, height});
    }
    return found.size();
}

void hand_over(dusknet_network& network, std::vector<ImageResult> outcomes,
               dusknet_results* results) {
    network.outcomes = std::move(outcomes);
    const std::vector<ImageResult>& all = network.outcomes;
    network.results.clear();
    for (size_t i = 0; i < all.size(); ++i) {
        results[i].count = add_results(network, all[i], network.results);
    }
    const dusknet_result* next = network.results.data();
    for (dusknet_results& of_image : std::span(results, all.size())) {
        of_image.items = std::exchange(next, next + of_image.count);
    }
}

std::vector<std::int64_t> track_numbers(const Result& result) {
    return transformed(result.detections(),
                       [](const Detection& one) { return std::int64_t{one.track}; });
}

dusknet_mask mask_in(const ImageResult& outcome, std::vector<std::uint8_t>& bytes) {
    const Mask* mask = outcome.result->mask();
    if (mask == nullptr) {
        return {};
    }
    bytes = mask->bytes();
    return {bytes.data(), static_cast<int>(mask->shape().width),
            static_cast<int>(mask->shape().height)};
}

}  // namespace dusknet
