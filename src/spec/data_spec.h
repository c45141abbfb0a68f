#pragma once

// What a network takes and gives, as its cfg says. This is all that data/ knows of networks.

#include <optional>
#include <string>
#include <variant>

#include "cfg/section.h"
#include "compute/shape.h"
#include "image/pixel_normalization.h"
#include "image/preprocessing.h"

namespace dusknet {

struct ImageFile;
struct ImageView;

enum class InputKind {
    dense,   // a float for each value
    sparse,  // a row of a sparse matrix; see compute/sparse_batch.h
    ids      // whole numbers, such as a text's tokens, each held in a float
};

/// The form of a sample's input, and how images are brought to it.
struct InputSpec {
    Shape shape;
    Resize resize = Resize::crop;
    ResizeFilter filter = ResizeFilter::darknet;
    CentreCrop crop{};
    LevelRanges levels{};  // of deep images, which without them are cut to 8 bits
    PixelNormalization normalization{};
    InputKind kind = InputKind::dense;
    Index vocabulary = 0;  // ids run from 0 to one less than this

    /// The cfg leaves the size to a table's columns. Until they settle it, `shape` is 1x1x1.
    bool is_unsized = false;

    /// Whether predicting and validating run the network at shape_for() each image.
    bool is_proportional = false;

    /// If not 0, the input is a row of this many pixels, which Darknet would take one at a time.
    Index time_steps = 0;

    /// The room that a sample takes in a batch.
    Index floats() const;

    /// The length of the input as a sequence: its ids, or else its pixels.
    Index sequence_length() const {
        return kind == InputKind::ids ? shape.size() : shape.pixels();
    }

    bool is_sequence() const {
        return kind == InputKind::ids || time_steps > 1;
    }

    /// For a speed: "images", or "sequences".
    std::string_view samples_name() const {
        return is_sequence() ? "sequences" : "images";
    }

    Framing framing() const {
        return {resize, crop};
    }

    /// The input that an image is best given: `shape`, unless it is_proportional.
    Shape shape_for(const Shape& image) const;

    /// Writes an image at the input's size, as levels from 0 to 1. Like fit() and load(), it throws
    /// if the input is a sequence.
    void fit_levels(const ImageView& image, float* levels) const;

    /// Writes an image as an input.
    void fit(const ImageView& image, float* input) const;

    /// Writes an image file as an input. Returns the image's own shape.
    Shape load(const ImageFile& file, float* input) const;

    /// Throws if ids are wanted and any of the values is none. `source` is for the message.
    void check(const float* values, Index count, const std::string& source) const;
};

enum class TargetKind {
    dense,     // a float for each output
    class_id,  // the number of a class for each prediction, held in a float
    boxes      // the objects in an image
};

/// The form of what a network should give for a sample.
struct TargetSpec {
    TargetKind kind = TargetKind::dense;
    Shape shape{};          // of the output
    Index classes = 0;      // a detector's classes, or else the outputs of one prediction
    bool is_input = false;  // as for an autoencoder

    /// The network will be sized to the data's classes, so any number of them will do.
    bool fits_data = false;

    /// The boxes that a batch has room for in each sample. A reader sets it from its data.
    Index most_boxes = 8;
    Index figure_floats = 0;  // for each of those; see figure_targets.h

    /// Whether each pixel predicts a class of its own, with a channel for each class.
    bool is_per_pixel = false;

    /// Whether the targets lie on an image's pixels and move with them, as ImageTargets do.
    bool are_on_image = false;

    std::string_view class_noun = "output";  // what messages call each of the `classes`
    std::string_view task{};                 // as the output layer names it; see tasks/registry.h

    /// How many classes a sample is given.
    Index predictions() const {
        return is_per_pixel ? shape.pixels() : 1;
    }

    /// Where memory holds the output for one class of one prediction.
    Index position_of(Index prediction, Index number) const {
        return is_per_pixel ? prediction * shape.channels + number : shape.position_of(number);
    }

