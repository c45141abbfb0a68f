#pragma once

#include "tasks/task.h"

namespace dusknet {

class RankedClasses : public Result {
public:
    /// Keeps the `top` likeliest.
    RankedClasses(std::vector<Detection> found, Index top);

    std::vector<std::string> lines(const Legend& legend) const override;
    void add_to(Json& object, const Legend& legend) const override;
    std::string csv(const Legend& legend) const override;

    std::vector<Detection> detections() const override {
        return ranked_;
    }

private:
    std::vector<Detection> ranked_;
};

/// Gives each sample a class. Its result lists the likeliest.
class Classify : public Task {
public:
    bool takes(const DataSpec& spec) const override {
        return spec.targets.task == "classify" && spec.targets.kind == TargetKind::class_id;
    }

    SharedResult decode(const Outputs& outputs, const Selection& selection) const override;
    void check_outputs(const Architecture& network) const override;

    bool has_option(std::string_view name) const override {
        return name == "ranking" || name == "confusion";
    }

    std::pair<std::string_view, std::string_view> noun_and_layers() const override {
        return {"a classifier", "[softmax]"};
    }

    std::string_view csv_header(const Architecture& /*network*/) const override {
        return "prediction,probability";
    }
};

}  // namespace dusknet
