#include "jobs/options.h"

#include "base/fail.h"
#include "base/files.h"
#include "base/spelling.h"
#include "base/text.h"
#include "base/usage_error.h"
#include "compute/cpu/threads.h"
#include "network/model.h"
#include "tasks/task.h"

namespace dusknet {
namespace {

/// Puts an option's text into a field of any type.
struct FieldSetter {
    const Option& option;
    const std::string& text;

    void operator()(bool* field) const {
        *field = checked(parse_integer(trim(text)), "whole number", {0, 1}) == 1;
    }

    void operator()(std::string* field) const {
        *field = text;
    }

    void operator()(std::vector<std::string>* field) const {
        field->push_back(text);
    }

    template <class Field>
    void operator()(Field* field) const {
        if constexpr (std::is_same_v<Field, Index> || std::is_same_v<Field, std::optional<Index>>) {
            *field = checked(parse_integer(trim(text)), "whole number", option.bounds);
        } else {
            *field = checked(parse_finite(trim(text)), "number", option.bounds);
        }
    }

    template <class Number>
    Number checked(std::optional<Number> value, std::string_view kind, Bounds<Index> bounds) const {
        const auto [least, most] = bounds;
        if (!value || *value < static_cast<Number>(least) || *value > static_cast<Number>(most)) {
            throw UsageError(fmt::format("{}: expected a {} from {} {}",
                                         spell_option(option.name(), excerpt(text)), kind, least,
                                         most < no_size_limit ? fmt::format("to {}", most) : "up"));
        }
        return *value;
    }
};

}  // namespace

bool Option::is_set() const {
    return std::visit([]<class Field>(const Field* value) { return *value != Field{}; }, field);
}

void Option::set(const std::string& text) const {
    std::visit(FieldSetter{*this, text}, field);
}

const Option* find_option(const OptionList& options, std::string_view name) {
    const auto found = std::ranges::find(options, name, &Option::name);
    return found == options.end() ? nullptr : &*found;
}

void require_task_options(const Model& model, const OptionList& options) {
    for (const Option& option : options) {
        if (option.is_set()) {
            require_option(model, option.name(), spell_option(option.name()));
        }
    }
}

Option data_option(std::string& path) {
    return {"data PATH", &path, "The data set (default: the cfg's data=)"};
}

Option names_option(std::string& path) {
    return {"names FILE", &path, "The classes' names, one to a line"};
}

Option force_option(OutputGuard& guard) {
    return {"force", guard.force_flag(),
            "Replace a file even if it is an input, or Dusknet did not write it"};
}

OptionList Hardware::options() {
    return {{"threads N",
             &threads,
             "CPU threads (default: OMP_NUM_THREADS, or all cores)",
             {1, cpu::most_threads}},
            {"device DEVICE", &device, "auto (the default), cpu, gpu or gpu:N"}};
}

bool Hardware::is_automatic() const {
    const bool is_auto = lower_case(device) == "auto";
    if (!is_auto && !DeviceName::parse(device)) {
        throw UsageError(spell_option("device", excerpt(device)) +
                         ": expected auto, cpu, gpu or gpu:N");
    }
    return is_auto;
}

}  // namespace dusknet
