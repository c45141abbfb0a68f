#include "network/trained_input.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"

namespace dusknet {
namespace {

constexpr std::string_view overrides_heading =
    "# Keys of the input that were set for these weights:";

/// Whether a saved cfg got the key from elsewhere than the cfg that it was made from.
bool was_overridden(const std::vector<std::string>& lines, std::string_view key) {
    for (const std::string_view line : lines) {
        if (line.starts_with(overrides_heading)) {
            return std::ranges::count(split(line.substr(overrides_heading.size()), ' '), key) > 0;
        }
    }
    return key != "inputs";  // version 0.1 wrote no list, and a table's width is in its encoding
}

bool have_same_layers(const Cfg& a, const Cfg& b) {
    return std::ranges::equal(a.layers, b.layers, {}, &Section::type, &Section::type);
}

/// Gives the cfg any normalization that a run has restored. Returns whether there was some.
bool copy_normalization(Cfg& trained, Cfg& cfg) {
    bool has_changed = false;
    for (size_t i = 0; trained.net.has("restore_normalization") && i < cfg.layers.size(); ++i) {
        if (trained.layers[i].has("batch_normalize") && !cfg.layers[i].has("batch_normalize")) {
            cfg.layers[i].set("batch_normalize", trained.layers[i].word("batch_normalize", ""),
                              cfg.path);
            has_changed = true;
        }
    }
    return has_changed;
}

}  // namespace

bool shapes_the_input(std::string_view key) {
    return std::ranges::count(input_keys, key, &InputKey::name) > 0;
}

std::string text_to_save(const Cfg& cfg) {
    std::string keys;
    for (const InputKey& key : input_keys) {
        keys += cfg.net.is_overridden(key.name) ? fmt::format(" {}", key.name) : "";
    }
    return fmt::format("{}{}\n\n{}", overrides_heading, keys.empty() ? " none" : keys, cfg.text());
}

bool SavedCfg::give_input_to(Cfg& cfg, const Warn& note) const {
    if (text.empty()) {
        return false;
    }
    const std::vector<std::string> lines = split_lines(text, path, "cfg");
    Cfg trained = parse_cfg(lines, path);
    if (!have_same_layers(cfg, trained)) {
        return false;
    }
    std::vector<std::string> changes;
    for (Section given = cfg.net; const auto& [key, kind] : input_keys) {
        const bool is_of_size = kind == InputKey::Kind::size || kind == InputKey::Kind::framing;
        const std::string value = trained.net.word(key, "");
        const bool is_chosen =
            given.is_overridden(key) || (key == "resize" && given.is_overridden("letter_box"));
        if (is_chosen || value == given.word(key, "") ||
            (is_of_size && !is_of_model_file && !was_overridden(lines, key))) {
            continue;
        }
        if (value.empty()) {
            cfg.net.remove(key);
            changes.push_back(fmt::format("no {}", key));
        } else {
            cfg.set(changes.emplace_back(fmt::format("{}={}", key, value)));
        }
    }
    if (!changes.empty()) {
        note(fmt::format("Taking the input as the weights were trained, from {}: {}", path,
                         fmt::join(changes, " ")));
    }
    return copy_normalization(trained, cfg) || !changes.empty();
}

}  // namespace dusknet
