#include "layers/registry.h"

#include "base/text.h"
#include "layers/parts/learning_keys.h"

namespace dusknet {

// One line for each kind of layer: its section's name, and Darknet's short name for it.
// The layer's own file defines make_NAME.
#define DUSKNET_LAYERS(LAYER)         \
    LAYER(convolutional, "conv")      \
    LAYER(deconvolutional, "deconv")  \
    LAYER(connected, "conn")          \
    LAYER(embedding, nullptr)         \
    LAYER(position, nullptr)          \
    LAYER(attention, nullptr)         \
    LAYER(token, nullptr)             \
    LAYER(layernorm, nullptr)         \
    LAYER(rnn, nullptr)               \
    LAYER(gru, nullptr)               \
    LAYER(lstm, nullptr)              \
    LAYER(maxpool, "max")             \
    LAYER(global_maxpool, nullptr)    \
    LAYER(avgpool, "avg")             \
    LAYER(local_avgpool, "local_avg") \
    LAYER(batchnorm, nullptr)         \
    LAYER(activation, nullptr)        \
    LAYER(shortcut, nullptr)          \
    LAYER(scale_channels, nullptr)    \
    LAYER(sam, nullptr)               \
    LAYER(route, nullptr)             \
    LAYER(upsample, nullptr)          \
    LAYER(reorg, nullptr)             \
    LAYER(reorg3d, nullptr)           \
    LAYER(channel_shuffle, nullptr)   \
    LAYER(crop, nullptr)              \
    LAYER(dropout, nullptr)           \
    LAYER(reshape, nullptr)           \
    LAYER(transpose, nullptr)         \
    LAYER(slice, nullptr)             \
    LAYER(concat, nullptr)            \
    LAYER(constant, nullptr)          \
    LAYER(coordinates, nullptr)       \
    LAYER(elementwise, nullptr)       \
    LAYER(reduce, nullptr)            \
    LAYER(matmul, nullptr)            \
    LAYER(topk, nullptr)              \
    LAYER(gather, nullptr)            \
    LAYER(grid_sample, nullptr)       \
    LAYER(resize, nullptr)            \
    LAYER(output, nullptr)            \
    LAYER(softmax, "soft")            \
    LAYER(cost, nullptr)              \
    LAYER(multilabel, nullptr)        \
    LAYER(segment, nullptr)           \
    LAYER(detect, nullptr)            \
    LAYER(detr, nullptr)              \
    LAYER(yolo, nullptr)              \
    LAYER(region, nullptr)

#define DUSKNET_DECLARE(name, alias) std::unique_ptr<Layer> make_##name(const LayerSetup& setup);
DUSKNET_LAYERS(DUSKNET_DECLARE)

namespace {

struct LayerKind {
    std::string_view name;
    const char* alias;
    std::unique_ptr<Layer> (*make)(const LayerSetup&);
};

#define DUSKNET_KIND(name, alias) LayerKind{#name, alias, make_##name},
constexpr std::array kinds{DUSKNET_LAYERS(DUSKNET_KIND)};

/// Darknet's other sections, which are refused by name rather than as misspellings.
constexpr std::array unsupported{"contrastive", "conv_lstm",     "crnn",    "detection",
                                 "empty",       "gaussian_yolo", "history", "implicit",
                                 "iseg",        "l2norm",        "local",   "logistic",
                                 "lrn",         "normalization", "silence"};

const LayerKind& find_kind(const Section& section) {
    const std::string& type = section.type();
    std::vector<std::string_view> names;
    for (const LayerKind& kind : kinds) {
        if (type == kind.name || (kind.alias != nullptr && type == kind.alias)) {
            return kind;
        }
        names.push_back(kind.name);
    }
    if (std::find(unsupported.begin(), unsupported.end(), type) != unsupported.end()) {
        section.reject("this Darknet layer is not supported. " + suggest_choices("", names));
    }
    section.reject("unknown kind of layer. " + suggest_choices(type, names));
}

/// A layer that keeps its input's pixels keeps the axes that those lie along.
Dims infer_dims(const Layer& layer) {
    Dims dims = with_rank(layer.inputs[0].dims, 1);
    dims.back() = layer.shape.channels;
    return shape_from(dims) == layer.shape ? dims : dims_from(layer.shape);
}

}  // namespace

std::unique_ptr<Layer> make_layer(const LayerSetup& setup) {
    const LayerKind& kind = find_kind(setup.options);
    std::unique_ptr<Layer> layer = kind.make(setup);
    if (!layer->is_general) {
        layer->dims = infer_dims(*layer);
    }
    layer->type = kind.name;
    layer->index = std::ssize(setup.earlier);
    layer->name = setup.options.word("name", "");
    for (Parameter* parameter : layer->parameters()) {
        parameter->layer = layer->index;
    }
    // Darknet takes these in any section.
    setup.options.refuse({"dontload", "dontloadscales", "dontsave", "numload"});
    setup.options.refuse_in_training(
        {"onlyforward", "burnin_update", "train_only_bn", "smooth", "dynamic_minibatch"});
    read_learning_keys(setup, *layer);
    return layer;
}

}  // namespace dusknet
