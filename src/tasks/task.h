#pragma once

// A task is what a model is for, such as telling classes apart or finding objects. This is the half
// that predicts, which needs nothing of data sets or training. The other is in training/.

#include <functional>

#include "image/image.h"
#include "tasks/result.h"

namespace dusknet {

/// Which results to keep.
struct Selection {
    std::optional<Index> top{};         // by default, 5 classes or all boxes
    std::optional<double> threshold{};  // by default, 0 for classes and 0.25 for boxes
    double overlap = 0.45;              // the limit of non-maximum suppression
    bool is_tiled = false;              // whether to look at the image's tiles too
    std::vector<Index> classes{};       // of the objects; by default, all
    bool is_of_tile = false;            // whether the result is for a TileMerger
};

/// A part of an image, in pixels.
struct Tile {
    Range rows;
    Range columns;

    ImageView of(const ImageView& image) const;
};

/// Puts the result for an image together from those of its tiles.
class TileMerger {
public:
    virtual ~TileMerger() = default;

    /// The whole image comes first, and then its tiles, row by row.
    virtual void add(const Tile& tile, SharedResult result) = 0;

    virtual SharedResult finish() = 0;
};

/// What a network has given for one sample.
struct Outputs {
    const Model& model;
    const Architecture& network;  // as it was run, perhaps at another size than the model's
    std::span<const float* const>
        values;                    // of each of its ends() but the auxiliary ones, with companions
    std::optional<Shape> image{};  // the sample's own size, unless it is a row of numbers
};

constexpr const char* outputs_not_finite =
    "the network gives NaN or infinity; check that the weights are whole and belong to this cfg";

class Task {
public:
    /// Gives the line that runs a command, such as "generate", on the model.
    using CommandLine = std::function<std::string(std::string_view command)>;

    virtual ~Task() = default;

    /// Whether a network with this input and these targets is one of its own.
    virtual bool takes(const DataSpec& spec) const = 0;

    /// Null if any output is not finite.
    virtual SharedResult decode(const Outputs& outputs, const Selection& selection) const = 0;

    /// Throws if decode() can make nothing of the network's outputs.
    virtual void check_outputs(const Architecture& /*network*/) const {}

    /// Throws, saying what to run instead, if the model is not meant for images.
    virtual void check_takes_images(const Architecture& /*network*/,
                                    const CommandLine& /*line*/) const {}

    /// Whether it has something that only some tasks have: an option such as "draw" or "iou", or
    /// results that are "boxes" or a "ranking".
    virtual bool has_option(std::string_view name) const = 0;

    /// What messages call its models, such as "a detector", and the layers that make them so.
    virtual std::pair<std::string_view, std::string_view> noun_and_layers() const = 0;

    /// For an image of that size, if the task has the option "tile".
    virtual std::unique_ptr<TileMerger> tile_merger(const Shape& /*image*/,
                                                    const Selection& /*selection*/) const {
        return nullptr;
    }

    /// The columns that a result adds to a table.
    virtual std::string_view csv_header(const Architecture& /*network*/) const {
        return {};
    }
};

const Task& task_of(const DataSpec& spec);

inline const Task& task_of(const Model& model) {
    return task_of(model.data_spec());
}

/// Throws unless the model's task has the option, saying which models `wanted_by` is for.
void require_option(const Model& model, std::string_view name, std::string_view wanted_by);

/// Like require_option(), but says what the model is, and then the `advice`.
void require_option_or_advise(const Model& model, std::string_view name, std::string_view advice);

}  // namespace dusknet
