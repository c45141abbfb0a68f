#include "convert/hub/config_fields.h"

#include "base/fail.h"
#include "base/text.h"

namespace dusknet {
namespace {

bool is_given(const Json& config, std::string_view key) {
    return config.has(key) && config.field(key).text() != "null";
}

}  // namespace

Json parse_config(std::string_view text, std::string_view name) {
    constexpr size_t longest = 16 << 20;
    if (text.size() > longest) {
        fail("{} is larger than {} MB, which is the limit", name, longest >> 20);
    }
    try {
        return Json::parse(text);
    } catch (const Error& error) {
        fail("{}: {}", name, error.what());
    }
}

std::string word_in(const Json& config, std::string_view key, const std::string& fallback) {
    const std::string word = config.has(key) ? config.field(key).as_word() : "";
    return word.empty() ? fallback : word;
}

Activation activation_in(const Json& config, std::string_view key, const std::string& fallback) {
    const std::string name = word_in(config, key, fallback);
    using enum Activation;
    for (const auto& [known, activation] : {Named<Activation>{"relu", relu},
                                            {"relu6", relu6},
                                            {"gelu", exact_gelu},
                                            {"gelu_new", gelu},
                                            {"gelu_pytorch_tanh", gelu},
                                            {"silu", swish},
                                            {"swish", swish},
                                            {"mish", mish}}) {
        if (name == known) {
            return activation;
        }
    }
    fail(
        "its {} is {}, but must be relu, relu6, gelu, gelu_new, gelu_pytorch_tanh, silu, "
        "swish or mish",
        key, excerpt(name));
}

Index as_count(const Json& number, std::string_view key) {
    const std::optional<Index> count = parse_integer(number.as_word());
    if (!count || *count < 1 || *count > largest_count) {
        fail("its {} has {}, but needs a positive whole number", key, excerpt(number.text()));
    }
    return *count;
}

Index count_in(const Json& config, std::string_view key, Index fallback) {
    return is_given(config, key) ? as_count(config.field(key), key) : fallback;
}

std::vector<Index> counts_in(const Json& config, std::string_view key, Index fallback) {
    if (!is_given(config, key) || !config.field(key).text().starts_with('[')) {
        return {count_in(config, key, fallback)};
    }
    std::vector<Index> counts;
    for (const Json& item : config.field(key).items()) {
        counts.push_back(as_count(item, key));
    }
    return counts;
}

double number_in(const Json& config, std::string_view key, double fallback) {
    return is_given(config, key) ? config.field(key).as_number() : fallback;
}

Json part_of(const Json& config, std::string_view key) {
    return is_given(config, key) ? config.field(key) : Json::object({});
}

void refuse_setting(std::string_view key, std::string_view value) {
    fail(
        "its config.json sets {} to {}, which is not supported. Export it to ONNX, and import that",
        key, excerpt(value));
}

void require_settings(const Json& config, std::initializer_list<Setting> settings) {
    for (const auto& [key, allowed] : settings) {
        std::string value = is_given(config, key) ? config.field(key).text() : "";
        std::erase_if(value, [](char letter) { return letter == '"' || letter == ' '; });
        if (!value.empty() && std::ranges::count(split(allowed, ' '), value) == 0) {
            refuse_setting(key, value);
        }
    }
}

}  // namespace dusknet