    /// The room that a sample takes in a batch.
    Index floats() const;

    /// Whether labels that are numbers stand for classes, and not for values.
    bool takes_classes() const {
        return shape.size() > 1 || kind == TargetKind::class_id;
    }
};

/// The augmentation of images whose targets are of the whole image, as a class is.
struct WholeAugmentation {
    std::optional<Bounds<Index>> crop{};  // of the short side, before the input is cut from it
    std::optional<float> least_area{};    // of a random resized crop, as a share of the image
    float aspect = 1;
    float angle = 0;  // in degrees
    Index shift = 0;  // in pixels
    bool alternates_flips = false;
    Index cutout = 0;  // the square's side
    bool cutmix = false;
    float label_smoothing = 0;
};

/// The augmentation of images whose targets move with their pixels, as boxes do.
struct SceneAugmentation {
    float jitter = 0;
    float resize = 1;
    float angle = 0;        // in degrees
    float size_factor = 1;  // by which the input's size may grow or shrink during a run
    bool mosaic = false;
    float close_mosaic = 0;  // the share of a run, at its end, that has no mosaics
};

/// The keys that change training samples at random. The defaults change nothing.
struct Augmentation {
    bool flip = false;
    float hue = 0;
    float saturation = 1;
    float exposure = 1;
    bool mixup = false;
    float start_scale = 1;  // of the input's sides, which grow to their full length during a run
    Index size_step = 32;   // a size changes by multiples of this
    std::variant<WholeAugmentation, SceneAugmentation> geometry{};

    // The one that `geometry` does not hold changes nothing.
    WholeAugmentation whole() const {
        const auto* held = std::get_if<WholeAugmentation>(&geometry);
        return held != nullptr ? *held : WholeAugmentation{};
    }

    SceneAugmentation scene() const {
        const auto* held = std::get_if<SceneAugmentation>(&geometry);
        return held != nullptr ? *held : SceneAugmentation{};
    }

    bool moves_pixels() const {
        const WholeAugmentation keys = whole();
        return keys.crop || keys.least_area || keys.aspect != 1 || keys.angle != 0 ||
               keys.shift != 0 || flip;
    }

    bool changes_colours() const {
        return hue != 0 || saturation != 1 || exposure != 1;
    }

    bool mixes_samples() const {
        return mixup || whole().cutmix;
    }

    bool changes_inputs() const {
        return moves_pixels() || changes_colours() || whole().cutout > 0 || mixes_samples();
    }

    /// Whether a target may be a mixture of classes.
    bool softens_targets() const {
        return mixes_samples() || whole().label_smoothing > 0;
    }
};

struct DataSpec {
    InputSpec input;
    TargetSpec targets;
    Augmentation augmentation;
    std::optional<Index> cache_bytes;   // for decoded images
    std::string data_path;              // the cfg's `data`, which may be empty
    std::string names_path;             // the cfg's `names`, which may be empty
    bool are_names_overridden = false;  // by --set
    std::string column;                 // the cfg's `column`: what to predict in a table
    std::optional<Index> ignored{};     // the cfg's `ignore`: a number in masks that is no class
    std::vector<std::string> keypoint_names{};  // the head's, if it has any

    // For messages: the cfg, and the key in it that sets the number of outputs, as in "filters" of
    // "layer 8 [convolutional]".
    std::string cfg_path;
    std::string output_key{};
    std::string output_layer{};
};

/// Reads the keys of [net] that concern data. The layers settle the kinds of input and targets.
/// If the first layer takes a flat list of numbers, [net] need not give the input's size.
DataSpec read_data_spec(Section& net, const std::string& cfg_path, bool may_be_unsized);

/// Returns `shape`, or rejects the section if that is too large for a tensor.
Shape checked_shape(const Section& section, const Shape& shape);

}  // namespace dusknet
