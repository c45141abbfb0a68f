#include "jobs/model_source.h"

#include "base/fail.h"
#include "base/files.h"
#include "base/run_files.h"
#include "base/text.h"
#include "convert/import.h"
#include "data/data_set.h"
#include "network/trained_input.h"
#include "tasks/training/task_training.h"

namespace dusknet {
namespace {

bool is_named_as_onnx(const std::string& word) {
    return has_extension(word, {".onnx"});
}

/// Whether OWNER/MODEL has a folder for its owner, or ends as a file's name does or nearly does.
bool looks_like_a_path(const std::string& word) {
    const std::string folder = folder_of(word);
    const std::string ending = lower_case(extension_of(word));
    return is_folder(folder) || folder == "cfg" || folder == default_run_folder ||
           has_ending_of_a_file(word) ||
           (!ending.empty() && nearest_name(ending, {".cfg", ".onnx", ".safetensors", ".weights"}));
}

/// Darknet's weights and an .int8 file hold no cfg.
bool is_weights_alone(const std::string& word) {
    return has_extension(word, {".weights", ".int8"}) && is_file(word);
}

bool is_on_the_hub(const std::string& word) {
    return is_hub_name(word) && !looks_like_a_path(word);
}

ImportedModel import_with(const std::string& word, const std::vector<std::string>& overrides,
                          ImportOptions options) {
    Cfg given{word, Section("net", word), {}};
    for (const std::string& assignment : overrides) {
        given.set(assignment);
    }
    if (given.net.has("width") && given.net.has("height")) {
        options.size = {given.net.integer("width", 1), given.net.integer("height", 1)};
    }
    for (const InputKey& key : input_keys) {
        if (key.is_preprocessing() && given.net.has(key.name)) {
            options.preprocessing[std::string(key.name)] = {given.net.word(key.name, ""),
                                                            spell_key(key.name)};
        }
    }
    options.example_of_size = spell_key("width=224") + " " + spell_key("height=224");
    return import_model(word, options);
}

}  // namespace

bool names_a_model(const std::string& word) {
    if (is_named_as_model_file(word) || is_named_as_onnx(word) || is_weights_alone(word)) {
        return true;
    }
    constexpr Index telling_bytes = 16;
    return is_file(word) ? Safetensors::is_start(read_file(word, telling_bytes))
                         : is_file(join_path(word, "config.json")) || is_on_the_hub(word);
}

FileOrBytes find_model(const std::string& word, const std::vector<std::string>& overrides,
                       const DownloadProgress& progress, const Warn& warn, const Warn& note) {
    if (!is_folder(word) && !is_named_as_onnx(word) && !is_on_the_hub(word)) {
        FileOrBytes file(word);
        file.require_model_file();
        return file;
    }
    const ImportedModel imported =
        import_with(word, overrides, {.progress = progress, .warn = warn, .needs_names = false});
    std::ranges::for_each(imported.notes, note);
    if (imported.assumes_mean()) {
        warn(fmt::format(
            "{} does not give its mean and deviation. Most models of torchvision and timm need {} "
            "{}",
            word, spell_key("mean=0.485,0.456,0.406"), spell_key("std=0.229,0.224,0.225")));
    }
    return {word, SharedBytes::of(encode_model(imported.model, word))};
}

FileOrBytes find_weights(const std::string& word, const DownloadProgress& progress,
                         const Warn& warn) {
    const bool must_be_imported =
        is_named_as_onnx(word) ||
        (!is_file(word) && names_a_model(word) && !is_named_as_model_file(word));
    return must_be_imported ? find_model(word, {}, progress, warn) : word;
}

std::string data_path_for(const Model& model, const std::string& chosen) {
    const DataSpec& spec = model.data_spec();
    if (chosen.empty() && spec.data_path.empty()) {
        fail("{} names no data set; give one with {}{}", spec.cfg_path,
             spell_option("data", "PATH"),
             names_a_model(spec.cfg_path) ? "" : ", or add data=PATH to its [net] section");
    }
    return chosen.empty() ? spec.data_path : chosen;
}

void size_input_by_data(Model& model) {
    const DataSpec& spec = model.data_spec();
    if (spec.input.is_unsized && !spec.data_path.empty()) {
        model.size_input(load_data_set(spec.data_path, spec).encoding.inputs());
    }
}

}  // namespace dusknet
