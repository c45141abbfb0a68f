// RT-DETR, from "DETRs Beat YOLOs on Real-time Object Detection" by Zhao and others, and D-FINE,
// from "Redefine Regression Task in DETRs as Fine-grained Distribution Refinement" by Peng and
// others. Each layer of their decoders looks around the boxes of the one before, and improves them.

#include "base/fail.h"
#include "convert/hub/config_fields.h"
#include "convert/hub/detr/deformable_attention.h"
#include "convert/hub/detr/detr.h"
#include "convert/hub/detr/edge_distributions.h"
#include "convert/hub/detr/hgnet.h"
#include "convert/hub/detr/hybrid_encoder.h"
#include "convert/hub/detr/query_selection.h"
#include "convert/hub/resnet.h"

namespace dusknet {
namespace {

std::vector<Index> add_rt_detr_backbone(const Json& config, const Modules& modules) {
    const Json backbone = part_of(config, "backbone_config");
    const std::string body = "model.backbone.model.";
    require_settings(backbone, {{"model_type", "hgnet_v2 rt_detr_resnet"},
                                {"hidden_act", "relu"},
                                {"stem_strides", "[2,1,1,2,1]"},
                                {"stage_downsample_strides", "[2,2,2] [2,2,2,2]"}});
    if (modules.has(body + "embedder.stem1.convolution")) {
        return add_hgnet_stages(modules, body);
    }
    return add_resnet_stages(modules, transformers_resnet_names(body),
                             read_resnet_options(backbone));
}

/// A config gives one count for all levels, or a list.
std::vector<Index> read_points_on_levels(const Json& config, size_t levels) {
    std::vector<Index> points = counts_in(config, "decoder_n_points", 4);
    if (points.size() != 1 && points.size() != levels) {
        fail("its config.json has {} decoder_n_points for {} levels", points.size(), levels);
    }
    points.resize(levels, points.front());
    return points;
}

class RefiningDecoder {
public:
    RefiningDecoder(const Json& config, const Modules& modules, std::vector<Index> levels)
        : config_(config),
          modules_{modules, count_in(config, "decoder_attention_heads", 8),
                   activation_in(config, "decoder_activation_function", "relu")},
          levels_(std::move(levels)),
          attention_{modules_, read_points_on_levels(config, levels_.size()),
                     number_in(config, "decoder_offset_scale", 0.5)} {}

    /// Returns the [detr] head, which is given what each stage predicts.
    Index add_layers() {
        project_levels();
        const Queries queries =
            select_queries(modules_, levels_, count_in(config_, "num_queries", 300));
        boxes_ = {queries.boxes};
        scores_ = {queries.scores};
        Index x = detach(queries.features, "queries");
        Index i = 0;
        for (; i == 0 || modules_.has(fmt::format("model.decoder.layers.{}.fc1", i)); ++i) {
            const std::string name = fmt::format("decoder{}", i + 1);
            const Index guesses = detach(boxes_.back(), name + ".guesses");
            x = decode(x, guesses, fmt::format("model.decoder.layers.{}.", i), name);
            is_fine_ ? predict_edges(x, guesses, i, name) : predict_boxes(x, guesses, i, name);
        }
        require_settings(config_, {{"eval_idx", fmt::format("-1 {}", i - 1)}});
        return add_detr(draft_, boxes_, scores_, false);
    }

private:
    /// Training does not follow gradients back through it.
    Index detach(Index x, const std::string& name) {
        return draft_.named(add_elementwise(draft_, "detach", {x}), name);
    }

    /// A file holds the heads under the decoder's name, or under their own, or both.
    std::string head_of(std::string_view kind, Index layer) const {
        std::string own = fmt::format("{}.{}", kind, layer);
        std::string module = "model.decoder." + own;
        if (!modules_.has(module) && !modules_.has(module + ".layers.0")) {
            return own;
        }
        modules_.skip(own + '.');
        return module;
    }

    void project_levels() {
        for (size_t i = 0; i < levels_.size(); ++i) {
            const std::string module = fmt::format("model.decoder_input_proj.{}.", i);
            const std::string name = fmt::format("level{}.", i + 1);
            if (modules_.has(module + "0")) {
                levels_[i] = modules_.batch_norm(
                    modules_.linear(levels_[i], module + "0", name + "memory"), module + "1");
            }
            if (is_fine_) {
                values_.push_back(attention_.split_into_heads(levels_[i], name + "values"));
            }
        }
    }

    /// In RT-DETR, each layer makes values of its own.
    void project_values(const std::string& module, const std::string& name) {
        const Index first = modules_.linear(levels_[0], module, name + ".values");
        values_.clear();
        for (size_t i = 0; i < levels_.size(); ++i) {
            const std::string called = fmt::format("{}.values{}", name, i + 1);
            const Index values =
                i == 0 ? first : modules_.repeat(levels_[i], {first, first + 1}, called);
            values_.push_back(attention_.split_into_heads(values, called + ".by_head"));
        }
    }

    /// All layers share the perceptron that makes positions of boxes.
    Index positions_of(Index boxes, const std::string& name) {
        Index x = 0;
        if (position_head_.size() == 0) {
            position_head_.begin = std::ssize(draft_.layers);
            x = modules_.perceptron(boxes, "model.decoder.query_pos_head", name);
            position_head_.end = x + 1;
        } else {
            x = modules_.repeat(boxes, position_head_, name);
        }
        return is_fine_ ? draft_.named(add_elementwise(draft_, "clamp", {x}, {"min=-10", "max=10"}),
                                       name + ".clamped")
                        : x;
    }

