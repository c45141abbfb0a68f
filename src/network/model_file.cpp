#include "network/model_file.h"

#include <cstring>

#include <fmt/ranges.h>

#include "base/checksum.h"
#include "base/fail.h"
#include "base/files.h"
#include "base/finite.h"
#include "base/json.h"
#include "base/lists.h"
#include "base/output_files.h"
#include "base/text.h"
#include "base/usage_error.h"
#include "compute/cpu/threads.h"
#include "layers/parts/int8_product.h"
#include "layers/parts/window.h"
#include "network/quantized_file.h"
#include "network/trained_input.h"
#include "network/weights.h"

namespace dusknet {
namespace {

constexpr Index newest_model_version = 1;
constexpr Index beyond_any_model = Index{1} << 60;

/// It covers what the file means and not how that is laid out, so another program may save it anew.
std::string checksum_of(const Safetensors& file) {
    std::uint32_t sum = 0;
    for (const auto& [key, value] : file.metadata) {
        sum = key == "checksum" ? sum : checksum(value, checksum(key, sum));
    }
    const auto contents = transformed(
        file.tensors, [](const auto& entry) -> std::string_view { return entry.second.bytes; });
    std::vector<std::uint32_t> sums(contents.size());
    cpu::run_tasks(
        std::ssize(sums),
        cpu::workers_for(sum_of(contents, [](auto bytes) { return std::ssize(bytes); }), 1 << 20),
        [&](const cpu::Task& task) { sums[task.index] = checksum(contents[task.index]); });
    for (size_t i = 0; const auto& [name, tensor] : file.tensors) {
        const std::string heading =
            fmt::format("{} {} {}", name, tensor.type, fmt::join(tensor.lengths, ","));
        sum = joined_checksum(checksum(heading, sum), sums[i++], std::ssize(tensor.bytes));
    }
    return fmt::format("{:08x}", sum);
}

[[noreturn]] void reject_damaged_model(const std::string& path) {
    fail("{} is damaged or cut off; copy it again", path);
}

template <class Value>
std::vector<Value> from_bytes(const char* bytes, Index count) {
    std::vector<Value> values(count);
    std::memcpy(values.data(), bytes, count * sizeof(Value));
    return values;
}

const Parameter& weights_of_product(Layer& layer) {
    const std::vector<Parameter*> all = layer.parameters();
    return **std::ranges::find(all, Parameter::Role::weights, &Parameter::role);
}

/// Integer weights are [filter][y][x][channel] in memory, and [filter][channel][y][x] in the file.
std::array<Parameter::Axis, 3> int8_axes(const Parameter& weights) {
    const auto [filters, channels, pixels] = weights.file_axes;
    return {{{filters.length, channels.length * pixels.length},
             {channels.length, 1},
             {pixels.length, channels.length}}};
}

void put_quantized_layer(const Model& model, Layer& layer, Safetensors& file) {
    const QuantizedWeights& quantized = *model.quantization->weights[layer.index];
    const Parameter& weights = weights_of_product(layer);
    std::string ordered(weights.size(), '\0');
    for_each_value(int8_axes(weights), [&](Index in_file, Index in_memory) {
        ordered[in_file] = static_cast<char>(quantized.values[in_memory]);
    });
    const std::vector<Index> filters{std::ssize(quantized.scales)};
    file.put(tensor_name(layer.index, "weights"), "I8", tensor_lengths(model, weights), ordered);
    file.put(tensor_name(layer.index, "weight_scales"), "F32", filters, as_bytes(quantized.scales));
    file.put(tensor_name(layer.index, "biases"), "F32", filters, as_bytes(quantized.biases));
}

void put_tensors(const Model& model, const std::string& path, Safetensors& file) {
    const std::optional<Quantization>& quantization = model.quantization;
    for (const auto& layer : model.architecture().layers) {
        if (quantization && quantization->weights[layer->index]) {
            put_quantized_layer(model, *layer, file);
            continue;
        }
        for (const Parameter* parameter : layer->own_parameters()) {
            std::string bytes(bytes_of(parameter->size()), '\0');
            store_parameter(*layer, *parameter, bytes.data(), path);
            file.put(tensor_name(layer->index, parameter->name), "F32",
                     tensor_lengths(model, *parameter), std::move(bytes));
        }
    }
    if (quantization) {
        put_codings(quantization->codings, file);
    }
}

}  // namespace

bool is_named_as_model_file(const std::string& path) {
    return has_extension(path, {".safetensors"});
}

bool asks_for_model_file(const std::string& path) {
    const std::string ending = lower_case(extension_of(path));
    if (ending == ".onnx") {
        throw UsageError(
            fmt::format("{}: only export writes ONNX; a whole model ends with .safetensors", path));
    }
    if (!is_named_as_model_file(path) && nearest_name(ending, {".safetensors"})) {
        throw UsageError(
            fmt::format("the ending of {} names no format. Did you mean .safetensors?", path));
    }
    return is_named_as_model_file(path);
}

std::string tensor_name(Index layer, std::string_view array) {
    std::string name = fmt::format("{}.{}", layer, array);
    std::ranges::replace(name, ' ', '_');
    return name;
}

/// The order of a weights file is PyTorch's, so only the dimensions are left to tell.
std::vector<Index> tensor_lengths(const Model& model, const Parameter& parameter) {
    const auto [outer, middle, inner] = parameter.file_axes;
    const bool is_vector = outer.stride == 0;
    if (is_vector) {
        return {parameter.size()};
    }
    if (model.architecture().layers[parameter.layer]->type != "convolutional") {
        return {outer.length, middle.length * inner.length};
    }
    Section options = model.cfg().layers[parameter.layer];
    const Window window = read_window(options, 1).window;
    return {outer.length, middle.length, window.y.size, window.x.size};
}

Cfg portable_cfg(const Model& model) {
    Cfg cfg = model.cfg();
    for (const char* key : {"data", "names", "fit", "learn_classes"}) {
        cfg.net.remove(key);
    }
    for (Section& layer : cfg.layers) {
        layer.remove("device");
    }
    return cfg;
}

static Safetensors describe_model(const Model& model, const std::string& path) {
    Safetensors file;
    put_tensors(model, path, file);
    Json names = Json::array();
    const Index classes = model.architecture().classes();
    for (Index i = 0; i < classes && std::ssize(model.names.names) >= classes; ++i) {
        names.push_back(model.names.of(i));
    }
    file.metadata = {{"dusknet", std::to_string(newest_model_version)},
                     {"cfg", valid_utf8(text_to_save(portable_cfg(model)))},
                     {"names", names.text()},
                     {"seen", std::to_string(model.seen)},
                     {"encoding", model.encoding().empty() ? "" : model.encoding().text()},
                     {"source", valid_utf8(model.provenance.source)},
                     {"licence", valid_utf8(model.provenance.licence)}};
    std::erase_if(file.metadata, [](const auto& entry) { return entry.second.empty(); });
    file.metadata.emplace("checksum", checksum_of(file));
    return file;
}

std::string encode_model(const Model& model, const std::string& path) {
    return describe_model(model, path).encode("dusknet");
}

void save_model(const Model& model, const std::string& path) {
    write_file(path, describe_model(model, path).pieces("dusknet"));
}

bool ModelFile::is_start(std::string_view bytes) {
    return is_quantized_file(bytes) || Safetensors::is_start(bytes);
}

ModelFile::ModelFile(std::string_view bytes, std::string path)
    : path_(std::move(path)), size_(std::ssize(bytes)), is_int8_format_(is_quantized_file(bytes)) {
    if (is_int8_format_) {
        file_ = decode_quantized(bytes, path_);
        return;
    }
    try {
        file_ = Safetensors(bytes);
    } catch (const Error& error) {
        fail("cannot read the model in {}: {}", path_, error.what());
    }
    check_version_and_sum();
}

void ModelFile::check_version_and_sum() const {
    if (!file_.metadata.contains("dusknet")) {
        fail(
            "{} is a safetensors file, but not a model of Dusknet's. For one from the hub, give "
            "the folder that holds it and its config.json",
            path_);
    }
    const Index version = parse_integer(text_of("dusknet")).value_or(0);
    if (version > newest_model_version) {
        fail("{} has format {}, but this Dusknet reads formats up to {}; use a newer one", path_,
             version, newest_model_version);
    }
    if (version < 1 ||
        (file_.metadata.contains("checksum") && text_of("checksum") != checksum_of(file_))) {
        reject_damaged_model(path_);
    }
}

std::string ModelFile::text_of(const std::string& key) const {
    const auto found = file_.metadata.find(key);
    return found == file_.metadata.end() ? "" : found->second;
}

/// Whatever a file from elsewhere says, opening it reads no other file.
Cfg ModelFile::cfg() const {
    Cfg cfg = parse_cfg(split_lines(cfg_text(), path_, "cfg"), path_);
    cfg.net.remove("data");
    cfg.net.remove("names");
    return cfg;
}

ClassNames ModelFile::names() const {
    ClassNames names{path_, {}};
    try {
        names.names = transformed(Json::parse(text_of("names")).items(), &Json::as_string);
    } catch (const Error& error) {
        fail("cannot read the names in {}: {}", path_, error.what());
    }
    // The names for an .int8 file that has none may be beside it.
    return is_int8_format_ && names.names.empty() ? ClassNames{} : names;
}

Encoding ModelFile::encoding() const {
    const std::string text = text_of("encoding");
    return text.empty() ? Encoding{} : parse_encoding(text, path_);
}

Provenance ModelFile::provenance() const {
    return {text_of("source"), text_of("licence")};
}

Index ModelFile::values() const {
    return is_int8_format_ ? *parse_integer(text_of("values"))
                           : count_values(Architecture(cfg(), DevicePlacement::all_on_cpu()));
}

const char* ModelFile::find(const std::string& name, std::string_view type,
                            const std::vector<Index>& lengths, const Model& model,
                            const std::string& what) const {
    const auto found = file_.tensors.find(name);
    const Index size = count_elements(lengths) * (type == "I8" ? 1 : 4);
    if (found == file_.tensors.end() || std::ssize(found->second.bytes) != size ||
        found->second.type != type || (found->second.lengths != lengths && !is_int8_format_)) {
        if (model.architecture().path == path_) {
            fail("{} has no tensor {} of {} in {}, which its cfg needs for {}", path_, name,
                 describe_lengths(lengths), type, what);
        }
        reject_other_network(model, what);
    }
    return found->second.bytes.data();
}

void ModelFile::reject_other_network(const Model& model, const std::string& what) const {
    fail("{} was made from another network than {}: they differ in {}. {}", path_,
         model.architecture().path, what,
         is_int8_format_ ? "Give the cfg that it was quantized with"
                         : "It holds its own cfg, so give it alone");
}

Quantization ModelFile::load_codings(const Model& model) const {
    for (const ParameterStore& store : model.stores()) {
        if (store.device != &host()) {
            fail(
                "{} is quantized, so it runs only on the CPU, and not on {}; choose the device "
                "cpu, or give the float weights",
                path_, store.device->name());
        }
    }
    const std::string own = is_int8_format_
                                ? text_of("layers")
                                : outline_of(Architecture(cfg(), DevicePlacement::all_on_cpu()));
    if (own != outline_of(model.architecture())) {
        reject_other_network(model, "their layers");
    }
    const Index count = std::ssize(model.architecture().layers) + 1;
    const auto pairs =
        from_bytes<float>(find("codings", "F32", {count, 2}, model, "their layers"), 2 * count);
    Quantization quantization;
    for (Index i = 0; i < count; ++i) {
        const float scale = pairs[2 * i];
        const float zero_point = pairs[2 * i + 1];
        if (!(std::isnormal(scale) && scale > 0 && zero_point >= 0 && zero_point <= 255)) {
            reject_damaged_model(path_);
        }
        quantization.codings.push_back({scale, static_cast<std::int32_t>(zero_point)});
    }
    return quantization;
}

/// Returns null unless the layer is quantized.
std::shared_ptr<const QuantizedWeights> ModelFile::load_layer(const Model& model,
                                                              Layer& layer) const {
    const auto tensor = [&](std::string_view array, std::string_view type,
                            const std::vector<Index>& lengths) {
        return find(tensor_name(layer.index, array), type, lengths, model, describe_layer(layer));
    };
    const Int8Product* product = layer.int8_product;
    if (product == nullptr || !is_quantized() ||
        !file_.has(tensor_name(layer.index, "weight_scales"))) {
        for (const Parameter* parameter : layer.own_parameters()) {
            load_parameter(layer, *parameter, parameter->file_axes,
                           tensor(parameter->name, "F32", tensor_lengths(model, *parameter)),
                           path_);
        }
        return nullptr;
    }
    const Parameter& weights = weights_of_product(layer);
    const Index filters = product->shape.output.channels;
    const char* stored = tensor("weights", "I8", tensor_lengths(model, weights));
    const auto quantized = std::make_shared<QuantizedWeights>(
        QuantizedWeights{from_bytes<std::int8_t>(stored, weights.size()),
                         from_bytes<float>(tensor("weight_scales", "F32", {filters}), filters),
                         from_bytes<float>(tensor("biases", "F32", {filters}), filters)});
    if (!all_finite(quantized->scales.data(), filters) ||
        !all_finite(quantized->biases.data(), filters)) {
        reject_damaged_model(path_);
    }
    if (!is_int8_format_) {
        for_each_value(int8_axes(weights), [&](Index in_file, Index in_memory) {
            quantized->values[in_memory] = static_cast<std::int8_t>(stored[in_file]);
        });
    }
    quantized->summed_steps = safe_summed_steps(product->shape, quantized->values);
    product->restore_parameters(*quantized);
    return quantized;
}

void ModelFile::load_into(Model& model, const std::function<void()>& let_go) const {
    const Architecture& network = model.architecture();
    // A small file must not make us allocate much. Even in int8, four values take over a byte.
    if (count_values(network) > 4 * size_) {
        reject_other_network(model, "their sizes");
    }
    Quantization quantization = is_quantized() ? load_codings(model) : Quantization{};
    let_go();
    model.begin_change();
    for (const auto& layer : network.layers) {
        quantization.weights.push_back(load_layer(model, *layer));
        let_go();
    }
    if (is_quantized()) {
        model.quantization = std::move(quantization);
        model.keep_to_float32();
    } else if (file_.tensors.size() != list_parameters(network.layers).size()) {
        reject_other_network(model, "their layers");
    }
    model.names = names();
    if (std::ssize(model.names.names) < network.classes()) {
        model.names.names.clear();
    }
    model.provenance = provenance();
    model.seen = std::clamp<Index>(parse_integer(text_of("seen")).value_or(0), 0, beyond_any_model);
}

}  // namespace dusknet
