#pragma once

#include "base/json.h"
#include "compute/cpu/roofline.h"
#include "train/benchmark.h"

namespace dusknet::cli {

/// What `bench --layers` prints: each layer's time and, on a CPU, how near that is to its limit.
class LayerTimesReport {
public:
    LayerTimesReport(const Plan& plan, const Profile& profile, Index batch);

    void print() const;
    void add_to(Json& object) const;

private:
    /// The least time that a layer could take, and the resource that sets it.
    struct Limit {
        double seconds;
        std::string_view bound;
    };

    struct Row {
        const Layer& layer;
        LayerTimes times;
        Index passes;  // over the layer's products: forward, weight gradient and input gradient
        double gflops;
        double share;  // of the step
        std::optional<Limit> limit;

        double of_limit() const {
            return limit->seconds / (times.forward + times.backward);
        }
    };

    Limit limit_of(Layer& layer, Index batch, Index passes, double operations);

    std::optional<cpu::Roofline> roofline_;
    std::vector<std::string> chains_;  // such as "4-6"
    std::vector<Row> rows_;
};

}  // namespace dusknet::cli
