#include "tasks/classify/training/training.h"

#include "base/text.h"
#include "data/formats/label_table.h"
#include "tasks/detect/training/box_labels.h"
#include "tasks/detect/training/training.h"
#include "tasks/multilabel/multilabel.h"
#include "tasks/multilabel/training/label_scores.h"

namespace dusknet {
namespace {

/// Any number of classes for each sample. Its target is 1 at each of them, and 0 elsewhere.
class LabelSets final : public Targets {
public:
    LabelSets(std::vector<std::vector<Index>> sets, Index classes)
        : sets_(std::move(sets)), classes_(classes) {}

    void read(Index sample, const TargetSpec& form, float* target) const override {
        std::fill_n(target, form.floats(), 0.0F);
        for (const Index number : sets_[sample]) {
            target[number] = 1;
        }
    }

    Index classes() const override {
        return classes_;
    }

    std::vector<Index> count_by_class(Index classes) const override {
        std::vector<Index> counts(classes);
        for (const std::vector<Index>& labels : sets_) {
            for (const Index number : labels) {
                ++counts[number];
            }
        }
        return counts;
    }

    std::string_view count_note() const override {
        return "  images, each of which may have several classes";
    }

    std::string caption(Index sample, const ClassNames& names) const override {
        const auto name_of = std::bind_front(&ClassNames::of, &names);
        return sets_[sample].empty() ? "-" : join(transformed(sets_[sample], name_of), ", ");
    }

    std::string digest() const override {
        return join(transformed(sets_, [](const auto& labels) { return join(labels, " "); }), "\n");
    }

private:
    std::vector<std::vector<Index>> sets_;
    Index classes_;
};

/// An image has the classes of its objects.
DataSet load_classes_of_objects(const DataRequest& request) {
    DataSet data = load_objects(request);
    for (Samples* samples : {data.train.get(), data.valid.get()}) {
        if (samples != nullptr) {
            const auto classes_in = [&](Index sample) {
                const std::vector<Index> all =
                    transformed(boxes_of(*samples, sample), &LabelledBox::number);
                const std::set<Index> each_once(all.begin(), all.end());
                return std::vector(each_once.begin(), each_once.end());
            };
            samples->targets = std::make_shared<LabelSets>(
                transformed(indices_below(samples->size()), classes_in), data.classes);
        }
    }
    return data;
}

class MultilabelTraining final : public ClassifyTraining {
public:
    Words words() const override {
        return {.score = "mAP", .data = "a table of labels", .trial = "sample"};
    }

    /// A crop could cut off the only thing that a label is for, so an imported classifier also
    /// comes to see more of each photo. It then has more to learn from each.
    std::optional<Cfg> take_over(const Model& model) const override {
        const Architecture& network = model.architecture();
        if (network.layers.back()->type != "softmax" || network.objectives.size() != 1 ||
            network.output_shape().pixels() > 1) {
            return std::nullopt;
        }
        Cfg cfg = model.cfg();
        cfg.layers.back() = Section("multilabel", cfg.path);
        for (const char* setting :
             {"resize=stretch", "crop_fraction=1", "min_area=0.7", "epochs=6"}) {
            if (network.options.adapts && !cfg.net.is_overridden(split(setting, '=')[0]) &&
                !cfg.net.is_overridden("max_batches")) {
                cfg.set(setting);
            }
        }
        return cfg;
    }

    bool is_implied_by(const std::string& path, const DataSpec& spec) const override {
        const std::optional<LabelTables> tables = LabelTables::find(path, spec);
        const auto has_several = [](const ImageWithLabels& image) {
            return image.labels.size() > 1;
        };
        return tables && std::ranges::any_of(tables->train.images, has_several);
    }

    DataSet load(const DataRequest& request) const override {
        if (request.options.arrays) {
            return ClassifyTraining::load(request);
        }
        if (const auto tables = LabelTables::find(request.path, request.spec)) {
            DataSet data = tables->load(request, [](auto labels, Index classes) {
                return std::make_shared<LabelSets>(std::move(labels), classes);
            });
            settle_classes(request, data);
            return data;
        }
        return may_hold_objects(request.path) ? load_classes_of_objects(request)
                                              : ClassifyTraining::load(request);
    }

    std::vector<Adaptation> adapt(const AdaptingSetup& /*setup*/) const override {
        return {};
    }

    std::unique_ptr<Metric> make_metric(const MetricSetup& setup) const override {
        return std::make_unique<LabelScores>(setup.network);
    }

    /// The score is how often the answer for a class stays the same.
    Agreement agreement(const Architecture& network, const SampleRun& run) const override {
        const Parameter& kept = thresholds_of(network);
        const auto labels = [limits = kept.to_file_order(kept.values)](EndOutputs outputs) {
            return transformed(indices_below(std::ssize(limits)),
                               [&](Index i) { return outputs.back()[i] > limits[i] ? 1 : 0; });
        };
        return agreement_on(run, labels, share_of_same_values<std::vector<int>>,
                            [](const auto&) { return 1; });
    }
};

}  // namespace

const TaskTraining& multilabel_training() {
    static const MultilabelTraining training;
    return training;
}

}  // namespace dusknet
