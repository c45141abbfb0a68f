#include "layers/outputs/figure_branch.h"

#include <fmt/format.h>

#include "spec/figure_targets.h"

namespace dusknet {
namespace {

std::shared_ptr<const Skeleton> read_skeleton(Section& options, Index points) {
    Skeleton skeleton = Skeleton::usual(points);
    if (options.has("skeleton")) {
        skeleton.bones = options.integers("skeleton", {0, points - 1});
    }
    if (skeleton.bones.size() % 2 != 0) {
        options.reject("skeleton", "each line needs two points, as in skeleton=0,1, 1,2");
    }
    if (options.has("sigmas")) {
        skeleton.sigmas = options.numbers("sigmas", {0.001, 10});
    }
    if (std::ssize(skeleton.sigmas) != points) {
        options.reject("sigmas", fmt::format("it needs one for each of the {} points", points));
    }
    skeleton.names = options.words("keypoint_names");
    if (!skeleton.names.empty() && std::ssize(skeleton.names) != points) {
        options.reject("keypoint_names",
                       fmt::format("it needs one for each of the {} points", points));
    }
    return std::make_shared<Skeleton>(std::move(skeleton));
}

/// [x, y][cell], in pixels.
std::vector<float> centres_of_cells(const Level& level) {
    std::vector<float> centres(2 * level.cells());
    for (Index cell = 0; cell < level.cells(); ++cell) {
        const PixelGrid::Place place = level.grid.place_of(cell);
        centres[cell] = level.centre_x(place.x);
        centres[level.cells() + cell] = level.centre_y(place.y);
    }
    return centres;
}

onnx::Value export_keypoints(onnx::Graph& graph, const Level& level, Index points,
                             const onnx::Value& numbers) {
    const Index cells = level.cells();
    const onnx::Value fields = graph.reshape(numbers, {points, 3, cells});
    const onnx::Value reach =
        graph.floats({2, 1}, {AnchorFreeHead::keypoint_reach * level.cell_width,
                              AnchorFreeHead::keypoint_reach * level.cell_height});
    const onnx::Value places =
        graph.node("Add", {graph.node("Mul", {graph.slice(fields, 2, {0, 2}), reach}),
                           graph.floats({2, cells}, centres_of_cells(level))});
    const onnx::Value scores = graph.node("Sigmoid", {graph.slice(fields, 2, {2, 3})});
    return graph.reshape(graph.concatenate({places, scores}, 2), {3 * points, cells});
}

/// The formulas of turned_coding.h.
struct TurnExporter {
    onnx::Graph& graph;

    onnx::Value operator()(std::string_view op, const onnx::Values& from) const {
        return graph.node(op, from);
    }

    onnx::Value field(const onnx::Value& fields, Index number) const {
        return graph.slice(fields, 1, {number, number + 1});
    }

    /// Of a b and c d.
    onnx::Value of_products(std::string_view op, const onnx::Values& factors) const {
        return graph.node(op, {graph.node("Mul", {factors[0], factors[1]}),
                               graph.node("Mul", {factors[2], factors[3]})});
    }

    void turn_about_cells(const Level& level, const onnx::Value& angle, onnx::Value& boxes) const {
        const auto& node = *this;
        const onnx::Value centres = graph.floats({2, level.cells()}, centres_of_cells(level));
        const onnx::Value offsets = node("Sub", {graph.slice(boxes, 1, {0, 2}), centres});
        const onnx::Value x = field(offsets, 0);
        const onnx::Value y = field(offsets, 1);
        const onnx::Value cos = node("Cos", {angle});
        const onnx::Value sin = node("Sin", {angle});
        const onnx::Value turned = graph.concatenate(
            {of_products("Sub", {x, cos, y, sin}), of_products("Add", {x, sin, y, cos})}, 1);
        boxes =
            graph.concatenate({node("Add", {turned, centres}), graph.slice(boxes, 1, {2, 4})}, 1);
    }

