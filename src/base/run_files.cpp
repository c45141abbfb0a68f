#include "base/run_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/files.h"
#include "base/output_files.h"

namespace dusknet {
namespace {

bool is_cfg_of_a_run(const std::string& path) {
    return is_file(path) && read_file(path).starts_with(RunFiles::cfg_mark);
}

RunFiles in_subfolder(const RunFiles& run, const std::string& name) {
    return {path_in(path_in(folder_of(run.prefix), name), file_name_of(run.prefix))};
}

/// The run's files that exist.
std::vector<std::string> files_of_run(const RunFiles& run) {
    std::vector<std::string> paths = run.all();
    paths.insert(paths.begin(), {run.names(), run.cfg()});
    std::erase_if(paths, [](const std::string& path) { return !is_file(path); });
    return paths;
}

/// With `shares_names`, the names and the cfg are copied, since they may be the user's own. If one
/// file cannot be moved, the others come back, so that the run stays in one place.
void move_run(const RunFiles& from, const RunFiles& to, bool shares_names) {
    prepare_output_folder(folder_of(to.prefix));
    const std::vector<std::string> paths = files_of_run(from);
    const auto target_of = [&](const std::string& path) {
        return to.prefix + path.substr(from.prefix.size());
    };
    try {
        for (const std::string& path : paths) {
            if (shares_names && (path == from.names() || path == from.cfg())) {
                write_file(target_of(path), read_file(path));
            } else {
                move_file(path, target_of(path));
            }
        }
    } catch (const Error&) {
        for (const std::string& path : paths) {
            is_file(path) ? remove_file(target_of(path)) : rename_file(target_of(path), path);
        }
        throw;
    }
}

std::optional<RunFiles> run_named_in(const std::string& weights) {
    const RunFiles run{weights.substr(0, weights.rfind('_'))};
    return std::ranges::count(run.all(), weights) > 0 ? std::optional(run) : std::nullopt;
}

bool have_same_bytes(const std::string& a, const std::string& b) {
    constexpr Index header = 64;  // whose count of samples tells most weights apart
    return read_file(a, header) == read_file(b, header) && read_file(a) == read_file(b);
}

/// Looks among the runs in a folder, and those that have been set aside there.
std::optional<RunFiles> run_with_copy_of(const std::string& weights, const std::string& folder) {
    for (const std::string& path : paths_in(folder)) {
        const bool is_set_aside =
            file_name_of(path) == "previous" || file_name_of(folder) == "previous";
        std::optional<RunFiles> run =
            path.ends_with(".weights") ? run_named_in(path) : std::nullopt;
        if (run && is_file(run->log()) && have_same_bytes(weights, path)) {
            return run;
        }
        if (is_set_aside && is_folder(path) && !is_link(path) &&
            (run = run_with_copy_of(weights, path))) {
            return run;
        }
    }
    return std::nullopt;
}

}  // namespace

std::string name_of_run(const std::string& source) {
    if (is_folder(source)) {
        return std::string(file_name_of(folder_of(tidy_path(absolute_path(source) + '/'))));
    }
    const bool is_of_file =
        is_file(source) || has_extension(source, {".cfg", ".safetensors", ".onnx"});
    return is_of_file ? stem_of(source) : std::string(file_name_of(source));
}

RunFiles RunFiles::in(const std::string& folder, const std::string& cfg_path) {
    return {join_path(folder, name_of_run(cfg_path))};
}

std::optional<RunFiles> RunFiles::that_wrote(const std::string& weights) {
    std::optional<RunFiles> named = run_named_in(weights);
    if (!is_file(weights) || (named && (is_file(named->names()) || is_file(named->log())))) {
        return named;
    }
    const std::string folder = path_from(".", folder_of(real_path(weights)));
    const std::optional<RunFiles> by_content = run_with_copy_of(weights, folder);
    return by_content ? by_content : named;
}

std::vector<std::string> RunFiles::all() const {
    return {state(), weights("last"), weights("best"), weights("final"), log(),
            chart(), encoding(),      spare_cfg(),     model(),          report()};
}

std::string RunFiles::saved_cfg() const {
    for (const std::string& path : {spare_cfg(), cfg()}) {
        if (is_cfg_of_a_run(path)) {
            return path;
        }
    }
    return "";
}

std::string RunFiles::place_for_cfg(const std::string& source) const {
    const bool is_taken =
        is_file(cfg()) && (!is_cfg_of_a_run(cfg()) || is_same_file(cfg(), source));
    return is_taken ? spare_cfg() : cfg();
}

std::string RunFiles::lock() const {
    return path_in(folder_of(prefix), fmt::format(".{}.lock", file_name_of(prefix)));
}

bool RunFiles::hold_a_run() const {
    // A run that failed before it saved anything is not worth keeping.
    const std::array paths{state(), weights("last"), weights("best"), weights("final"), model()};
    return std::any_of(paths.begin(), paths.end(), is_file);
}

RunFiles RunFiles::previous() const {
    return in_subfolder(*this, "previous");
}

void RunFiles::set_aside() const {
    const RunFiles latest = previous();
    if (!files_of_run(latest).empty()) {
        Index number = 1;
        while (!files_of_run(in_subfolder(latest, std::to_string(number))).empty()) {
            ++number;
        }
        move_run(latest, in_subfolder(latest, std::to_string(number)), false);
    }
    move_run(*this, latest, true);
}

}  // namespace dusknet
