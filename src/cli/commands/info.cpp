#include <fmt/format.h>

#include "base/json.h"
#include "base/lists.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common.h"
#include "network/plan/memory_check.h"
#include "train/trainer.h"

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
    const std::optional<Quantization>& quantization;
    const Provenance& provenance;
    bool has_weights;
    double inference_bytes;
    std::optional<double> training_bytes;  // absent if the network has no loss

    bool is_int8(const Layer& layer) const {
        return quantization && quantization->weights[layer.index] != nullptr;
    }

    double flops() const {
        return 2 * sum_of(network.layers, &Layer::multiply_adds);
    }
};

Json shape_as_json(const Shape& shape) {
    return Json::array({shape.channels, shape.height, shape.width});
}

/// A count keeps all of its digits, unless it is beyond any machine.
Json count_as_json(double count) {
    return count < 1e18 ? Json(static_cast<Index>(count)) : Json(count);
}

Json arrays_as_json(Layer& layer) {
    Json arrays = Json::array();
    for (const Parameter* parameter : layer.own_parameters()) {
        const Spread spread(*parameter);
        arrays.push_back(Json::object({{"name", as_identifier(std::string(parameter->name))},
                                       {"min", spread.least},
                                       {"max", spread.most},
                                       {"mean", spread.mean},
                                       {"deviation", spread.deviation}}));
    }
    return arrays;
}

void print_info_json(const Info& info) {
    Json layers = Json::array();
    for (const auto& layer : info.network.layers) {
        Json entry = Json::object({{"type", layer->type},
                                   {"output", shape_as_json(layer->shape)},
                                   {"parameters", count_parameters(*layer)},
                                   {"flops", count_as_json(2 * layer->multiply_adds)}});
        if (info.quantization) {
            entry.set("int8", Json::boolean(info.is_int8(*layer)));
        }
        if (info.has_weights) {
            entry.set("arrays", arrays_as_json(*layer));
        }
        layers.push_back(entry);
    }
    Json object = Json::object(
        {{"parameters", count_parameters(info.network.layers)},
         {"flops", count_as_json(info.flops())},
         {"inference_bytes", count_as_json(info.inference_bytes)},
         {"training_bytes", info.training_bytes ? count_as_json(*info.training_bytes) : Json()},
         {"input", shape_as_json(info.network.input_shape())},
         {"layers", layers}});
    for (const auto& [key, text] :
         {std::pair{"source", info.provenance.source}, {"licence", info.provenance.licence}}) {
        if (!text.empty()) {
            object.set(key, text);
        }
    }
    print_json(object);
}

void print_row(std::string_view number, std::string_view type, std::string_view shape,
               std::string_view parameters, std::string_view flops, std::string_view summary) {
    const std::string row = fmt::format("{:>5}  {:<14}{:>14}{:>12}{:>10}  {}", number, type, shape,
                                        parameters, flops, summary);
    fmt::print("{}\n", row.substr(0, row.find_last_not_of(' ') + 1));
}

/// The layer's options, with whether it is quantized or frozen, and whose parameters it uses.
std::string describe_options(const Info& info, Layer& layer) {
    std::vector<std::string> parts{layer.summary(), info.is_int8(layer) ? "int8" : ""};
    if (layer.shares_with != nullptr) {
        parts.push_back(fmt::format("shares layer {}", layer.shares_with->index));
    }
    if (!layer.parameters().empty() && !layer.learns()) {
        parts.emplace_back("frozen");
    }
    std::erase(parts, "");
    return join(parts, ", ");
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
    print_row("", "input", network.input_shape().text(), "", "", "");
    for (const auto& layer : network.layers) {
        const Index parameters = count_parameters(*layer);
        const double megaflops = 2 * layer->multiply_adds / 1e6;
        print_row(std::to_string(layer->index), layer->type, layer->shape.text(),
                  parameters > 0 ? std::to_string(parameters) : "",
                  megaflops > 0 ? fmt::format("{:.2f}", megaflops) : "",
                  describe_options(info, *layer));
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
    if (const auto& [source, licence] = info.provenance; !source.empty()) {
        fmt::print("\nSource: {}\nLicence: {}\n", excerpt(source),
                   licence.empty() ? "not known" : excerpt(licence));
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
    arguments.add({json_option(json)});
    common.parse();

    Model model = common.open_on_cpu({.weights = if_given(weights), .needs_names = false});
    size_input_by_data(model);
    const Architecture& network = model.architecture();
    if (network.data.input.is_unsized) {
        print_warning(
            "the cfg leaves the input's size to a table, so these figures are for one input; to "
            "count a table's, add --set data=FILE.csv");
    }
    Info info{network,          model.quantization,      model.provenance,
              !weights.empty(), bytes_needed(model, {}), std::nullopt};
    if (network.has_loss() && network.learns() && !model.quantization) {
        for (const std::string& obstacle : network.training_obstacles) {
            print_warning(fmt::format("it runs, but will not train: {}", obstacle));
        }
        info.training_bytes = bytes_needed(model, training_plan(model));
    }
    (json ? print_info_json : print_info_table)(info);
    return 0;
}

}  // namespace dusknet::cli
