#pragma once

#include <string>
#include <vector>

#include "base/index.h"
#include "base/system/child.h"

namespace dusknet {

/// The ffmpeg program. Its messages() begin by describing its input.
class Ffmpeg : public Child {
public:
    enum class Role { decoder, encoder };

    /// Throws, with how to install it, if it is not on the PATH.
    Ffmpeg(Role role, std::vector<std::string> arguments);

    struct Ending {
        bool succeeded;
        std::string complaints;  // the first that it printed, on one line; may be empty
    };

    /// Closes the pipe, and waits for it to end.
    Ending finish();
};

/// Whether a file's extension is that of a kind of video.
bool is_named_as_video(const std::string& path);

}  // namespace dusknet
