#pragma once

#include "base/json.h"
#include "image/box.h"
#include "image/mask.h"
#include "network/model.h"
#include "tasks/figure.h"

namespace dusknet {

/// A class that a model sees in an image, and where. A box that several classes claim is one of
/// these for each.
struct Detection {
    Index number;  // of the class
    float probability;
    Box box;
    SharedFigure figure{};
    Index cell = 0;   // of the head's output, that it was read from
    Index track = 0;  // its lasting number in a video, from 1, if it is being tracked
};

/// Whether the last layer's values come from a softmax or the logistic function. Others may be any
/// numbers.
bool gives_probabilities(const Model& model);

/// How a model's classes are named, and whether their scores are shown as percentages.
struct Legend {
    const ClassNames& names;
    bool has_probabilities;

    explicit Legend(const Model& model)
        : names(model.names), has_probabilities(gives_probabilities(model)) {}

    Json entry(Index number, float score) const {
        return Json::object(
            {{"class", number}, {"name", names.of(number)}, {"probability", score}});
    }
};

/// What a model makes of one sample. Each task has its own kind.
class Result {
public:
    virtual ~Result() = default;

    /// For people, with a line for each thing that was found.
    virtual std::vector<std::string> lines(const Legend& legend) const = 0;

    /// Adds its fields to a JSON object.
    virtual void add_to(Json& object, const Legend& legend) const = 0;

    /// The cells under Task::csv_header().
    virtual std::string csv(const Legend& /*legend*/) const {
        return {};
    }

    /// Paints it on the image that it came from.
    virtual void draw(Canvas& /*canvas*/, const ClassNames& /*names*/) const {}

    /// The classes that were found, likeliest first. Those of the whole image have an empty box.
    virtual std::vector<Detection> detections() const {
        return {};
    }

    /// The class of each of the image's pixels, if it has that.
    virtual const Mask* mask() const {
        return nullptr;
    }
};

using SharedResult = std::shared_ptr<const Result>;

}  // namespace dusknet
