#pragma once

// What all commands share.

#include "cli/arguments.h"
#include "data/data_set.h"
#include "metrics/evaluator.h"

namespace dusknet::cli {

/// The cfg, and the options that every command takes.
class CommonOptions {
public:
    /// Declares CFG, so this comes before a command's own positional arguments.
    explicit CommonOptions(Arguments& arguments);

    /// Parses the command line, sets the threads and instruction set, and reads the cfg.
    void parse();

    /// Overrides a key of [net], as --set does.
    void set(const std::string& key, const std::string& value);
    void set_unless_overridden(const std::string& key, const std::string& value);

    /// Builds the cfg's architecture. The first call opens the device and prints any warnings.
    Architecture describe();

    /// The same with every layer on the CPU, which needs no device to be there.
    Architecture describe_for_cpu();

    /// The data set that --data or else the cfg names.
    std::string data_path(const Architecture& architecture, const std::string& chosen) const;

    const std::string& cfg_path() const {
        return cfg_path_;
    }

    const std::vector<std::string>& overrides() const {
        return overrides_;
    }

    /// --threads and --device, if they were given.
    std::vector<std::string> hardware_options() const;

    /// After describe(): where layers go unless they say otherwise.
    Device& device() const {
        return *device_;
    }

private:
    Architecture describe(const DevicePlacement& placement);
    Device& choose_device() const;

    Arguments& arguments_;
    std::string cfg_path_;
    std::vector<std::string> overrides_;
    std::optional<Index> threads_;
    std::string device_name_ = "auto";
    std::optional<Cfg> cfg_;
    Device* device_ = nullptr;
    bool has_warned_ = false;
};

/// For loading a data set with its warnings and progress printed.
DataOptions reporting(ClassNames names);

/// "accuracy 97.60%, loss 0.0712"
std::string describe_metrics(const Metrics& metrics);

void print_warning(std::string_view message);
void print_error(std::string_view message);

}  // namespace dusknet::cli
