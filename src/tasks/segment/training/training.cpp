#include "tasks/detect/training/training.h"
#include "base/fail.h"
#include "base/spelling.h"
#include "tasks/segment/score_grid.h"
#include "tasks/segment/training/formats/mask_set.h"
#include "tasks/segment/training/mask_labels.h"
#include "tasks/segment/training/pixel_scores.h"
#include "tasks/training/task_training.h"

namespace dusknet {
namespace {

std::optional<DataSet> load_any_polygons(const DataRequest& request) {
    return may_hold_objects(request.path) ? std::optional(load_polygon_masks(request))
                                          : std::nullopt;
}

class SegmentTraining final : public TaskTraining {
public:
    Words words() const override {
        return {.score = "mIoU", .data = "photos with masks", .trial = "cell"};
    }

    DataSet load(const DataRequest& request) const override {
        if (request.options.arrays) {
            fail(
                "{} is a segmenter, whose data must be the path of photos with masks; for arrays, "
                "end it with [softmax] and spatial=1",
                request.spec.cfg_path);
        }
        return load_samples(
            request,
            {{"a folder of photos whose masks are named alike in masks/, or beside them "
              "as NAME_mask.png",
              load_mask_images},
             {"photos with the polygons of YOLO, COCO, LabelMe or CVAT", load_any_polygons}});
    }

    void check(const Model& /*model*/, const DataSet& data, const std::string& path,
               const Warn& /*warn*/) const override {
        const Samples& samples = data.train ? *data.train : *data.valid;
        const std::vector<Index> pixels = samples.targets->count_by_class(data.classes);
        const Index present = data.classes - std::ranges::count(pixels, 0);
        if (present < (data.train ? 2 : 1)) {
            fail("the masks in {} have {}, so there is nothing to tell apart", path,
                 present == 0 ? "only ignored pixels" : "only one class");
        }
    }

    /// Photos keep their own size, unless that would make the run long.
    std::vector<Adaptation> adapt(const AdaptingSetup& setup) const override {
        constexpr Bounds<double> sides{128, 416};
        constexpr Index pixels_in_run = 900'000'000;
        if (!setup.model.options().adapts) {
            return {};
        }
        const Index channels = setup.model.architecture().input_shape().channels;
        return choose_size_and_length(setup,
                                      input_like_photos(setup.samples, channels, sides.most, sides),
                                      "for the photos' sizes", pixels_in_run, {4, 40});
    }

    std::unique_ptr<Metric> make_metric(const MetricSetup& setup) const override {
        return std::make_unique<PixelScores>(setup);
    }

    std::shared_ptr<const Targets> random_targets(const TargetSpec& spec, Random random,
                                                  Index sample) const override {
        std::vector<std::uint8_t> cells(spec.shape.pixels());
        for (Index i = 0; std::uint8_t & cell : cells) {
            cell = random.stream(sample).below(spec.classes, i++);
        }
        return std::make_shared<MaskLabels>(std::vector{Mask::of_bytes(spec.shape.width, cells)},
                                            spec.classes);
    }

    std::vector<std::string> command_to_try(const Architecture& /*network*/,
                                            const DataSet& /*data*/,
                                            const std::string& image) const override {
        return {"test", image, spell_option("draw"), "drawn", spell_option("masks"), "found-masks"};
    }

    /// The score is the share of the output's cells that keep their class.
    Agreement agreement(const Architecture& network, const SampleRun& run) const override {
        using Cells = std::vector<std::uint8_t>;
        const auto classes_of = [grid = network.data.targets.shape](EndOutputs outputs) {
            Cells cells(grid.pixels());
            for (Index i = 0; i < grid.pixels(); ++i) {
                cells[i] = likeliest_of(outputs.back() + i * grid.channels, grid.channels);
            }
            return cells;
        };
        return agreement_on(run, classes_of, share_of_same_values<Cells>,
                            [](const Cells& cells) { return std::ssize(cells); });
    }

    bool quantizes_heads() const override {
        return false;
    }
};

}  // namespace

const TaskTraining& segment_training() {
    static const SegmentTraining training;
    return training;
}

}  // namespace dusknet
