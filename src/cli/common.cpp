#include "cli/common.h"

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/reports/progress.h"
#include "compute/cpu/instruction_set.h"
#include "compute/cpu/threads.h"
#include "compute/mpi/join.h"
#include "compute/precision.h"

namespace dusknet::cli {

CommonOptions::CommonOptions(Arguments& arguments) : arguments_(arguments) {
    arguments.required("CFG", cfg_path_, "The network's cfg");
}

void CommonOptions::parse() {
    arguments_.add({{"set KEY=VALUE", &overrides_, "Override a key of [net]; may be repeated"}});
    arguments_.add(hardware_.options());
    const std::vector<std::string> operands = arguments_.set_options();
    const std::string first = operands.empty() ? "" : operands[0];
    const bool is_model = names_a_model(first);
    try {
        arguments_.set_operands(operands, is_model);
    } catch (const UsageError&) {
        // A mistyped MODEL passes for a cfg, after which a word seems to be missing.
        if (!is_model && !first.empty() && extension_of(first) != ".cfg" && leads_nowhere(first)) {
            fail("cannot read {}: No such file or directory", first);
        }
        throw;
    }
    hardware_.check();
    for (const std::string& assignment : overrides_) {
        if (assignment.find('=') == std::string::npos) {
            throw UsageError(fmt::format(
                "--set {}: expected KEY=VALUE, as in --set max_batches=500", assignment));
        }
    }
    cpu::set_thread_count(
        hardware_.threads.value_or(cpu::default_thread_count(world().ranks_on_cores)));
    cpu::limit_instruction_set_by_environment();
    if (is_model) {
        DownloadBar bar;
        model_ = find_model(cfg_path_, overrides_, std::ref(bar), print_warning, print_note);
    }
    cfg_ = model_ ? model_->model_file()->cfg() : read_cfg(cfg_path_);
    for (const std::string& assignment : overrides_) {
        cfg_->set(assignment);
    }
}

void CommonOptions::set(const std::string& key, const std::string& value) {
    cfg_->set(key + "=" + value);
}

void CommonOptions::set_unless_overridden(const std::string& key, const std::string& value) {
    if (!cfg_->net.is_overridden(key)) {
        set(key, value);
    }
}

void CommonOptions::fit_if(bool is_asked) {
    if (is_asked || (model_ && !cfg_->net.is_overridden("fit"))) {
        set("fit", "1");
    }
}

Model CommonOptions::open(const ModelFiles& files) {
    const auto weights = files.weights ? std::optional(weights_file(*files.weights)) : std::nullopt;
    device_ = &hardware_.open(weights, print_note, world().rank_on_machine);
    return open(files, {device_});
}

std::string CommonOptions::describe_device(const NetOptions& options) const {
    const bool in_bf16 = precision_on(device(), options.precision) == Precision::bf16;
    return device().description() + (in_bf16 ? " in bf16" : "");
}

Model CommonOptions::open_on_cpu(const ModelFiles& files) const {
    return open(files, DevicePlacement::all_on_cpu());
}

Model CommonOptions::open(const ModelFiles& files, const DevicePlacement& placement) const {
    OpenOptions options{.placement = placement,
                        .needs_names = files.needs_names,
                        .warn = print_warning,
                        .note = print_note,
                        .size_input = size_input_by_data};
    if (files.weights) {
        options.weights = weights_file(*files.weights);
    }
    if (!files.names.empty()) {
        options.names = files.names;
    }
    return open_model(*cfg_, options);
}

void CommonOptions::offer_force() {
    arguments_.add({force_option(guard_)});
}

OutputGuard CommonOptions::output_guard(std::vector<std::string> inputs) const {
    inputs.push_back(cfg_path_);
    return OutputGuard(force_if(guard_.is_forced()), inputs);
}

DataOptions printing_progress(ClassNames names) {
    const auto announce = [](Index images) {
        constexpr Index worth_a_line = 200;
        if (images >= worth_a_line && world().is_root()) {
            fmt::print(stderr, "Reading {} images\n", images);
        }
    };
    return {std::move(names), print_warning, announce};
}

void print_json(const Json& object) {
    fmt::print("{}\n", object.text());
}

void print_note(std::string_view sentence) {
    fmt::print(stderr, "{}\n", sentence);
}

void print_warning(std::string_view message) {
    if (world().is_root()) {
        fmt::print(stderr, "warning: {}\n", message);
    }
}

void print_error(std::string_view message) {
    std::fflush(stdout);  // keeps the two streams in order when they go to one file
    fmt::print(stderr, "error: {}\n", message);
}

}  // namespace dusknet::cli
