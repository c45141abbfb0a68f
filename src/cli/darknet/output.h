#pragma once

// Results in the forms that AlexeyAB's Darknet prints, for the scripts that read those.

#include "base/output_guard.h"
#include "base/system/disk.h"
#include "cli/anchor_search.h"
#include "spec/class_names.h"
#include "tasks/detect/training/metrics/average_precision.h"

namespace dusknet::cli {

/// `extended` adds each box's pixels.
void print_as_darknet(std::vector<Detection> objects, const Shape& image, const ClassNames& names,
                      bool extended);

/// Prints a classifier's likeliest classes.
void print_as_darknet(const std::vector<Detection>& classes, const ClassNames& names);

/// The array that -out writes. It grows with each image, so a run that is cut short keeps its work.
class DarknetJsonFile {
public:
    /// With no path, it writes nothing.
    DarknetJsonFile(std::string path, const OutputGuard& guard);

    /// Without finish(), it puts back the file that was there before.
    ~DarknetJsonFile();

    void add(const std::string& image, const std::vector<Detection>& found,
             const ClassNames& names);
    void finish();

private:
    void write(std::string_view text);

    std::string path_;
    std::string earlier_;  // where that file waits
    CFile file_{nullptr, std::fclose};
    Index frames_ = 0;
};

void print_as_darknet(const DetectorScore& score, const ClassNames& names,
                      const DetectionRules& rules);

/// Prints the anchors and the boxes in each class, and saves anchors.txt and
/// counters_per_class.txt.
void report_as_darknet(const AnchorSearch& search, int decimals, const OutputGuard& guard);

}  // namespace dusknet::cli
