#pragma once

// Images as the C API takes them, and results as it gives them.

#include "api/boundary.h"

namespace dusknet {

/// Nothing if it is pixels. Messages call a file in memory by its `number`.
std::optional<ImageFile> file_of(const dusknet_source& source, size_t number);

struct GivenImages {
    std::vector<Image> converted;  // keeps pixels alive
    std::vector<ImageSource> all;

    GivenImages(std::span<const dusknet_source> sources, const InputSpec& input);
};

/// Adds what was found to `items`, and returns how many that is.
size_t add_results(const dusknet_network& network, const ImageResult& outcome,
                   std::vector<dusknet_result>& items);

/// Keeps the outcomes in the network, and points one of the `results` at each.
void hand_over(dusknet_network& network, std::vector<ImageResult> outcomes,
               dusknet_results* results);

/// One for each detection.
std::vector<std::int64_t> track_numbers(const Result& result);

/// It points into `bytes`.
dusknet_mask mask_in(const ImageResult& outcome, std::vector<std::uint8_t>& bytes);

}  // namespace dusknet
