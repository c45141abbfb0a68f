#include "tasks/multilabel/multilabel.h"

#include "base/finite.h"
#include "tasks/classify/classify.h"

namespace dusknet {
namespace {

class ChosenLabels final : public RankedClasses {
public:
    using RankedClasses::RankedClasses;

    std::vector<std::string> lines(const Legend& legend) const override {
        const std::vector<std::string> all = RankedClasses::lines(legend);
        return all.empty() ? std::vector<std::string>{"nothing found"} : all;
    }
};

/// Gives each sample any number of classes: those that pass their thresholds.
class ChooseLabels final : public Classify {
public:
    bool takes(const DataSpec& spec) const override {
        return spec.targets.task == "multilabel";
    }

    SharedResult decode(const Outputs& outputs, const Selection& selection) const override {
        const Index classes = outputs.network.classes();
        const float* probabilities = outputs.values.back();
        if (!all_finite(probabilities, classes)) {
            return nullptr;
        }
        const float* thresholds = thresholds_of(outputs.network).values.on(host()).read();
        std::vector<Detection> chosen;
        for (Index i = 0; i < classes; ++i) {
            if (selection.threshold == 0 ||
                probabilities[i] > selection.threshold.value_or(thresholds[i])) {
                chosen.push_back({i, probabilities[i], {}});
            }
        }
        return std::make_shared<ChosenLabels>(std::move(chosen), selection.top.value_or(classes));
    }

    bool has_option(std::string_view name) const override {
        return name == "ranking";
    }

    std::pair<std::string_view, std::string_view> noun_and_layers() const override {
        return {"a classifier with several labels", "[multilabel]"};
    }
};

}  // namespace

const Task& multilabel_task() {
    static const ChooseLabels task;
    return task;
}

}  // namespace dusknet
