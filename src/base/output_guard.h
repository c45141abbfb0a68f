#pragma once

// The one place that decides whether a path may be written.

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace dusknet {

/// What is about to be written.
enum class FileKind {
    array,
    arrays,
    weights,
    model,
    quantized_model,
    onnx_model,
    picture,
    svg_picture,
    video,
    report,
    tracks,
    darknet_json,
    darknet_anchors,
    darknet_counters
};

/// Our pictures and videos hold this as a comment, which tells them from a user's own.
constexpr std::string_view drawing_mark = "Drawn by Dusknet";

/// And our npz files hold this.
constexpr std::string_view archive_mark = "Written by Dusknet";

/// And each row of our tracks ends so. The three numbers are MOTChallenge's place in the world.
constexpr std::string_view mot_row_end = ",-1.0,-1.0,-1.0\n";

/// Whether the user has given the option `force`.
enum class Force { off, on, not_offered };

constexpr Force force_if(bool is_given) {
    return is_given ? Force::on : Force::off;
}

/// Unless it is forced, a job replaces only a file that Dusknet wrote, that is of the kind now
/// being written, and that is none of the job's inputs. Each check throws otherwise. An empty path,
/// as of an option that was not given, always passes.
class OutputGuard {
public:
    /// Inputs that are empty or missing are passed over.
    explicit OutputGuard(Force force = Force::off, const std::vector<std::string>& inputs = {});

    bool is_forced() const {
        return is_forced_;
    }

    /// For the option `force` to set.
    bool* force_flag() {
        return &is_forced_;
    }

    void add_inputs(const std::vector<std::string>& inputs);

    /// Also refuses a new file whose name says that it is of another kind.
    void check_kind(const std::string& path, FileKind kind) const;

    /// Like check_kind(), and a run's model file must stay as the run left it. All but the run call
    /// this.
    void check(const std::string& path, FileKind kind) const;

    /// For a file that cannot show who wrote it, such as one of labels: only the same bytes may be
    /// there.
    void check_content(const std::string& path, std::string_view bytes) const;

    /// For a place that must be free. `objection` goes on from "which", about a file that is there.
    void check_unused(const std::string& path, std::string_view objection = "no run wrote") const;

private:
    /// `is_ours` is asked only of a file that exists. `objection` says what the file is otherwise.
    void decide(const std::string& path, const std::function<bool()>& is_ours,
                std::string_view objection) const;

    bool is_forced_;
    bool offers_force_;
    std::set<std::string> inputs_;  // with their links followed
};

}  // namespace dusknet
