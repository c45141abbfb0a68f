#include "tasks/detect/training/training.h"

#include "base/fail.h"
#include "base/spelling.h"
#include "data/formats/darknet_data.h"
#include "data/formats/set_files.h"
#include "tasks/detect/training/adapting.h"
#include "tasks/detect/training/box_labels.h"
#include "tasks/detect/training/formats/label_folder.h"
#include "tasks/detect/training/metrics/average_precision.h"
#include "tasks/detect/training/onnx_outputs.h"
#include "tasks/training/task_training.h"

namespace dusknet {

// Each is defined in formats/.
DataFormat dota_format();
DataFormat ultralytics_format();
DataFormat coco_format();
DataFormat pascal_voc_format();
DataFormat cvat_format();
DataFormat labelme_format();
DataFormat darknet_boxes_format();

// In masks/training/.
DataFormat numbered_masks_format();

namespace {

using Detections = std::vector<Detection>;

constexpr float sure_probability = 0.25F;  // at which `test` shows a box
constexpr float faint_probability = sure_probability / 2;

bool is_sure(const Detection& detection) {
    return detection.probability >= sure_probability;
}

/// The score is the share of either model's sure boxes that the other finds too, if only faintly.
/// So a box that just crosses the threshold is no disagreement.
Score compare_boxes(const std::vector<Detections>& before, const std::vector<Detections>& now) {
    double sure = 0;
    double missed = 0;
    const auto look_for = [&](const Detections& wanted, const Detections& found) {
        for (const Detection& one : wanted) {
            const auto matches = [&](const Detection& other) {
                return other.number == one.number &&
                       intersection_over_union(one.box, other.box) > DetectionRules{}.overlap;
            };
            if (is_sure(one)) {
                ++sure;
                missed += std::ranges::any_of(found, matches) ? 0 : 1;
            }
        }
    };
    for (size_t i = 0; i < before.size(); ++i) {
        look_for(before[i], now[i]);
        look_for(now[i], before[i]);
    }
    const double drop = missed / std::max(sure, 1.0);
    return {1 - drop, drop};
}

}  // namespace

TaskTraining::Words DetectTraining::words() const {
    return {"mAP", "labelled photos", "detection", "; a detector has counters_per_class in [yolo]"};
}

DataSet DetectTraining::load(const DataRequest& request) const {
    if (request.options.arrays) {
        fail("{} is a detector, whose data must be the path of labelled images, and not arrays",
             request.spec.cfg_path);
    }
    return load_objects(request);
}

std::string DetectTraining::names_of_data(const std::string& path) const {
    return is_darknet_data(path) ? read_darknet_data(path).shown_names() : "";
}

std::unique_ptr<LabelWriter> DetectTraining::label_writer(const std::string& folder,
                                                          const std::vector<std::string>& images,
                                                          const Model& model,
                                                          const OutputGuard& guard) const {
    return std::make_unique<LabelFolder>(folder, images, model.names,
                                         model.architecture().classes(), guard);
}

std::vector<Adaptation> DetectTraining::adapt(const AdaptingSetup& setup) const {
    return adapt_detector(setup);
}

std::unique_ptr<Metric> DetectTraining::make_metric(const MetricSetup& setup) const {
    return std::make_unique<AveragePrecision>(setup);
}

std::shared_ptr<const Targets> DetectTraining::random_targets(const TargetSpec& spec, Random random,
                                                              Index sample) const {
    std::vector<LabelledBox> objects(spec.most_boxes);
    for (Index i = 0; LabelledBox & object : objects) {
        const Random own = random.stream(sample).stream(i++);
        const auto draw = [&](Index field, float least, float most) {
            return std::lerp(least, most, own.uniform(field));
        };
        object = {own.below(spec.classes, 0),
                  {draw(1, 0.2, 0.8), draw(2, 0.2, 0.8), draw(3, 0.05, 0.4), draw(4, 0.05, 0.4)}};
    }
    return std::make_shared<BoxLabels>(std::vector<std::vector<LabelledBox>>{objects});
}

std::vector<std::string> DetectTraining::command_to_try(const Architecture& /*network*/,
                                                        const DataSet& /*data*/,
                                                        const std::string& image) const {
    return {"test", image, spell_option("draw"), "drawn"};
}

Agreement DetectTraining::agreement(const Architecture& network, const SampleRun& run) const {
    const auto faint_detections = [&network](EndOutputs outputs) {
        const auto overlap = static_cast<float>(DetectionRules{}.overlap);
        return find_objects(network, outputs, network.input_shape(), faint_probability, overlap,
                            {.figures_in_class = 0})
            .value_or(Detections{});
    };
    return agreement_on(run, faint_detections, compare_boxes, [](const Detections& found) {
        return std::ranges::count_if(found, is_sure);
    });
}

bool DetectTraining::quantizes_heads() const {
    return false;
}

void DetectTraining::export_outputs(onnx::Graph& graph, const Architecture& network,
                                    const onnx::Values& outputs) const {
    add_detector_outputs(graph, network, outputs);
}

std::vector<std::string> DetectTraining::remarks(const Model& model, const DataSet& data) const {
    if (model.architecture().layers.back()->type != "detect") {
        return {};
    }
    return transformed(labels_of(*data.train).unused, [](const BoxLabels::Unused& part) {
        return fmt::format(
            "The labels have {}, but only boxes are learned; to learn those too, add {}", part.noun,
            spell_option("task", std::string(part.task)));
    });
}

/// A set may have boxes in one format and more in another.
DataSet load_objects(const DataRequest& request) {
    try {
        return load_samples(request, {dota_format(), ultralytics_format(), coco_format(),
                                      pascal_voc_format(), cvat_format(), labelme_format(),
                                      numbered_masks_format(), darknet_boxes_format()});
    } catch (const OnlyBoxes&) {
        DataRequest others = request;
        others.skips_text_labels = true;
        for (const DataFormat& format :
             {coco_format(), cvat_format(), labelme_format(), numbered_masks_format()}) {
            if (std::optional<DataSet> data = format.load(others)) {
                return std::move(*data);
            }
        }
        throw;
    }
}

bool may_hold_objects(const std::string& path) {
    const auto may_be_labels = [](const std::string& file) {
        return has_extension(file, {".txt", ".xml", ".json", ".yaml", ".yml", ".data"});
    };
    return is_folder(path) ? !SetFiles(path).images.empty() &&
                                 std::ranges::any_of(list_files(path), may_be_labels)
                           : may_be_labels(path);
}

const TaskTraining& detect_training() {
    static const DetectTraining training;
    return training;
}

}  // namespace dusknet
