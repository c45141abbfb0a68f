#include "network/quantized_file.h"

#include <utility>

#include "base/fail.h"
#include "base/json.h"
#include "base/records.h"
#include "base/sealed_file.h"
#include "base/text.h"
#include "layers/parts/int8_product.h"
#include "network/model_file.h"
#include "network/trained_input.h"
#include "network/weights.h"

namespace dusknet {
namespace {

constexpr SealedFormat quantized_format{"DUSKINT8", 1};

std::string tag_of(const Layer& layer, std::string_view array) {
    return fmt::format("layer/{}/{}", layer.index, array);
}

}  // namespace

std::string outline_of(const Architecture& architecture) {
    std::string outline;
    for (const auto& layer : architecture.layers) {
        outline += fmt::format("[{}]", layer->type);
        for (const Input& input : layer->inputs) {
            outline += fmt::format(" {}", input.layer);
        }
        const Int8Product* product = layer->int8_product;
        outline += product != nullptr ? fmt::format(" {}\n", product->outline()) : "\n";
    }
    return outline;
}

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
    for (const auto& layer : layers) {
        const auto& quantized = quantization.weights[layer->index];
        if (quantized) {
            records.put(tag_of(*layer, "int8"), quantized->values);
            records.put(tag_of(*layer, "scales"), quantized->scales);
            records.put(tag_of(*layer, "biases"), quantized->biases);
            continue;
        }
        for (const Parameter* parameter : layer->own_parameters()) {
            records.put(tag_of(*layer, parameter->name),
                        parameter->to_file_order(parameter->values));
        }
    }
    std::string names;
    for (const std::string& name : model.names.names) {
        names += name + '\n';
    }
    Cfg cfg = model.cfg();
    Section all = std::exchange(cfg.net, Section("net", cfg.path));  // only the input is of use
    for (const auto& [key, kind] : input_keys) {
        if (all.has(key)) {
            cfg.net.set(std::string(key), all.word(key, ""),
                        std::string(all.is_overridden(key) ? Section::command_line : cfg.path));
        }
    }
    records.put_text("cfg", text_to_save(cfg));
    records.put("values", std::vector{count_values(model.architecture())});
    records.put_text("layers", outline_of(model.architecture()));
    records.put("codings", quantization.codings);
    records.put_text("names", names);
    records.put_text("encoding", model.encoding().empty() ? "" : model.encoding().text());
    return quantized_format.seal([&](std::string& bytes) { records.append_to(bytes); });
}

void put_codings(const std::vector<Coding>& codings, Safetensors& file) {
    std::vector<float> pairs;
    for (const Coding& coding : codings) {
        pairs.insert(pairs.end(), {coding.scale, static_cast<float>(coding.zero_point)});
    }
    file.put("codings", "F32", {std::ssize(codings), 2}, as_bytes(pairs));
}

Safetensors decode_quantized(std::string_view bytes, const std::string& path) {
    const std::optional<SealedFormat::Content> content = quantized_format.unseal(bytes, path);
    const std::optional<Records> records = content ? Records::decode(content->body) : std::nullopt;
    if (!records || records->byte_count("values") != sizeof(Index)) {
        fail("{} is damaged or cut off; copy it again, or make it again with quantize", path);
    }
    Safetensors file;
    put_codings(records->get<Coding>("codings").value_or(std::vector<Coding>{}), file);
    for (const std::string& tag : records->tags()) {
        const std::vector<std::string_view> parts = split(tag, '/');
        if (parts.size() != 3) {
            file.metadata[tag] = *records->text(tag);
            continue;
        }
        const bool is_int8 = parts[2] == "int8";
        const bool scales_int8 =
            parts[2] == "scales" && records->byte_count(fmt::format("layer/{}/int8", parts[1])) > 0;
        const std::string_view array = scales_int8 ? "weight_scales" : parts[2];
        file.put(tensor_name(parse_integer(parts[1]).value_or(-1), is_int8 ? "weights" : array),
                 is_int8 ? "I8" : "F32", {}, *records->text(tag));
    }
    Json names = Json::array();
    for (const std::string_view name : split(file.metadata["names"], '\n')) {
        if (!name.empty()) {
            names.push_back(name);
        }
    }
    file.metadata["names"] = names.text();
    file.metadata["values"] = std::to_string(
        std::clamp<Index>(records->get<Index>("values")->front(), 0, Index{1} << 40));
    return file;
}

}  // namespace dusknet
