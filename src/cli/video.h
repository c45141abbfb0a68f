#pragma once

#include "cli/common.h"
#include "predict/recognizer.h"

namespace dusknet::cli {

struct VideoJob {
    std::string source;
    Selection selection;
    std::string drawing{};  // the video to write, if any
    std::string labels{};   // the folder for the frames and their label files, if any
    OutputGuard guard{};
};

/// Is given a frame's number, its time in seconds, and what was found in it.
using FramePrinter = std::function<void(Index, double, const ImageResult&)>;

/// Takes each frame through the model, until the video ends or the user stops it.
void test_video(Model& model, const VideoJob& job, const FramePrinter& print);

}  // namespace dusknet::cli
