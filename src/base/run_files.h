#pragma once

#include <optional>
#include <string>
#include <vector>

namespace dusknet {

constexpr const char* default_run_folder = "backup";

/// NAME: the last part of a cfg's path or of a MODEL, less a file's ending.
std::string name_of_run(const std::string& source);

/// The files of a run.
struct RunFiles {
    std::string prefix;  // their folder, and the cfg's name

    static RunFiles in(const std::string& folder, const std::string& cfg_path);

    /// The run that a weights file belongs to: by its name, or as a link to that run's weights, or
    /// as a copy of them in their folder.
    static std::optional<RunFiles> that_wrote(const std::string& weights);

    /// `which` is last, best or final.
    std::string weights(const std::string& which) const {
        return prefix + "_" + which + ".weights";
    }

    /// The whole model, with the best weights so far, or without validation the latest.
    std::string model() const {
        return prefix + ".safetensors";
    }

    std::string state() const {
        return prefix + "_last.state";
    }

    std::string log() const {
        return prefix + "_log.csv";
    }

    std::string chart() const {
        return prefix + "_chart.svg";
    }

    std::string report() const {
        return prefix + "_report.html";
    }

    std::string names() const {
        return prefix + ".names";
    }

    /// The cfg as it was trained.
    std::string cfg() const {
        return prefix + ".cfg";
    }

    /// Where the trained cfg goes if cfg() is the user's own file.
    std::string spare_cfg() const {
        return prefix + "_trained.cfg";
    }

    /// How a saved cfg begins, which tells it from one of the user's.
    static constexpr const char* cfg_mark = "# Written by train";

    /// Whichever of cfg() and spare_cfg() a run has saved, or nothing.
    std::string saved_cfg() const;

    /// Where a run of the cfg file `source` is to save its cfg.
    std::string place_for_cfg(const std::string& source) const;

    std::string encoding() const {
        return prefix + ".encoding";
    }

    /// The FileLock that keeps a second run away.
    std::string lock() const;

    /// Every file but names() and cfg(), which may be the user's own files.
    std::vector<std::string> all() const;

    bool hold_a_run() const;

    /// Where set_aside() puts the files.
    RunFiles previous() const;

    /// Makes room for a new run, so that the files of two are never mixed. The run that was set
    /// aside before this one moves on to the next numbered subfolder of its folder.
    void set_aside() const;
};

}  // namespace dusknet
