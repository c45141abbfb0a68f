#include "network/weights.h"

#include <bit>
#include <cstring>
#include <span>

#include "base/fail.h"
#include "base/files.h"
#include "base/finite.h"
#include "base/output_files.h"
#include "base/random.h"
#include "base/spelling.h"
#include "compute/cpu/threads.h"
#include "compute/formulas/normal.h"
#include "compute/ops/normalization.h"
#include "network/gate_order.h"
#include "network/quantized_file.h"

namespace dusknet {
namespace {

static_assert(std::endian::native == std::endian::little, "weights files are little-endian");

/// major, minor and revision, then the count of samples seen in 32 or 64 bits.
struct WeightsHeader {
    Index size;
    bool is_oldest;  // from before December 2015, when the first three fields were floats
};

constexpr Index short_header_size = 16;
constexpr Index long_header_size = 20;

template <class Value>
Value value_at(std::string_view bytes, Index offset) {
    Value value;
    std::memcpy(&value, bytes.data() + offset, sizeof value);
    return value;
}

WeightsHeader read_header(std::string_view bytes, const std::string& path) {
    if (is_quantized_file(bytes)) {
        refuse_quantized(path);
    }
    if (std::ssize(bytes) >= short_header_size && !looks_like_text(bytes)) {
        const auto major = value_at<std::uint32_t>(bytes, 0);
        const auto minor = value_at<std::uint32_t>(bytes, 4);
        if (major < 1000 && minor < 1000) {
            return {10 * major + minor >= 2 ? long_header_size : short_header_size, false};
        }
        const auto is_rate = [&](Index offset) {
            return value_at<float>(bytes, offset) >= 0 && value_at<float>(bytes, offset) <= 10;
        };
        if (is_rate(0) && is_rate(4) && is_rate(8) && describe_content(bytes) == "binary data") {
            return {short_header_size, true};
        }
    }
    fail("{} seems to be {}, not a Darknet weights file", path, describe_content(bytes));
}

/// Where each layer's values end in a file.
std::vector<Index> layer_ends(const Layers& layers, Index header_size) {
    std::vector<Index> ends;
    Index end = header_size;
    for (const auto& layer : layers) {
        for (const Parameter* parameter : layer->own_parameters()) {
            end += bytes_of(parameter->size());
        }
        ends.push_back(end);
    }
    return ends;
}

/// A weights file that has been read and measured against a network.
struct WeightsFile {
    Model& model;
    const Layers& layers;
    const FileOrBytes& weights;
    const std::string& path;
    std::string_view bytes;
    WeightsHeader header;
    std::vector<Index> ends;

    WeightsFile(Model& model, const FileOrBytes& weights)
        : model(model),
          layers(model.architecture().layers),
          weights(weights),
          path(weights.name),
          bytes(weights.read()),
          header(read_header(bytes, path)),
          ends(layer_ends(layers, header.size)) {}

    Index size() const {
        return std::ssize(bytes);
    }

    /// The header must be whole.
    Index samples_seen() const {
        constexpr Index offset = sizeof(WeightsVersion);
        return header.size == long_header_size ? value_at<Index>(bytes, offset)
                                               : value_at<std::uint32_t>(bytes, offset);
    }

    /// How many layers, from the first, it has all the values for.
    Index whole_layers() const {
        return std::upper_bound(ends.begin(), ends.end(), size()) - ends.begin();
    }

    bool ends_at_a_layer() const {
        return std::binary_search(ends.begin(), ends.end(), size());
    }

    [[noreturn]] void reject_size(std::string_view advice) const {
        const std::string problem =
            size() < ends.back()
                ? "it runs out in " + describe_layer(*layers[whole_layers()])
                : fmt::format("{} are left after the last layer", size() - ends.back());
        fail("{} has {} bytes, but {} needs {}: {}. {}", path, size(), model.architecture().path,
             ends.back(), problem, advice);
    }

    void load(Index layer_count) const {
        model.begin_change();
        Index offset = header.size;
        const auto version = value_at<WeightsVersion>(bytes, 0);
        for (Index i = 0; i < layer_count; ++i) {
            require_known_gate_order(model, *layers[i], version, weights);
            for (const Parameter* parameter : parameters_in_file(*layers[i], version)) {
                load(*layers[i], *parameter, offset);
                offset += bytes_of(parameter->size());
            }
        }
    }