    /// Returns the angle.
    onnx::Value turn_within(const onnx::Value& numbers, onnx::Value& boxes) const {
        const auto& node = *this;
        const onnx::Value a = field(numbers, 0);
        const onnx::Value b = field(numbers, 1);
        const onnx::Value x = graph.affine(
            node("Add", {field(numbers, 2), of_products("Sub", {a, a, b, b})}), 1, 1e-6F);
        const onnx::Value y = node("Add", {field(numbers, 3), of_products("Add", {a, b, a, b})});
        const onnx::Value twice = graph.affine(arctangent(y, x), 0.5F);
        onnx::Value angle = graph.affine(twice, 0.5F);
        const onnx::Value length =
            of_products("Add", {a, node("Cos", {twice}), b, node("Sin", {twice})});
        const onnx::Value sides =
            node("Div", {node("Add", {field(boxes, 2), field(boxes, 3)}),
                         node("Add", {node("Cos", {angle}), node("Abs", {node("Sin", {angle})})})});
        const onnx::Value width = node("Mul", {sides, node("Sigmoid", {length})});
        boxes = graph.concatenate(
            {graph.slice(boxes, 1, {0, 2}), width, node("Sub", {sides, width})}, 1);
        return angle;
    }

    /// atan2, which ONNX lacks.
    onnx::Value arctangent(const onnx::Value& y, const onnx::Value& x) const {
        const auto& node = *this;
        const auto if_negative = [&](const onnx::Value& test, const onnx::Values& choices) {
            return node("Where", {node("Less", {test, graph.scalar(0)}), choices[0], choices[1]});
        };
        constexpr float half_turn = std::numbers::pi_v<float>;
        const onnx::Value beyond =
            if_negative(y, {graph.scalar(-half_turn), graph.scalar(half_turn)});
        return node("Add", {node("Atan", {node("Div", {y, x})}),
                            if_negative(x, {beyond, graph.scalar(0)})});
    }
};

}  // namespace

FigureBranch::FigureBranch(const LayerSetup& setup) {
    Section& options = setup.options;
    for (const auto& [own_kind, own_key, own_task] :
         {std::tuple{FigureKind::mask, "masks", "masks"},
          {FigureKind::keypoints, "keypoints", "keypoints"},
          {FigureKind::angle, "angles", "rotated"}}) {
        if (const std::vector<Input> layers = setup.all_referred_to(own_key); !layers.empty()) {
            if (kind != FigureKind::none) {
                options.reject(own_key, fmt::format("it cannot go with {}", key));
            }
            kind = own_kind;
            key = own_key;
            task = own_task;
            channels = layers[0].shape.channels;
        }
    }
    if (kind == FigureKind::mask) {
        if (!options.has("prototypes")) {
            options.reject(key, "it needs prototypes too, which names the layer that they weigh");
        }
        prototypes = setup.referred_to("prototypes");
        if (prototypes->shape.channels != channels) {
            options.reject(key, fmt::format("these layers need filters={}, as the prototypes have",
                                            prototypes->shape.channels));
        }
    } else if (kind == FigureKind::keypoints) {
        if (channels % 3 != 0 || channels > 3 * AnchorFreeHead::most_keypoints) {
            options.reject(key,
                           fmt::format("these layers need 3 filters for each of up to {} points",
                                       AnchorFreeHead::most_keypoints));
        }
        skeleton = read_skeleton(options, channels / 3);
    } else if (kind == FigureKind::angle && channels != 1 && channels != 4) {
        options.reject(key, "these layers need filters=4, or filters=1");
    }
    options.ignore({"mask_weight", "keypoint_weight", "angle_weight"});  // until there is a loss
}

Index FigureBranch::target_floats() const {
    switch (kind) {
        case FigureKind::mask:
            return MaskTarget::floats;
        case FigureKind::keypoints:
            return KeypointTarget::floats(channels / 3);
        case FigureKind::angle:
            return TurnedTarget::floats;
        default:
            return 0;
    }
}

std::shared_ptr<const FigureLoss> FigureBranch::make_loss(Section& options) const {
    if (prototypes) {
        return make_prototype_loss(options, prototypes->shape);
    }
    if (skeleton) {
        return make_keypoint_loss(options, skeleton->sigmas);
    }
    return kind == FigureKind::angle ? make_angle_loss(options) : nullptr;
}

onnx::Value FigureBranch::export_level(onnx::Graph& graph, const Level& level,
                                       const onnx::Value& numbers, onnx::Value& boxes) const {
    if (kind == FigureKind::keypoints) {
        return export_keypoints(graph, level, channels / 3, numbers);
    }
    onnx::Value fields = graph.reshape(numbers, {channels, level.cells()});
    if (kind == FigureKind::angle && channels == 4) {
        return TurnExporter{graph}.turn_within(fields, boxes);
    }
    if (kind == FigureKind::angle) {
        TurnExporter{graph}.turn_about_cells(level, fields, boxes);
    }
    return fields;
}

}  // namespace dusknet
