#pragma once

// Tracking the detections of another program, in MOTChallenge's text files.

#include "jobs/options.h"
#include "tasks/result.h"

namespace dusknet {

/// Each frame's boxes, in pixels, by its number.
using MotFrames = std::map<Index, std::vector<Detection>>;

/// A row is: frame, id, left, top, width, height, and perhaps a score and more. Ids are ignored.
MotFrames read_mot_file(const std::string& path);

struct MotRequest {
    std::string detections{};
    std::string out{};
    double rate = 30;
    std::optional<double> threshold{};
    bool is_online = false;
    OutputGuard guard{};

    OptionList options();
};

/// Returns a sentence on what it has saved.
std::string track_mot_file(MotRequest request);

}  // namespace dusknet
