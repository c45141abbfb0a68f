#pragma once

// Our own file readers, for feeding with arbitrary bytes: by libFuzzer, and by readers_test.cpp.

#include <string>
#include <vector>

namespace dusknet {

struct FileReader {
    std::string name;

    /// Reads the file and uses what it holds. It may throw Error, and nothing else.
    void (*read)(const std::string& path);

    /// The contents of files that it accepts.
    std::vector<std::string> examples;

    /// How many changed examples the test tries. A reader that is slow has fewer.
    int trials = 1500;

    /// Of every so many of those, it must refuse one. Free text is seldom wrong.
    int trials_for_refusal = 3;
};

std::vector<FileReader> file_readers();

}  // namespace dusknet
