#pragma once

// A job lists its options once, each with the field of its request that takes the value. That list
// gives a command its flags and help, the C API its options, and Python its keywords.

#include <variant>

#include "base/files.h"
#include "base/output_guard.h"
#include "network/open_model.h"

namespace dusknet {

struct Option {
    /// The name, and then what the help calls the value, as in "keep_layers N". A flag has none.
    std::string_view form;

    /// A vector collects the values of a repeated option. In other fields, the last value counts.
    std::variant<bool*, std::string*, std::vector<std::string>*, Index*, std::optional<Index>*,
                 double*, std::optional<double>*>
        field;

    std::string_view help{};
    Bounds<Index> bounds = not_negative;  // of a number

    std::string_view name() const {
        return form.substr(0, form.find(' '));
    }

    bool is_flag() const {
        return name() == form;
    }

    /// Whether the field holds something: it is not false, empty or a plain 0.
    bool is_set() const;

    /// A flag's text is 0 or 1. Throws UsageError unless the text suits the field and the bounds.
    void set(const std::string& text) const;
};

constexpr Bounds<Index> up_to_one{0, 1};
constexpr Bounds<Index> any_seed{0, no_size_limit};

using OptionList = std::vector<Option>;

inline OptionList operator+(OptionList first, const OptionList& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

/// Gives null if there is none of that name.
const Option* find_option(const OptionList& options, std::string_view name);

/// Throws if any of these options is set but the model's task lacks it.
void require_task_options(const Model& model, const OptionList& options);

// The options that several jobs have.
Option data_option(std::string& path);
Option task_option(std::string& name);
Option names_option(std::string& path);
Option force_option(OutputGuard& guard);

/// Where a job runs.
struct Hardware {
    std::optional<Index> threads{};
    std::string device = "auto";

    OptionList options();

    /// Throws UsageError unless `device` is one that can be opened by its name.
    void check() const;

    /// Opens the device for a model with these weights. With no number, a GPU is chosen by the
    /// process's `rank` on its machine. `note` hears what "auto" has found.
    Device& open(const std::optional<FileOrBytes>& weights, const Warn& note, Index rank = 0) const;
};

}  // namespace dusknet
