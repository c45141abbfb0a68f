#pragma once

// What all commands share.

#include "base/json.h"
#include "cli/arguments.h"
#include "data/data_set.h"
#include "jobs/model_source.h"

namespace dusknet::cli {

/// What a model is opened from, besides its cfg.
struct ModelFiles {
    std::optional<std::string> weights{};
    std::string names{};  // empty if none was given
    bool needs_names = true;
};

/// For an optional argument, which is empty if it was left out.
inline std::optional<std::string> if_given(const std::string& argument) {
    return argument.empty() ? std::nullopt : std::optional(argument);
}

/// The cfg, and the options that every command takes. A MODEL in its place is the WEIGHTS too.
class CommonOptions {
public:
    /// Declares CFG, so this comes before a command's own positional arguments.
    explicit CommonOptions(Arguments& arguments);

    /// Parses the command line, sets the threads and instruction set, and reads the cfg.
    void parse();

    /// Overrides a key of [net], as --set does.
    void set(const std::string& key, const std::string& value);
    void set_unless_overridden(const std::string& key, const std::string& value);

    /// Opens the device and the model, and prints any warnings.
    Model open(const ModelFiles& files);

    /// Opens the model with every layer on the CPU, which needs no GPU to be there.
    Model open_on_cpu(const ModelFiles& files) const;

    /// What the cfg describes, before any model is opened.
    Architecture architecture() const {
        return Architecture(*cfg_, DevicePlacement::all_on_cpu());
    }

    /// Declares --force, for a command that writes files.
    void offer_force();

    /// After parse(): what decides on the command's outputs. The cfg is among the inputs too.
    OutputGuard output_guard(std::vector<std::string> inputs) const;

    const std::string& cfg_path() const {
        return cfg_path_;
    }

    /// Whether the first argument was a MODEL, and not a cfg.
    bool has_model() const {
        return model_.has_value();
    }

    /// What the argument WEIGHTS names.
    FileOrBytes weights_file(const std::string& weights) const {
        return model_ && weights == cfg_path_ ? *model_ : FileOrBytes(weights);
    }

    /// Asks for the last layers to be sized to the data if the user has, or has given a MODEL.
    void fit_if(bool is_asked);

    /// After open(): where layers go unless they say otherwise.
    Device& device() const {
        return *device_;
    }

    /// The device's description, which adds bf16 if the model will use that there.
    std::string describe_device(const NetOptions& options) const;

private:
    Model open(const ModelFiles& files, const DevicePlacement& placement) const;

    Arguments& arguments_;
    std::string cfg_path_;
    std::vector<std::string> overrides_;
    Hardware hardware_;
    OutputGuard guard_;
    std::optional<FileOrBytes> model_;
    std::optional<Cfg> cfg_;
    Device* device_ = nullptr;
};

/// For loading a data set with its warnings and progress printed.
DataOptions printing_progress(ClassNames names = {});

void print_json(const Json& object);
void print_note(std::string_view sentence);
void print_warning(std::string_view message);
void print_error(std::string_view message);

}  // namespace dusknet::cli
