// [detr], the head of a detector that predicts a set: a fixed number of queries, of which training
// teaches just one to report each object. Its output is laid out like that of [detect].

#include <fmt/format.h>

#include "base/host_tensor.h"
#include "base/text.h"
#include "compute/ops/decode_queries.h"
#include "layers/capabilities.h"
#include "layers/losses/detector_losses.h"
#include "layers/outputs/head_keys.h"

namespace dusknet {
namespace {

struct Detr final : Layer, Exportable {
    QueryHead head;
    Shape image;

    explicit Detr(const LayerSetup& setup) : image(setup.input.shape) {
        Section& options = setup.options;
        const std::vector<Input> boxes = setup.all_referred_to("boxes");
        const std::vector<Input> scores = setup.all_referred_to("scores");
        if (boxes.empty() || scores.size() != boxes.size()) {
            options.reject(
                "it needs as many layers of boxes as of scores, as in boxes=box1,box2 and "
                "scores=score1,score2" +
                options.misspelling_of({"boxes", "scores"}));
        }
        inputs = {boxes.back(), scores.back()};
        head.has_softmax =
            options.choice<bool>("scoring", false, {{"sigmoid", false}, {"softmax", true}});
        head.queries = inputs[0].shape.pixels();
        head.classes = inputs[1].shape.channels - (head.has_softmax ? 1 : 0);
        if (head.classes == 0) {
            options.reject("scores",
                           "a softmax needs a channel for each class, and one for no object");
        }
        check_sizes(options, "boxes", boxes, 4);
        check_sizes(options, "scores", scores, head.logits());
        shape = setup.checked({head.floats_in_query(), 1, head.queries});
        box_coder = {.fields = {head.classes, BoxFields::Squash::none},
                     .anchors = {},
                     .decoded_in = image,
                     .set_size = options.integer("top", head.queries)};
        objective = head_objective(setup, shape, *box_coder);
        objective->class_channels.trailing = head.logits() - head.classes;
        for (size_t i = 0; i < boxes.size(); ++i) {
            std::vector<Index>& sources =
                i + 1 == boxes.size() ? objective->sources : objective->training_sources;
            sources.insert(sources.end(), {boxes[i].layer, scores[i].layer});
            class_sources.push_back(scores[i].layer);
        }
        // These are known even if reading stops at a fault.
        options.ignore({"jitter", "resize", "random", "box_cost", "giou_cost", "class_cost",
                        "box_weight", "giou_weight", "class_weight", "no_object_weight"});
        options.read_for_training([&] {
            read_scene_augmentation(options, *objective);
            objective->loss = make_set_prediction_loss(options, head, std::ssize(boxes));
        });
    }

    void check_sizes(const Section& options, std::string_view key, const std::vector<Input>& listed,
                     Index channels) const {
        for (const Input& input : listed) {
            if (input.shape.pixels() != head.queries || input.shape.channels != channels) {
                options.reject(
                    key,
                    fmt::format("layer {} gives {}, with channels last, but needs {}x{}",
                                input.layer, describe_lengths(input.dims), head.queries, channels));
            }
        }
    }

    void forward(const Pass& pass) override {
        decode_queries(head, image, pass.batch, inputs[0].values, inputs[1].values, output);
    }

    void backward(const Pass& /*pass*/) override {
        refuse_to_train_through(*this);
    }

    /// Gives [sample][field][query].
    onnx::Value export_to(onnx::Graph& graph, const onnx::Values& from) const override {
        const auto width = static_cast<float>(image.width);
        const auto height = static_cast<float>(image.height);
        const onnx::Value boxes =
            graph.node("Mul", {graph.reshape(from[0], {4, head.queries}),
                               graph.floats({4, 1}, {width, height, width, height})});
        const onnx::Value logits = graph.reshape(from[1], {head.logits(), head.queries});
        return graph.concatenate({boxes, head.has_softmax ? export_best_class(graph, logits)
                                                          : graph.node("Sigmoid", {logits})},
                                 1);
    }

    onnx::Value export_best_class(onnx::Graph& graph, const onnx::Value& logits) const {
        const onnx::Value all = graph.slice(graph.node("Softmax", {logits}, {{"axis", Index{1}}}),
                                            1, {0, head.classes});
        const onnx::Value best = graph.node("ReduceMax", {all}, {{"axes", onnx::Integers{1}}});
        return graph.node("Where", {graph.node("Less", {all, best}), graph.scalar(0), all});
    }

    std::string summary() const override {
        return fmt::format("{} queries, {}", head.queries, count_of(head.classes, "class"));
    }
};

}  // namespace

std::unique_ptr<Layer> make_detr(const LayerSetup& setup) {
    return std::make_unique<Detr>(setup);
}

}  // namespace dusknet