    void load(const Layer& layer, const Parameter& parameter, Index offset) const {
        auto axes = parameter.file_axes;
        if (header.is_oldest && parameter.transposed_in_oldest_files) {
            std::rotate(axes.begin(), axes.begin() + 1, axes.end());
        }
        load_parameter(layer, parameter, axes, bytes.data() + offset, path);
    }
};

/// The layers to take from a file that is not for the whole network, but for a classifier: one with
/// the same layers up to `last`, and then a [connected] layer on their channels.
Index count_pretrained_layers(const WeightsFile& file, Index last) {
    const Index rest = file.size() - file.ends[last];
    if (rest < 0 || rest % bytes_of(file.layers[last]->shape.channels + 1) != 0) {
        fail(
            "{} has {} bytes, so it is neither for all of {}, nor for a classifier that has its "
            "layers up to pretrained={}. The cfg's first lines may say which one it needs",
            file.path, file.size(), file.model.architecture().path, file.layers[last]->name);
    }
    return last + 1;
}

/// A weights file does not describe its layers, so when it has another size than the cfg needs,
/// only that size can tell what has changed. Returns how many of the `wanted` layers are safe to
/// load.
Index keep_unchanged_layers(const WeightsFile& file, Index wanted, const Warn& warn) {
    const std::string& cfg = file.model.architecture().path;
    Index kept = wanted;
    Index bytes_for_each_output = 0;
    for (const Index layer : file.model.architecture().output_layers()) {
        kept = std::min(kept, layer);
        const Index begin = layer > 0 ? file.ends[layer - 1] : file.header.size;
        bytes_for_each_output += (file.ends[layer] - begin) / file.layers[layer]->shape.channels;
    }
    if (kept < wanted) {
        warn(
            fmt::format("{} has another size than {} needs, so {} may have had other outputs "
                        "there; it is not taken, nor are the layers after it",
                        file.path, cfg, describe_layer(*file.layers[kept])));
    }
    const Index surplus = file.size() - file.ends.back();
    if (kept > 0 && (bytes_for_each_output == 0 || surplus % bytes_for_each_output != 0)) {
        warn(fmt::format(
            "{} differs from {} by more than the number of outputs; layers 0 to {} must "
            "be the same in both, and that cannot be checked",
            file.path, cfg, kept - 1));
    }
    return kept;
}

void initialize(const Parameter& parameter, Random random) {
    const Initializer& start = parameter.initializer;
    float* values = parameter.values.on(host()).modify();
    if (start.kind == Initializer::Kind::identity) {
        const Parameter::Diagonal& diagonal = parameter.diagonal;
        const Index row_size = parameter.size() / parameter.file_axes[0].length;
        for_each_value(parameter.file_axes, [&](Index in_file, Index in_memory) {
            const Index column =
                diagonal.first + in_file / row_size % diagonal.period * diagonal.stride;
            values[in_memory] = in_file % row_size == column ? start.size : 0;
        });
        return;
    }
    cpu::parallel_rows(parameter.size(), 1, [&](Range mine) {
        for (Index i = mine.begin; i < mine.end; ++i) {
            // Whitening needs the data, so it comes later.
            if (start.kind == Initializer::Kind::normal ||
                start.kind == Initializer::Kind::whitening) {
                values[i] = start.size * normal_at(random, i);
            } else if (start.kind == Initializer::Kind::uniform) {
                values[i] = start.size * (2 * random.uniform(i) - 1);
            } else {
                values[i] = start.size;
            }
        }
    });
}

}  // namespace

void initialize_weights(Model& model, std::uint64_t seed) {
    model.begin_change();
    const Layers& layers = model.architecture().layers;
    const Random of_run = random_for(seed, RandomUse::initial_weights);
    for (Index i = 0; i < std::ssize(layers); ++i) {
        Index stream = 0;
        for (const Parameter* parameter : layers[i]->own_parameters()) {
            initialize(*parameter, of_run.stream(i).stream(stream++));
        }
    }
}

void load_weights(Model& model, const FileOrBytes& weights) {
    const WeightsFile file(model, weights);
    if (file.size() != file.ends.back()) {
        const std::string cfg = weights.run() ? weights.run()->saved_cfg() : "";
        const bool has_other_cfg = !cfg.empty() && !is_same_file(cfg, model.architecture().path);
        file.reject_size(
            has_other_cfg ? fmt::format("It was trained with {}, so give that.", cfg)
                          : "Check that the file is whole, and that it was trained with this cfg.");
    }
    file.load(std::ssize(file.layers));
    constexpr Index beyond_any_run = Index{1} << 60;  // and with room to count on
    model.seen = std::clamp<Index>(file.samples_seen(), 0, beyond_any_run);
}

Index count_values(const Architecture& network) {
    return layer_ends(network.layers, 0).back() / bytes_of(1);
}

void load_parameter(const Layer& layer, const Parameter& parameter,
                    const std::array<Parameter::Axis, 3>& axes, const char* stored,
                    const std::string& path) {
    float* values = parameter.values.on(host()).modify();
    copy_from_file_order(axes, stored, values);
    if (!all_finite(values, parameter.size())) {
        fail(
            "{} holds NaN or infinity in the {} of {}; the file is damaged, or its training "
            "diverged",
            path, parameter.name, describe_layer(layer));
    }
    const auto has_no_root = [](float variance) {
        return variance + variance_epsilon < 0;
    };
    if (parameter.role == Parameter::Role::variance &&
        std::any_of(values, values + parameter.size(), has_no_root)) {
        fail(
            "{} gives {} a negative variance, so it was trained with other layers; they must "
            "be the same up to there, and so must the input's channels",
            path, describe_layer(layer));
    }
}

void store_parameter(const Layer& layer, const Parameter& parameter, char* stored,
                     const std::string& path) {
    const float* values = parameter.values.on(host()).read();
    if (!all_finite(values, parameter.size())) {
        fail(
            "the {} of {} have become NaN or infinite, so {} was not written; try a lower "
            "learning_rate, or a lower muon if that is set",
            parameter.name, describe_layer(layer), path);
    }
    copy_to_file_order(parameter.file_axes, values, stored);
}

Index count_values_in(const FileOrBytes& weights) {
    const std::string_view bytes = weights.read();
    return (std::ssize(bytes) - read_header(bytes, weights.name).size) / bytes_of(1);
}

Index load_first_layers(Model& model, const FileOrBytes& weights, std::optional<Index> keep_layers,
                        const Warn& warn) {
    const WeightsFile file(model, weights);
    const Index count = std::ssize(file.layers);
    Index kept = file.whole_layers();
    if (keep_layers) {
        if (*keep_layers > count || *keep_layers < -count) {
            fail("{}: {} has {} layers, so it can be from -{} to {}",
                 spell_option("keep_layers", std::to_string(*keep_layers)),
                 model.architecture().path, count, count, count);
        }
        kept = *keep_layers < 0 ? count + *keep_layers : *keep_layers;
        if (kept > file.whole_layers()) {
            file.reject_size(fmt::format("{} can be at most {}.", spell_option("keep_layers"),
                                         file.whole_layers()));
        }
        if (!file.ends_at_a_layer()) {
            kept = keep_unchanged_layers(file, kept, warn);
        }
    } else if (const auto last = model.architecture().last_pretrained;
               last && !file.ends_at_a_layer()) {
        kept = count_pretrained_layers(file, *last);
    } else if (!file.ends_at_a_layer()) {
        file.reject_size(fmt::format(
            "If it was trained for other classes, add {}. To take only its first N layers, add {}.",
            spell_flag("fit"), spell_option("keep_layers", "N")));
    }
    file.load(kept);
    return kept;
}

bool may_be_backbone(Model& model, const FileOrBytes& weights) {
    const WeightsFile file(model, weights);
    return file.size() != file.ends.back() && file.size() > file.header.size &&
           (file.ends_at_a_layer() || model.architecture().last_pretrained);
}

std::string encode_first_layers(const Model& model, const std::string& path, Index layer_count) {
    model.require_float("saved as weights");
    const Layers& layers = model.architecture().layers;
    std::string bytes(layer_ends(layers, long_header_size)[layer_count - 1], '\0');
    const WeightsVersion version = version_to_save(model);
    std::memcpy(bytes.data(), version.data(), sizeof version);
    std::memcpy(bytes.data() + sizeof version, &model.seen, sizeof model.seen);
    char* stored = bytes.data() + long_header_size;
    for (const auto& layer : std::span(layers).first(layer_count)) {
        for (const Parameter* parameter : parameters_in_file(*layer, version)) {
            store_parameter(*layer, *parameter, stored, path);
            stored += bytes_of(parameter->size());
        }
    }
    return bytes;
}

std::string encode_weights(const Model& model, const std::string& path) {
    return encode_first_layers(model, path, std::ssize(model.architecture().layers));
}

Index weights_file_size(const Model& model) {
    return layer_ends(model.architecture().layers, long_header_size).back();
}

void save_weights(const Model& model, const std::string& path) {
    write_file(path, encode_weights(model, path));
}

}  // namespace dusknet
