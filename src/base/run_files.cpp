#include "base/run_files.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/files.h"
#include "base/output_files.h"

namespace dusknet {

namespace fs = std::filesystem;

RunFiles RunFiles::in(const std::string& folder, const std::string& cfg_path) {
    return {join_path(folder, stem_of(cfg_path))};
}

std::optional<RunFiles> RunFiles::that_wrote(const std::string& weights) {
    const RunFiles run{weights.substr(0, weights.rfind('_'))};
    const std::vector<std::string> files = run.all();
    return std::count(files.begin(), files.end(), weights) > 0 ? std::optional(run) : std::nullopt;
}

std::vector<std::string> RunFiles::all() const {
    return {state(), weights("last"), weights("best"), weights("final"),
            log(),   chart(),         encoding()};
}

bool RunFiles::has_fitted_cfg() const {
    return is_file(cfg()) && read_file(cfg()).starts_with(fitted_mark);
}

bool RunFiles::hold_a_run() const {
    // A run that failed before it saved anything must not push a good one out of previous().
    const std::array paths{state(), weights("last"), weights("best"), weights("final")};
    return std::any_of(paths.begin(), paths.end(), is_file);
}

RunFiles RunFiles::previous() const {
    return {fs::path(folder_of(prefix)) / "previous" / fs::path(prefix).filename()};
}

void RunFiles::set_aside() const {
    const RunFiles kept = previous();
    prepare_output_folder(folder_of(kept.prefix));
    for (const std::string& path : kept.all()) {
        fs::remove(path);
    }
    for (const auto& [from, to] : {std::pair{names(), kept.names()}, {cfg(), kept.cfg()}}) {
        fs::remove(to);
        if (is_file(from)) {
            fs::copy_file(from, to);
        }
    }
    for (const std::string& path : all()) {
        if (is_file(path)) {
            fs::rename(path, kept.prefix + path.substr(prefix.size()));
        }
    }
}

}  // namespace dusknet
