#include <fmt/format.h>

#include "base/fail.h"
#include "base/files.h"
#include "base/json.h"
#include "base/lists.h"
#include "base/text.h"
#include "cli/anchor_search.h"
#include "cli/commands/commands.h"
#include "cli/common.h"
#include "tasks/task.h"

namespace dusknet::cli {
namespace {

/// All `num` anchors of a head, with those that its mask leaves out.
std::vector<BoxSize> anchors_in(Section head) {
    const std::vector<double> sides = head.numbers("anchors", at_least_zero);
    const Index count = std::min<Index>(head.integer("num", 1), std::ssize(sides) / 2);
    std::vector<BoxSize> anchors(count);
    for (Index i = 0; i < count; ++i) {
        anchors[i] = {sides[2 * i], sides[2 * i + 1]};
    }
    return anchors;
}

Json anchors_as_json(const std::vector<BoxSize>& anchors) {
    return transformed(anchors, [](BoxSize one) { return Json::array({one.width, one.height}); });
}

std::string anchors_as_cfg_line(const std::vector<BoxSize>& anchors) {
    const auto as_text = [](BoxSize one) {
        return fmt::format("{},{}", one.width, one.height);
    };
    return "anchors=" + join(transformed(anchors, as_text), ", ");
}

}  // namespace

int anchors_command(Arguments& arguments) {
    arguments.describe(
        "Find anchors that suit a data set's training boxes, and compare them with the cfg's.",
        {"anchors yolov4-tiny.cfg --data data/digit-scenes"});
    CommonOptions common(arguments);
    std::string data;
    std::optional<Index> count;
    std::optional<Index> seed;
    bool json = false;
    arguments.add({data_option(data),
                   {"count N", &count, "How many anchors (default: the cfg's num)", anchor_counts},
                   {"seed N", &seed, "The seed of the search (default: 1)", any_seed},
                   json_option(json)});
    common.parse();

    const Model model = common.open_on_cpu({.needs_names = false});
    require_option(model, "boxes", "anchors");
    const Layer& head = *model.architecture().objectives.back();
    if (head.box_coder->anchors.empty()) {
        fail("{} needs no anchors, because its head is [detect]", common.cfg_path());
    }
    Section keys = model.cfg().layers[head.index];
    const Index num = keys.integer("num", 1);
    const bool in_cells = keys.type() == "region";
    const InputSpec& input = model.data_spec().input;
    const AnchorSearch search({data_path_for(model, data), input, count.value_or(num), seed,
                               in_cells ? head.shape : input.shape, in_cells ? 2 : 0});

    const std::vector<BoxSize> present = anchors_in(keys);
    const double iou = mean_best_iou(search.boxes, search.anchors);
    const double present_iou = mean_best_iou(search.boxes, present);
    if (json) {
        const Json object = Json::object({{"anchors", anchors_as_json(search.anchors)},
                                          {"mean_iou", iou},
                                          {"cfg_anchors", anchors_as_json(present)},
                                          {"cfg_mean_iou", present_iou},
                                          {"unit", in_cells ? "cells" : "pixels"},
                                          {"boxes", Index{std::ssize(search.boxes)}}});
        print_json(object);
        return 0;
    }
    fmt::print(stderr, "Measured {} boxes from {}\n", search.boxes.size(),
               search.data.train->source);
    fmt::print("{}\nMean best IoU: {:.1f}% with these, and {:.1f}% with the cfg's\n",
               anchors_as_cfg_line(search.anchors), 100 * iou, 100 * present_iou);
    if (count.value_or(num) != num) {
        fmt::print(
            stderr,
            "The cfg has num={}, so change each head's num{} and the filters before it too\n", num,
            in_cells ? "" : ", its mask");
    }
    return 0;
}

}  // namespace dusknet::cli
