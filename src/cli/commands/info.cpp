#include <fmt/core.h>

#include "base/json.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common.h"
#include "network/weights.h"

namespace dusknet::cli {
namespace {

std::string as_identifier(std::string name) {
    std::replace(name.begin(), name.end(), ' ', '_');
    return name;
}

struct Spread {
    double least = INFINITY;
    double most = -INFINITY;
    double mean = 0;
    double deviation = 0;

    explicit Spread(const Parameter& parameter) {
        const std::span<const float> values(parameter.values.read(), parameter.size());
        const auto count = static_cast<double>(values.size());
        for (const double value : values) {
            least = std::min(least, value);
            most = std::max(most, value);
            mean += value / count;
        }
        for (const double value : values) {
            deviation += (value - mean) * (value - mean) / count;
        }
        deviation = std::sqrt(deviation);
    }
};

struct Info {
    const Architecture& network;
    bool has_weights;
    double inference_bytes;
    std::optional<double> training_bytes;  // absent if the network has no loss

    double flops() const {
        double total = 0;
        for (const auto& layer : network.layers) {
            total += 2 * layer->multiply_adds();
        }
        return total;
    }
};

std::string json_shape(const Shape& shape) {
    return fmt::format("[{}, {}, {}]", shape.channels, shape.height, shape.width);
}

std::string json_arrays(Layer& layer) {
    std::vector<std::string> arrays;
    for (const Parameter* parameter : layer.own_parameters()) {
        const Spread spread(*parameter);
        arrays.push_back(fmt::format(
            R"({{"name": {}, "min": {}, "max": {}, "mean": {}, "deviation": {}}})",
            json_string(as_identifier(std::string(parameter->name))), json_number(spread.least),
            json_number(spread.most), json_number(spread.mean), json_number(spread.deviation)));
    }
    return fmt::format(R"(, "arrays": {})", json_list(arrays));
}

void print_info_json(const Info& info) {
    std::vector<std::string> layers;
    for (const auto& layer : info.network.layers) {
        layers.push_back(fmt::format(
            R"({{"type": {}, "output": {}, "parameters": {}, "flops": {:.0f}{}}})",
            json_string(layer->type), json_shape(layer->shape), count_parameters(*layer),
            2 * layer->multiply_adds(), info.has_weights ? json_arrays(*layer) : ""));
    }
    fmt::print(
        R"({{"parameters": {}, "flops": {:.0f}, "inference_bytes": {:.0f}, "training_bytes": {}, "input": {}, "layers": {}}})"
        "\n",
        count_parameters(info.network.layers), info.flops(), info.inference_bytes,
        info.training_bytes ? fmt::format("{:.0f}", *info.training_bytes) : "null",
        json_shape(info.network.options.input), json_list(layers));
}

void print_row(std::string_view number, std::string_view type, std::string_view shape,
               std::string_view parameters, std::string_view flops, std::string_view summary) {
    const std::string row = fmt::format("{:>5}  {:<14}{:>14}{:>12}{:>10}  {}", number, type, shape,
                                        parameters, flops, summary);
    fmt::print("{}\n", row.substr(0, row.find_last_not_of(' ') + 1));
}

/// The layer's options, with whether it is frozen and whose parameters it uses.
std::string describe_options(Layer& layer) {
    std::vector<std::string> parts{layer.summary()};
    if (layer.shares_with != nullptr) {
        parts.push_back(fmt::format("shares layer {}", layer.shares_with->index));
    }
    if (!layer.parameters().empty() && !layer.learns()) {
        parts.emplace_back("frozen");
    }
    std::erase(parts, "");
    std::string text;
    for (const std::string& part : parts) {
        text += fmt::format("{}{}", text.empty() ? "" : ", ", part);
    }
    return text;
}

void print_spreads(const Layers& layers) {
    fmt::print("\n{:>5}  {:<18}{:>12}{:>12}{:>12}{:>12}\n", "layer", "array", "min", "max", "mean",
               "deviation");
    for (const auto& layer : layers) {
        for (const Parameter* parameter : layer->own_parameters()) {
            const Spread spread(*parameter);
            fmt::print("{:>5}  {:<18}{:>12.4g}{:>12.4g}{:>12.4g}{:>12.4g}\n", layer->index,
                       parameter->name, spread.least, spread.most, spread.mean, spread.deviation);
        }
    }
}

void print_info_table(const Info& info) {
    const Architecture& network = info.network;
    print_row("layer", "type", "output", "parameters", "MFLOP", "options");
    print_row("", "input", network.options.input.text(), "", "", "");
    for (const auto& layer : network.layers) {
        const Index parameters = count_parameters(*layer);
        const double megaflops = 2 * layer->multiply_adds() / 1e6;
        print_row(std::to_string(layer->index), layer->type, layer->shape.text(),
                  parameters > 0 ? std::to_string(parameters) : "",
                  megaflops > 0 ? fmt::format("{:.2f}", megaflops) : "", describe_options(*layer));
    }
    fmt::print("\n{} parameters; {:.1f} MFLOP for one sample\n", count_parameters(network.layers),
               info.flops() / 1e6);
    fmt::print("Memory on the CPU: {} to run one sample{}\n", describe_bytes(info.inference_bytes),
               info.training_bytes
                   ? fmt::format(", {} to train", describe_bytes(*info.training_bytes))
                   : "");
    if (info.has_weights) {
        print_spreads(network.layers);
    }
}

}  // namespace

int info_command(Arguments& arguments) {
    arguments.describe(
        "Check a cfg, and show its layers with their outputs as channels x height x width.",
        {"info cfg/mnist.cfg", "info cfg/mnist.cfg backup/mnist_final.weights"});
    CommonOptions common(arguments);
    std::string weights;
    bool json = false;
    arguments.optional("WEIGHTS", weights,
                       "Weights, to show the range, mean and deviation of each array");
    arguments.flag("--json", json, "Print JSON");
    common.parse();

    const Architecture described = common.describe_for_cpu();
    const double inference_bytes = Plan::bytes_needed(common.describe_for_cpu(), {});
    std::optional<double> training_bytes;
    if (described.layers.back()->objective && described.learns() && !described.is_detector()) {
        for (const std::string& obstacle : described.training_obstacles) {
            print_warning(fmt::format("it runs, but will not train: {}", obstacle));
        }
        training_bytes = Plan::bytes_needed(common.describe_for_cpu(),
                                            {Mode::training, described.options.pass_batch()});
    }
    std::optional<Plan> loaded;
    if (!weights.empty()) {
        load_weights(loaded.emplace(common.describe_for_cpu(), PlanOptions{.fused = false}),
                     weights);
    }
    (json ? print_info_json
          : print_info_table)({loaded ? loaded->architecture() : described, loaded.has_value(),
                               inference_bytes, training_bytes});
    return 0;
}

}  // namespace dusknet::cli
