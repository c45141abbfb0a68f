#include "cli/reports/layer_times.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/lists.h"

namespace dusknet::cli {

LayerTimesReport::LayerTimesReport(const Plan& plan, const Profile& profile, Index batch) {
    for (const LayerChain& chain : plan.chains()) {
        chains_.push_back(
            fmt::format("{}-{}", chain.layers.front()->index, chain.layers.back()->index));
    }
    for (const auto& layer : plan.layers()) {
        const LayerTimes time = profile.layers[layer->index];
        if (time.forward == 0) {
            continue;
        }
        const bool goes_back = time.backward > 0;
        const Index passes =
            1 + (goes_back && layer->learns() ? 1 : 0) + (layer->inputs[0].gradient ? 1 : 0);
        const double seconds = time.forward + time.backward;
        const double operations = 2 * layer->multiply_adds * static_cast<double>(batch * passes);
        std::optional<Limit> limit;
        if (layer->device->gpu() == nullptr) {
            limit = limit_of(*layer, batch, passes, operations);
        }
        rows_.push_back(
            {*layer, time, passes, operations / seconds / 1e9, seconds / profile.step, limit});
    }
}

/// Each pass must touch the layer's inputs, output and parameters, or their gradients, once.
LayerTimesReport::Limit LayerTimesReport::limit_of(Layer& layer, Index batch, Index passes,
                                                   double operations) {
    if (!roofline_) {
        roofline_.emplace();
    }
    const Index inputs = sum_of(layer.inputs, [](const Input& one) { return one.shape.size(); });
    const Index floats =
        batch * (inputs + layer.shape.size()) + sum_of(layer.parameters(), &Parameter::size);
    const auto bytes = static_cast<double>(bytes_of(floats));
    const double moving = static_cast<double>(passes) * bytes / roofline_->bytes_per_second(bytes);
    const double computing = operations / roofline_->operations_per_second();
    return computing > moving ? Limit{computing, "compute"} : Limit{moving, "memory"};
}

void LayerTimesReport::print() const {
    constexpr std::string_view columns =
        "{:>5}  {:<14}{:>12}  {:<20}{:>7}{:>12}{:>13}{:>9}{:>7}{:>10}  {}\n";
    fmt::print(columns, "layer", "type", "output", "kernel", "passes", "forward ms", "backward ms",
               "GFLOP/s", "share", roofline_ ? "of limit" : "", roofline_ ? "bound" : "");
    const auto unless_zero = [](double value, int decimals) {
        return value > 0 ? fmt::format("{:.{}f}", value, decimals) : "";
    };
    for (const Row& row : rows_) {
        const Layer& layer = row.layer;
        fmt::print(columns, layer.index, layer.type, layer.shape.text(), layer.kernel_name,
                   row.passes, unless_zero(1e3 * row.times.forward, 3),
                   unless_zero(1e3 * row.times.backward, 3),
                   unless_zero(row.gflops, row.gflops < 10 ? 1 : 0),
                   fmt::format("{:.1f}%", 100 * row.share),
                   row.limit ? fmt::format("{:.0f}%", 100 * row.of_limit()) : "",
                   row.limit ? row.limit->bound : "");
    }
    fmt::print(
        "Layers that are not listed are fused into others or skipped. Outside layers: {:.1f}%\n",
        100 * std::max(1 - sum_of(rows_, &Row::share), 0.0));
    if (!chains_.empty()) {
        fmt::print("Timed one by one, though a step runs them as chains: layers {}\n",
                   fmt::join(chains_, ", "));
    }
    if (roofline_) {
        fmt::print(
            "These threads peak at {:.0f} GFLOP/s in float32. Winograd, zero-skipping, bf16 and "
            "int8 can pass that.\n",
            roofline_->operations_per_second() / 1e9);
    }
}

void LayerTimesReport::add_to(Json& object) const {
    Json list = Json::array();
    for (const Row& row : rows_) {
        Json entry = Json::object({{"layer", row.layer.index},
                                   {"type", row.layer.type},
                                   {"kernel", row.layer.kernel_name},
                                   {"passes", row.passes},
                                   {"forward_ms", 1e3 * row.times.forward},
                                   {"backward_ms", 1e3 * row.times.backward},
                                   {"gflops", row.gflops},
                                   {"share", row.share}});
        if (row.limit) {
            entry.set("limit_ms", 1e3 * row.limit->seconds);
            entry.set("bound", row.limit->bound);
        }
        list.push_back(entry);
    }
    object.set("layers", list);
    if (roofline_) {
        object.set("peak_gflops", roofline_->operations_per_second() / 1e9);
    }
}

}  // namespace dusknet::cli
