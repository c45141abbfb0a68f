#pragma once

#include <deque>

#include "include/dusknet.h"
#include "predict/recognizer.h"

namespace dusknet {

/// The figures of an image's objects, as the C API gives them.
class GivenFigures {
public:
    explicit GivenFigures(const ImageResult& outcome);

    /// One for each detection, or null if they have none.
    const dusknet_figure* list() const {
        return figures_.empty() ? nullptr : figures_.data();
    }

private:
    std::vector<dusknet_figure> figures_;
    std::deque<std::vector<dusknet_stripe>> stripes_;
    std::deque<std::vector<dusknet_point>> points_;
};

}  // namespace dusknet
