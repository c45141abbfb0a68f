#include "base/finite.h"
#include "tasks/classify/classify.h"

namespace dusknet {
namespace {

class Number final : public Result {
public:
    /// It keeps a float's seven digits, but all of those before the point.
    explicit Number(double value)
        : value_(value),
          digits_(std::abs(value) < 1e6 ? fmt::format("{:.7g}", value)
                                        : fmt::format("{:.0f}", value)) {}

    std::vector<std::string> lines(const Legend& /*legend*/) const override {
        return {digits_};
    }

    void add_to(Json& object, const Legend& /*legend*/) const override {
        object.set("value", Json::parse(digits_));
    }

    std::string csv(const Legend& /*legend*/) const override {
        return digits_;
    }

    std::vector<Detection> detections() const override {
        return {{0, static_cast<float>(value_), {}}};
    }

private:
    double value_;
    std::string digits_;
};

/// Gives each sample some numbers. Darknet's classifiers may end with a [cost] too, so the outputs
/// are ranked like classes, unless a row has just one.
class Regress final : public Classify {
public:
    bool takes(const DataSpec& spec) const override {
        return spec.targets.kind == TargetKind::dense;
    }

    SharedResult decode(const Outputs& outputs, const Selection& selection) const override {
        const float* values = outputs.values.back();
        if (outputs.image || outputs.network.output_shape().size() > 1 || !all_finite(values, 1)) {
            return Classify::decode(outputs, selection);
        }
        const std::optional<ColumnEncoding>& column = outputs.model.encoding().target;
        return std::make_shared<Number>(column ? column->restore(*values) : *values);
    }

    std::string_view csv_header(const Architecture& network) const override {
        return network.output_shape().size() > 1 ? Classify::csv_header(network) : "prediction";
    }
};

}  // namespace

const Task& regress_task() {
    static const Regress task;
    return task;
}

}  // namespace dusknet
