#include "network/quantized_file.h"

#include "base/fail.h"
#include "base/finite.h"
#include "base/sealed_file.h"
#include "base/text.h"
#include "layers/parts/int8_product.h"
#include "network/trained_input.h"

namespace dusknet {
namespace {

constexpr SealedFormat quantized_format{"DUSKINT8", 1};

std::string tag_of(const Layer& layer, std::string_view array) {
    return fmt::format("layer/{}/{}", layer.index, array);
}

/// Tells networks apart by more than their parameters' sizes, since a coding suits only the tensor
/// that it was measured on. It leaves out the sides of the images, which may be changed.
std::string outline_of(const Architecture& architecture) {
    std::string outline;
    for (const auto& layer : architecture.layers) {
        outline += fmt::format("[{}]", layer->type);
        for (const Input& input : layer->inputs) {
            outline += fmt::format(" {}", input.layer);
        }
        const Int8Product* product = layer->int8_product();
        outline += product != nullptr ? fmt::format(" {}\n", product->outline()) : "\n";
    }
    return outline;
}

bool is_sound(const Coding& coding) {
    return std::isnormal(coding.scale) && coding.scale > 0 && coding.zero_point >= 0 &&
           coding.zero_point <= 255;
}

}  // namespace

bool is_quantized_file(std::string_view bytes) {
    return bytes.starts_with(quantized_format.signature);
}

void refuse_quantized(const std::string& path) {
    fail(
        "{} is a quantized model, which can only be run; give the float weights that it was made "
        "from",
        path);
}

std::string encode_quantized(const Model& model) {
    const Quantization& quantization = *model.quantization;
    const Layers& layers = model.architecture().layers;
    Records records;
    Index values = 0;
    for (const auto& layer : layers) {
        const auto& quantized = quantization.weights[layer->index];
        if (quantized) {
            records.put(tag_of(*layer, "int8"), quantized->values);
            records.put(tag_of(*layer, "scales"), quantized->scales);
            records.put(tag_of(*layer, "biases"), quantized->biases);
        }
        for (const Parameter* parameter : layer->own_parameters()) {
            values += parameter->size();
            if (!quantized) {
                records.put(tag_of(*layer, parameter->name),
                            parameter->to_file_order(parameter->values));
            }
        }
    }
    std::string names;
    for (const std::string& name : quantization.names) {
        names += name + '\n';
    }
    Cfg cfg = model.cfg();
    for (const char* needless : {"data", "names", "precision"}) {
        cfg.net.remove(needless);
    }
    records.put_text("cfg", text_to_save(cfg));
    records.put("values", std::vector{values});
    records.put_text("layers", outline_of(model.architecture()));
    records.put("codings", quantization.codings);
    records.put_text("names", names);
    records.put_text("encoding", model.encoding().empty() ? "" : model.encoding().text());
    return quantized_format.seal([&](std::string& bytes) { records.append_to(bytes); });
}

QuantizedFile::QuantizedFile(std::string_view bytes, std::string path) : path_(std::move(path)) {
    const std::optional<SealedFormat::Content> content = quantized_format.unseal(bytes, path_);
    std::optional<Records> records = content ? Records::decode(content->body) : std::nullopt;
    if (!records || records->byte_count("values") != sizeof(Index)) {
        reject_as_damaged();
    }
    records_ = std::move(*records);
}

void QuantizedFile::reject_as_damaged() const {
    fail("{} is damaged or cut off; copy it again, or make it again with quantize", path_);
}

Index QuantizedFile::values() const {
    constexpr Index beyond_any_model = Index{1} << 40;
    return std::clamp<Index>(records_.get<Index>("values")->front(), 0, beyond_any_model);
}

std::string QuantizedFile::text_of(const std::string& tag) const {
    return records_.text(tag).value_or("");
}

Encoding QuantizedFile::encoding() const {
    const std::string text = text_of("encoding");
    return text.empty() ? Encoding{} : parse_encoding(text, path_);
}

template <class Value>
std::vector<Value> QuantizedFile::take(const std::string& tag, Index count, const Model& model,
                                       const std::string& what) const {
    std::optional<std::vector<Value>> values = records_.get<Value>(tag);
    if (!values || std::ssize(*values) != count) {
        fail(
            "{} was made from another network than {}: they differ in {}. Give the cfg that it "
            "was quantized with",
            path_, model.architecture().path, what);
    }
    return std::move(*values);
}

std::vector<float> QuantizedFile::take_floats(const std::string& tag, Index count,
                                              const Model& model, const Layer& layer) const {
    std::vector<float> values = take<float>(tag, count, model, describe_layer(layer));
    if (!all_finite(values.data(), count)) {
        reject_as_damaged();
    }
    return values;
}

std::shared_ptr<const QuantizedWeights> QuantizedFile::load_layer(const Model& model,
                                                                  Layer& layer) const {
    const Int8Product* product = layer.int8_product();
    if (product == nullptr || records_.byte_count(tag_of(layer, "int8")) == 0) {
        for (const Parameter* parameter : layer.own_parameters()) {
            const std::vector<float> values =
                take_floats(tag_of(layer, parameter->name), parameter->size(), model, layer);
            parameter->from_file_order(values.data(), parameter->values);
        }
        return nullptr;
    }
    const ConvolutionShape& shape = product->shape;
    const auto weights = std::make_shared<QuantizedWeights>(QuantizedWeights{
        take<std::int8_t>(tag_of(layer, "int8"), shape.weight_count(), model,
                          describe_layer(layer)),
        take_floats(tag_of(layer, "scales"), shape.output.channels, model, layer),
        take_floats(tag_of(layer, "biases"), shape.output.channels, model, layer)});
    weights->summed_steps = safe_summed_steps(shape, weights->values);
    product->restore_parameters(*weights);
    return weights;
}

void QuantizedFile::load_into(Model& model) const {
    const Architecture& network = model.architecture();
    for (const ParameterStore& store : model.stores()) {
        if (store.device != &host()) {
            fail(
                "{} is quantized, so it runs only on the CPU, and not on {}; choose the device "
                "cpu, or give the float weights",
                path_, store.device->name());
        }
    }
    const bool has_same_layers = text_of("layers") == outline_of(network);
    Quantization quantization{
        take<Coding>("codings", has_same_layers ? std::ssize(network.layers) + 1 : -1, model,
                     "their layers"),
        {}};
    if (!std::ranges::all_of(quantization.codings, is_sound)) {
        reject_as_damaged();
    }
    model.begin_change();
    for (const auto& layer : network.layers) {
        quantization.weights.push_back(load_layer(model, *layer));
    }
    const std::string names = text_of("names");
    for (const std::string_view name : split(names, '\n')) {
        if (!name.empty()) {
            quantization.names.emplace_back(name);
        }
    }
    model.quantization = std::move(quantization);
}

}  // namespace dusknet
