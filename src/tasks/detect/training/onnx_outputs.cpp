#include "tasks/detect/training/onnx_outputs.h"

#include <fmt/format.h>

namespace dusknet {
namespace {

using onnx::Graph;
using onnx::Value;

/// Each is [sample][box][field]. Boxes go anchor by anchor, and within that row by row.
struct DecodedBoxes {
    Value boxes;
    Value scores;
};

DecodedBoxes decode_head(Graph& graph, const Layer& layer, const Value& output,
                         const Shape& input) {
    const BoxCoder& coder = *layer.box_coder;
    const Shape& grid = layer.shape;
    const Index anchors = std::ssize(coder.anchors);
    const Value planes = graph.reshape(output, {anchors, coder.fields.count(), grid.pixels()});
    const Value fields = graph.node("Transpose", {planes}, {{"perm", onnx::Integers{0, 1, 3, 2}}});
    const auto take = [&](Index begin, Index end) {
        return graph.slice(fields, 3, {begin, end});
    };
    const auto width = static_cast<float>(input.width);
    const auto height = static_cast<float>(input.height);

    std::vector<float> corners;
    for (Index pixel = 0; pixel < grid.pixels(); ++pixel) {
        const Pixel cell = pixel_at(grid, pixel);
        corners.insert(corners.end(), {static_cast<float>(cell.x), static_cast<float>(cell.y)});
    }
    const Value in_cells = graph.node("Add", {take(BoxFields::centre, BoxFields::size),
                                              graph.floats({grid.pixels(), 2}, corners)});
    const Value cell_size = graph.floats(
        {2}, {width / static_cast<float>(grid.width), height / static_cast<float>(grid.height)});
    const Value centre = graph.node("Mul", {in_cells, cell_size});

    std::vector<float> anchor_sizes;
    for (const BoxCoder::Anchor& anchor : coder.anchors) {
        anchor_sizes.insert(anchor_sizes.end(), {anchor.width * width, anchor.height * height});
    }
    const Value stored = take(BoxFields::size, BoxFields::objectness);
    const Value factor = coder.squared_sizes ? graph.affine(graph.node("Mul", {stored, stored}), 4)
                                             : graph.node("Exp", {stored});
    const Value size = graph.node("Mul", {factor, graph.floats({anchors, 1, 2}, anchor_sizes)});

    const Value corner = graph.node("Sub", {centre, graph.affine(size, 0.5F)});
    const Value scores = graph.node("Mul", {take(BoxFields::first_class, coder.fields.count()),
                                            take(BoxFields::objectness, BoxFields::first_class)});
    const Index boxes = anchors * grid.pixels();
    return {graph.reshape(graph.concatenate({corner, size}, 3), {boxes, 4}),
            graph.reshape(scores, {boxes, coder.fields.classes})};
}

void add_anchored_boxes(Graph& graph, const Architecture& architecture,
                        const onnx::Values& outputs) {
    graph.set_scope("decode");
    onnx::Values boxes;
    onnx::Values scores;
    Index count = 0;
    for (const Layer* layer : architecture.objectives) {
        const DecodedBoxes decoded =
            decode_head(graph, *layer, outputs[layer->index], architecture.input_shape());
        boxes.push_back(decoded.boxes);
        scores.push_back(decoded.scores);
        count += std::ssize(layer->box_coder->anchors) * layer->shape.pixels();
    }
    graph.add_output("boxes", graph.concatenate(boxes, 1), {count, 4});
    graph.add_output("scores", graph.concatenate(scores, 1), {count, architecture.classes()});
    graph.add_metadata("box_format", "left,top,width,height");
}

}  // namespace

void add_detector_outputs(Graph& graph, const Architecture& architecture,
                          const onnx::Values& outputs) {
    const Layer& head = *architecture.objectives.back();
    if (head.box_coder->decoded_in) {
        graph.add_output("output", outputs[head.index], {head.shape.channels, head.shape.pixels()});
        graph.add_metadata("box_format", "centre_x,centre_y,width,height");
    } else {
        add_anchored_boxes(graph, architecture, outputs);
    }
    if (const std::optional<Index> most = head.box_coder->set_size) {
        graph.add_metadata("nms_kind", "none");
        graph.add_metadata("top", std::to_string(*most));
        return;
    }
    const std::optional<float> exponent = head.box_coder->overlap.distance_exponent;
    graph.add_metadata("nms_kind", exponent ? "diounms" : "default");
    if (exponent) {
        graph.add_metadata("beta_nms", fmt::format("{}", *exponent));
    }
}

}  // namespace dusknet
