#include "cli/darknet/output.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "base/fail.h"
#include "base/files.h"
#include "base/json.h"
#include "base/output_files.h"
#include "tasks/detect/training/box_labels.h"

namespace dusknet::cli {

void print_as_darknet(const std::vector<Detection>& classes, const ClassNames& names) {
    for (const Detection& one : classes) {
        fmt::print("{}: {:f}\n", names.of(one.number), one.probability);
    }
}

void print_as_darknet(std::vector<Detection> objects, const Shape& image, const ClassNames& names,
                      bool extended) {
    std::ranges::stable_sort(objects, {}, [](const Detection& one) { return one.box.left(); });
    for (const auto& [number, probability, box, figure, cell, track] : objects) {
        const auto [left, top, width, height] = in_pixels(box, image);
        const std::string place = fmt::format(
            "\t(left_x: {:4}   top_y: {:4}   width: {:4}   height: {:4})", std::llround(left),
            std::llround(top), std::llround(width), std::llround(height));
        fmt::print("{}: {:.0f}%{}\n", names.of(number), 100 * probability, extended ? place : "");
    }
}

DarknetJsonFile::DarknetJsonFile(std::string path, const OutputGuard& guard)
    : path_(std::move(path)) {
    if (path_.empty()) {
        return;
    }
    guard.check(path_, FileKind::darknet_json);
    prepare_output_folder(folder_of(path_));
    if (is_file(path_)) {
        path_ = real_path(path_);
        earlier_ = temporary_name(path_);
        move_file(path_, earlier_);
    }
    file_ = open_file(path_, "wb");
    if (file_) {
        copy_permissions(earlier_, path_, file_, false);
        std::fputs("[\n", file_.get());  // a failure shows at the next write
        std::fflush(file_.get());
    }
}

DarknetJsonFile::~DarknetJsonFile() {
    if (!earlier_.empty()) {
        file_.reset();
        rename_file(earlier_, path_);
    }
}

void DarknetJsonFile::write(std::string_view text) {
    if (!path_.empty() && (!file_ || !write_bytes(file_, text) || std::fflush(file_.get()) != 0)) {
        fail_with_errno("write", path_);
    }
}

void DarknetJsonFile::finish() {
    write("\n]");
    remove_file(std::exchange(earlier_, ""));
}

void DarknetJsonFile::add(const std::string& image, const std::vector<Detection>& found,
                          const ClassNames& names) {
    Json objects = Json::array();
    for (const auto& [number, probability, box, figure, cell, track] : found) {
        const Json coordinates = Json::object({{"center_x", box.x},
                                               {"center_y", box.y},
                                               {"width", box.width},
                                               {"height", box.height}});
        objects.push_back(Json::object({{"class_id", number},
                                        {"name", names.of(number)},
                                        {"relative_coordinates", coordinates},
                                        {"confidence", probability}}));
    }
    write(frames_ > 0 ? ",\n" : "");
    write(
        Json::object({{"frame_id", ++frames_}, {"filename", image}, {"objects", objects}}).text());
}

void print_as_darknet(const DetectorScore& score, const ClassNames& names,
                      const DetectionRules& rules) {
    const DetectionCounts& all = score.overall;
    fmt::print("\n detections_count = {}, unique_truth_count = {}  \n", all.detections,
               all.objects);
    for (Index number = 0; const DetectionCounts& one : score.classes) {
        fmt::print("class_id = {}, name = {}, ap = {:.2f}%   \t (TP = {}, FP = {}) \n", number,
                   names.of(number), 100 * one.average_precision, one.true_positives,
                   one.false_positives);
        ++number;
    }
    const Index counted = all.true_positives + all.false_positives;
    const auto over = [](double part, Index whole) {
        return part / static_cast<double>(std::max<Index>(whole, 1));
    };
    fmt::print(
        "\n for conf_thresh = {:.2f}, precision = {:.2f}, recall = {:.2f}, F1-score = {:.2f} \n",
        rules.threshold, all.precision(), all.recall(),
        over(2 * static_cast<double>(all.true_positives), counted + all.objects));
    fmt::print(" for conf_thresh = {:.2f}, TP = {}, FP = {}, FN = {}, average IoU = {:.2f} % \n",
               rules.threshold, all.true_positives, all.false_positives,
               all.objects - all.true_positives, 100 * over(all.total_iou, counted));
    fmt::print("\n IoU threshold = {:2.0f} %, used {} \n", 100 * rules.iou,
               rules.points == 0 ? "Area-Under-Curve for each unique Recall"
                                 : fmt::format("{} Recall-points", rules.points));
    fmt::print(" mean average precision (mAP@{:.2f}) = {:f}, or {:.2f} % \n", rules.iou,
               all.average_precision, 100 * all.average_precision);
}

void report_as_darknet(const AnchorSearch& search, int decimals, const OutputGuard& guard) {
    const Samples& samples = *search.data.train;
    std::vector<Index> counts(search.data.classes);
    for (Index i = 0; i < samples.size(); ++i) {
        for (const LabelledBox& object : boxes_of(samples, i)) {
            ++counts[object.number];
        }
    }
    const std::string counters = fmt::format("counters_per_class = {}", fmt::join(counts, ", "));
    std::string anchors;
    for (const BoxSize& anchor : search.anchors) {
        anchors += fmt::format("{0}{1:3.{3}f},{2:3.{3}f}", anchors.empty() ? "" : ", ",
                               anchor.width, anchor.height, decimals);
    }
    guard.check("counters_per_class.txt", FileKind::darknet_counters);
    guard.check("anchors.txt", FileKind::darknet_anchors);
    write_file("counters_per_class.txt", counters);
    write_file("anchors.txt", anchors);
    fmt::print(
        "{}\n\n avg IoU = {:.2f} % \n\nSaving anchors to the file: anchors.txt \nanchors = {}\n",
        counters, 100 * mean_best_iou(search.boxes, search.anchors), anchors);
}

}  // namespace dusknet::cli
