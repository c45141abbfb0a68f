// [yolo] and [region], the layers that a detector's boxes are read from.

#include <fmt/format.h>

#include <numeric>

#include "base/fail.h"
#include "base/text.h"
#include "layers/capabilities.h"
#include "layers/losses/detector_losses.h"
#include "layers/outputs/head_keys.h"

namespace dusknet {
namespace {

using Squash = BoxFields::Squash;

constexpr Bounds<Index> class_counts{1, 1'000'000};
constexpr Bounds<Index> anchor_counts{1, 1000};

/// Its output is that of Darknet's layer: see squash_boxes().
struct YoloLayer final : Layer, Exportable {
    YoloLayer(const LayerSetup& setup, BoxCoder described) {
        inputs = {setup.previous()};
        shape = inputs[0].shape;
        box_coder = std::move(described);
        const Index classes = box_coder->fields.classes;
        objective = head_objective(setup, shape, *box_coder);
        objective->sources = {inputs[0].layer};
        if (shape.channels != anchors() * box_coder->fields.count()) {
            setup.options.reject(fmt::format(
                "for {} and {}, the layer before needs filters={}, which is {} * ({} + "
                "5), but it gives {}",
                count_of(anchors(), "anchor"), count_of(classes, "class"),
                anchors() * box_coder->fields.count(), anchors(), classes, shape.text()));
        }
        for (const auto& layer : setup.earlier) {
            if (layer->box_coder && layer->box_coder->fields.classes != classes) {
                setup.options.reject(
                    "classes",
                    fmt::format("every head needs the same classes, but layer {} has classes={}",
                                layer->index, layer->box_coder->fields.classes));
            }
        }
    }

    /// Reads the keys that matter only to training. A fault in them stops nothing else.
    void add_loss(Section& options, const std::function<std::unique_ptr<Loss>()>& make_loss) {
        options.ignore({"max", "jitter", "resize", "random", "focal_loss"});
        options.refuse_in_training({"map"}, "");
        options.read_for_training([&] {
            if (inputs[0].layer == network_input) {
                options.reject("there is no layer before it to train");
            }
            read_scene_augmentation(options, *objective);
            objective->scale = options.real("delta_normalizer", 1, at_least_zero);
            objective->loss = make_loss();
        });
    }

    Index anchors() const {
        return std::ssize(box_coder->anchors);
    }

    void forward(const Pass& pass) override {
        squash_boxes(box_coder->fields, pass.batch * shape.pixels() * anchors(), inputs[0].values,
                     output);
    }

    void backward(const Pass& /*pass*/) override {
        refuse_to_train_through(*this);
    }

    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        const BoxFields& fields = box_coder->fields;
        const onnx::Value boxes =
            graph.reshape(from[0], {anchors(), fields.count(), shape.pixels()});
        const auto take = [&](Index begin, Index end, bool logistic) {
            const onnx::Value taken = graph.slice(boxes, 2, {begin, end});
            return logistic ? graph.node("Sigmoid", {taken}) : taken;
        };
        const bool squashes = fields.squash != Squash::none;
        const onnx::Value classes =
            take(BoxFields::first_class, fields.count(), fields.squash == Squash::logistic);
        const onnx::Values parts{graph.affine(take(BoxFields::centre, BoxFields::size, squashes),
                                              fields.centre_scale, (1 - fields.centre_scale) / 2),
                                 take(BoxFields::size, BoxFields::objectness, false),
                                 take(BoxFields::objectness, BoxFields::first_class, squashes),
                                 fields.squash == Squash::softmax
                                     ? graph.node("Softmax", {classes}, {{"axis", Index{2}}})
                                     : classes};
        return graph.reshape(graph.concatenate(parts, 2), onnx::lengths_of(shape));
    }

    std::string summary() const override {
        return fmt::format("{}, {}", count_of(anchors(), "anchor"),
                           count_of(box_coder->fields.classes, "class"));
    }
};

std::vector<Index> mask_of_all(Index num) {
    std::vector<Index> mask(num);
    std::iota(mask.begin(), mask.end(), 0);
    return mask;
}

/// The anchors that `mask` lists. The cfg gives them in pixels of `image`.
std::vector<BoxCoder::Anchor> read_anchors(Section& options, Index num,
                                           const std::vector<Index>& mask, const Shape& image) {
    const std::vector<double> sides = options.numbers("anchors", {0, 1e9});
    std::vector<BoxCoder::Anchor> anchors;
    for (const Index i : mask) {
        if (2 * i + 2 > std::ssize(sides)) {
            options.reject(
                "anchors",
                fmt::format(
                    "num={} needs {} numbers, a width and a height for each, but there are {}", num,
                    2 * num, sides.size()));
        }
        anchors.push_back(
            {static_cast<float>(sides[2 * i] / static_cast<double>(image.width)),
             static_cast<float>(sides[2 * i + 1] / static_cast<double>(image.height))});
    }
    return anchors;
}

}  // namespace

std::unique_ptr<Layer> make_yolo(const LayerSetup& setup) {
    Section& options = setup.options;
    // These are known even if the loss stops reading at a fault.
    options.ignore({"ignore_thresh", "truth_thresh", "iou_thresh", "iou_thresh_kind", "iou_loss",
                    "iou_normalizer", "obj_normalizer", "cls_normalizer", "delta_normalizer",
                    "max_delta", "counters_per_class", "label_smooth_eps", "objectness_smooth",
                    "show_details", "uc_normalizer", "beta1"});
    options.refuse({"embedding_layer"}, "");
    const Index num = options.integer("num", 1, anchor_counts);
    const bool new_coords = options.flag("new_coords");
    const BoxFields fields{options.integer("classes", 20, class_counts),
                           new_coords ? Squash::none : Squash::logistic,
                           options.real("scale_x_y", 1, {0, 100})};
    const std::vector<Index> mask =
        options.has("mask") ? options.integers("mask", {0, num - 1}) : mask_of_all(num);
    const BoxCoder coder{fields, read_anchors(options, num, mask, setup.input.shape), new_coords,
                         read_overlap_measure(options)};
    auto layer = std::make_unique<YoloLayer>(setup, coder);
    layer->add_loss(options, [&] {
        return make_yolo_loss(options, layer->shape, coder,
                              read_anchors(options, num, mask_of_all(num), setup.input.shape),
                              mask);
    });
    return layer;
}

std::unique_ptr<Layer> make_region(const LayerSetup& setup) {
    Section& options = setup.options;
    options.ignore({"thresh", "rescore", "bias_match", "object_scale", "noobject_scale",
                    "class_scale", "coord_scale", "mask_scale", "absolute", "log", "sqrt"});
    options.refuse({"tree"}, "");
    options.refuse({"coords"}, "4");
    options.refuse({"classfix", "background"});
    const BoxFields fields{options.integer("classes", 20, class_counts),
                           options.flag("softmax") ? Squash::softmax : Squash::box_only};
    const Index num = options.integer("num", 1, anchor_counts);
    const BoxCoder coder{fields,
                         read_anchors(options, num, mask_of_all(num), setup.previous().shape)};
    auto layer = std::make_unique<YoloLayer>(setup, coder);
    layer->add_loss(options, [&] { return make_region_loss(options, layer->shape, coder); });
    return layer;
}

}  // namespace dusknet
