#include "jobs/options.h"

#include "base/fail.h"
#include "base/spelling.h"
#include "base/text.h"
#include "base/usage_error.h"
#include "compute/cpu/threads.h"
#include "tasks/task.h"

namespace dusknet {
namespace {

template <class Number>
Number checked(std::optional<Number> value, const Option& option, const std::string& text) {
    const auto [least, most] = option.is_flag() ? up_to_one : option.bounds;
    if (!value || *value < static_cast<Number>(least) || *value > static_cast<Number>(most)) {
        throw UsageError(fmt::format("{}: expected a {}number from {} {}",
                                     spell_option(option.name(), excerpt(text)),
                                     std::is_integral_v<Number> ? "whole " : "", least,
                                     most < no_size_limit ? fmt::format("to {}", most) : "up"));
    }
    return *value;
}

}  // namespace

bool Option::is_set() const {
    return std::visit([]<class Field>(const Field* value) { return *value != Field{}; }, field);
}

void Option::set(const std::string& text) const {
    const auto set_field = [&]<class Field>(Field* value) {
        if constexpr (std::is_same_v<Field, std::string>) {
            *value = text;
        } else if constexpr (std::is_same_v<Field, std::vector<std::string>>) {
            value->push_back(text);
        } else if constexpr (std::is_same_v<Field, double> ||
                             std::is_same_v<Field, std::optional<double>>) {
            *value = checked(parse_finite(trim(text)), *this, text);
        } else if (const std::string word = lower_case(text);
                   is_flag() && (word == "true" || word == "false")) {
            *value = static_cast<Field>(word == "true");
        } else {
            *value = static_cast<Field>(checked(parse_integer(trim(text)), *this, text));
        }
    };
    std::visit(set_field, field);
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

Option task_option(std::string& name) {
    return {"task NAME", &name,
            "What else to learn: masks, keypoints or rotated; or for a classifier, multilabel"};
}

Option names_option(std::string& path) {
    return {"names FILE", &path, "The classes' names, one to a line"};
}

Option force_option(OutputGuard& guard) {
    return {"force", guard.force_flag(),
            "Replace a file even if it is an input, or Dusknet did not write it"};
}

OptionList Hardware::options() {
    constexpr Bounds<Index> counts{1, cpu::most_threads};
    return {{"threads N", &threads, "CPU threads (default: OMP_NUM_THREADS, or all cores)", counts},
            {"device DEVICE", &device, "auto (the default), cpu, gpu or gpu:N"}};
}

void Hardware::check() const {
    if (lower_case(trim(device)) != "auto" && !DeviceName::parse(trim(device))) {
        throw UsageError(spell_option("device", excerpt(device)) +
                         ": expected auto, cpu, gpu or gpu:N");
    }
}

Device& Hardware::open(const std::optional<FileOrBytes>& weights, const Warn& note,
                       Index rank) const {
    check();
    const std::string name = lower_case(trim(device));
    const auto own_gpu = [&]() -> Device& {
        return open_device({rank % std::max<Index>(count_gpus(), 1)});
    };
    if (name != "auto") {
        return name == "gpu" ? own_gpu() : open_device(*DeviceName::parse(name));
    }
    if (!built_for_gpus() || (weights && weights->is_quantized())) {
        return host();
    }
    try {
        Device& gpu = own_gpu();
        note("Using " + gpu.description());
        return gpu;
    } catch (const Error& error) {
        note(fmt::format("Using the CPU: {}", error.what()));
        return host();
    }
}

}  // namespace dusknet