    /// In place of a plain sum, D-FINE learns how much of each channel of the two terms to take.
    Index gated_sum(Index x, Index found, const std::string& module, const std::string& name) {
        const Index channels = draft_.shape_of(x).channels;
        const Index both = draft_.named(draft_.concatenation({x, found}), name + ".both");
        const Index gates = modules_.linear(both, module + ".gate", name + ".gates");
        x = draft_.named(draft_.product(both, draft_.activation(gates, Activation::logistic)),
                         name + ".gated");
        const Index kept = draft_.named(draft_.channel_slice(x, {0, channels}), name + ".kept");
        x = draft_.sum(kept, draft_.channel_slice(x, {channels, 2 * channels}));
        return modules_.layer_norm(x, module + ".norm", name);
    }

    Index decode(Index x, Index boxes, const std::string& prefix, const std::string& name) {
        const Index positions = positions_of(boxes, name + ".positions");
        x = modules_.attend_to_itself(x, positions, prefix, name);

        const std::string module = prefix + "encoder_attn";
        const std::string cross = name + ".cross";
        if (!is_fine_) {
            project_values(module + ".value_proj", cross);
        }
        const Index placed = draft_.named(draft_.sum(x, positions), cross + ".placed");
        Index found = attention_.attend(placed, boxes, values_, module, cross);
        modules_.skip(module + ".n");  // n_points_scale and its like only repeat the config
        if (is_fine_) {
            x = gated_sum(x, found, prefix + "gateway", cross);
        } else {
            found = modules_.linear(found, module + ".output_proj", cross + ".projection");
            x = modules_.layer_norm(draft_.sum(found, x), module + "_layer_norm", cross);
        }
        return modules_.feed_forward(x, prefix, name);
    }

    void predict_boxes(Index x, Index guesses, Index layer, const std::string& name) {
        scores_.push_back(
            modules_.class_scores(x, head_of("class_embed", layer), name + ".scores"));
        x = modules_.perceptron(x, head_of("bbox_embed", layer), name + ".changes");
        boxes_.push_back(refine_boxes(draft_, x, guesses, name + ".boxes"));
    }

    /// D-FINE's first layer guesses as RT-DETR's does. Each layer then adds to the logits of the
    /// edges' distributions around that guess, from its own output and that of the one before.
    void predict_edges(Index x, Index guesses, Index layer, const std::string& name) {
        const Index scores =
            modules_.class_scores(x, head_of("class_embed", layer), name + ".classes");
        Index features = x;
        if (layer == 0) {
            const Index changes =
                modules_.perceptron(x, "model.decoder.pre_bbox_head", name + ".changes");
            boxes_.push_back(refine_boxes(draft_, changes, guesses, name + ".coarse_boxes"));
            scores_.push_back(scores);
            first_guesses_ = detach(boxes_.back(), "first_guesses");
        } else {
            features = draft_.sum(detach(previous_output_, ""), x);
        }
        previous_output_ = x;
        const Index more =
            modules_.perceptron(features, head_of("bbox_embed", layer), name + ".edges");
        edge_logits_ =
            layer == 0 ? more : draft_.named(draft_.sum(more, edge_logits_), name + ".all_edges");

        const Index probabilities = edges_.probabilities(edge_logits_, name);
        boxes_.push_back(edges_.boxes(probabilities, first_guesses_, name));
        const Index quality =
            edges_.quality(probabilities, count_in(config_, "top_prob_values", 4),
                           fmt::format("model.decoder.lqe_layers.{}.reg_conf", layer), name);
        scores_.push_back(
            draft_.named(add_elementwise(draft_, "add", {scores, quality}), name + ".scores"));
    }

    /// A tensor of one value, or else the config's.
    double take_number(const std::string& key, double usual) const {
        const std::vector<float> stored = modules_.take_any("model.decoder." + key);
        return std::abs(stored.empty() ? number_in(config_, key, usual) : stored[0]);
    }

    EdgeDistributions read_edges() const {
        const double steps = take_number("reg_scale", 4);
        return {modules_, take_number("up", 0.5) * steps, steps};
    }

    const Json& config_;
    const TransformerModules modules_;
    Draft& draft_ = modules_.draft;
    const bool is_fine_ = is_d_fine(config_);
    std::vector<Index> levels_;
    const DeformableAttention attention_;
    std::vector<Index> values_;
    Range position_head_{};

    // What each stage so far predicts.
    std::vector<Index> boxes_;
    std::vector<Index> scores_;

    // Only D-FINE has these.
    const EdgeDistributions edges_ = read_edges();
    Index first_guesses_ = 0;
    Index previous_output_ = 0;
    Index edge_logits_ = 0;
};

}  // namespace

bool is_rt_detr(const Json& config) {
    const std::string type = word_in(config, "model_type", "");
    return type == "rt_detr" || type == "rt_detr_v2";
}

bool is_d_fine(const Json& config) {
    return word_in(config, "model_type", "") == "d_fine";
}

void add_rt_detr_network(const Json& config, Safetensors& tensors, Draft& draft) {
    require_settings(config, {{"normalize_before", "false"},
                              {"eval_size", "null"},
                              {"with_box_refine", "true"},
                              {"use_focal_loss", "true"},
                              {"learn_initial_query", "false"},
                              {"decoder_method", "default"},
                              {"layer_scale", "1 1.0"}});
    const std::vector<Index> stages = add_rt_detr_backbone(config, {draft, tensors});
    const Modules modules{
        .draft = draft,
        .tensors = tensors,
        .batch_norm_epsilon = static_cast<float>(number_in(config, "batch_norm_eps", 1e-5)),
        .layer_norm_epsilon = static_cast<float>(number_in(config, "layer_norm_eps", 1e-5))};
    draft.outputs = {
        RefiningDecoder(config, modules, add_hybrid_encoder(config, modules, stages)).add_layers()};
    modules.skip("model.denoising_class_embed.");  // which only the source's training uses
}

}  // namespace dusknet
