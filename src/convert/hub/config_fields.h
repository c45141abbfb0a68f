#pragma once

// Reading the fields of the hub's JSON files. One that is missing or null gives the `fallback`.

#include "base/json.h"
#include "convert/draft/draft.h"

namespace dusknet {

/// Errors call the file `name`.
Json parse_config(std::string_view text, std::string_view name);

/// Any field, as text.
std::string word_in(const Json& config, std::string_view key, const std::string& fallback);

/// A field that names one of Transformers' activations.
Activation activation_in(const Json& config, std::string_view key, const std::string& fallback);

/// A positive whole number. Errors call it `key`.
Index as_count(const Json& number, std::string_view key);
Index count_in(const Json& config, std::string_view key, Index fallback);

/// A list of those, or a single one.
std::vector<Index> counts_in(const Json& config, std::string_view key, Index fallback);

double number_in(const Json& config, std::string_view key, double fallback);

/// An object within the config, or else an empty one.
Json part_of(const Json& config, std::string_view key);

/// A field that changes what a network computes, in a way that its tensors do not show.
struct Setting {
    std::string_view key;
    std::string allowed;  // the values that can be imported, with spaces between them
};

void require_settings(const Json& config, std::initializer_list<Setting> settings);
[[noreturn]] void refuse_setting(std::string_view key, std::string_view value);

}  // namespace dusknet
