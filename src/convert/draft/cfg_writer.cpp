#include "convert/draft/cfg_writer.h"

#include <fmt/format.h>

#include <cctype>
#include <map>
#include <set>
#include <span>

#include "base/text.h"
#include "layers/parts/activations.h"

namespace dusknet {
namespace {

/// Keeps what a cfg is sure to read back: letters, digits, points and underscores.
std::string tidy_name(std::string_view suggestion) {
    constexpr size_t longest = 100;
    std::string name(suggestion.substr(0, longest));
    std::replace_if(
        name.begin(), name.end(),
        [](unsigned char letter) {
            return letter > 127 || (std::isalnum(letter) == 0 && letter != '.');
        },
        '_');
    return std::isdigit(name[0]) != 0 || parse_finite(name) ? "layer" + name : name;
}

std::string_view purpose_of_frozen(const DraftLayer& layer) {
    if (layer.is_affine()) {
        return "scales and shifts each channel";
    }
    return layer.padding ? "adds zeros around its input" : "moves pixels into channels";
}

class CfgWriter {
public:
    explicit CfgWriter(const Draft& draft) : draft_(draft) {
        for (Index i = 0; i < std::ssize(draft.layers); ++i) {
            const DraftLayer& layer = draft.layers[i];
            if (layer.type == "output") {  // whose name no other layer may take first
                reserve_name(i, tidy_name(layer.name.empty() ? "output" : layer.name));
            }
            for (size_t k = 0; k < layer.inputs.size(); ++k) {
                const bool is_implied =
                    k == 0 && layer.inputs[0] == i - 1 && layer.input_keys.empty();
                if (!is_implied) {
                    referred_to_.insert(layer.inputs[k]);
                }
            }
        }
    }

    WrittenLayers write() {
        if (referred_to_.contains(network_input)) {
            written_.text += "\n# This passes the input on, so that later layers can refer to it.";
            begin_section("activation");
            reserve_name(network_input, "input");
            add_line("name=" + names_.at(network_input));
        }
        for (Index i = 0; i < std::ssize(draft_.layers); ++i) {
            write_layer(i);
        }
        return written_;
    }

private:
    void begin_section(std::string_view type) {
        written_.text += fmt::format("\n[{}]\n", type);
        ++sections_;
    }

    void add_line(std::string_view line) {
        written_.text += fmt::format("{}\n", line);
    }

    void reserve_name(Index layer, const std::string& wanted) {
        std::string name = wanted;
        while (!taken_.insert(name).second) {
            name = fmt::format("{}_{}", wanted, ++counts_[wanted] + 1);
        }
        names_[layer] = name;
    }

    void add_references(std::string_view key, std::span<const Index> layers) {
        std::string list;
        for (const Index layer : layers) {
            list += (list.empty() ? "" : ", ") + names_.at(layer);
        }
        add_line(fmt::format("{}={}", key, list));
    }

    void write_layer(Index number) {
        const DraftLayer& layer = draft_.layers[number];
        const std::span<const Index> inputs = layer.inputs;
        // A general layer can name its first input, but another reads the layer before it.
        const bool branches =
            layer.input_keys.empty() && !inputs.empty() && inputs[0] != number - 1;
        if (branches && !layer.is_general) {
            begin_section("route");
            add_references("layers", inputs.first(1));
        }
        if (layer.is_frozen) {
            written_.text += fmt::format("\n# This only {}.", purpose_of_frozen(layer));
        }
        written_.sections.push_back(sections_);
        begin_section(layer.type);
        if (!names_.contains(number) &&
            (!layer.biases.empty() || !layer.parameters.empty() || referred_to_.contains(number))) {
            reserve_name(number, layer.name.empty()
                                     ? fmt::format("{}{}", layer.type, ++counts_[layer.type])
                                     : tidy_name(lower_case(layer.name)));
        }
        if (names_.contains(number)) {
            add_line("name=" + names_.at(number));
        }
        for (size_t i = 0; i < layer.input_keys.size(); ++i) {
            const size_t count =
                (inputs.size() - (layer.last_input_key.empty() ? 0 : 1)) / layer.input_keys.size();
            add_references(layer.input_keys[i], inputs.subspan(i * count, count));
        }
        if (!layer.last_input_key.empty()) {
            add_references(layer.last_input_key, inputs.last(1));
        }
        if (branches && layer.is_general) {
            add_references("from", inputs);
        } else if (layer.input_keys.empty() && inputs.size() > 1) {
            add_references("from", inputs.subspan(1));
        }
        for (const std::string& key : layer.keys) {
            add_line(key);
        }
        write_output_stage(layer);
    }

    void write_output_stage(const DraftLayer& layer) {
        if (layer.normalization && !layer.weights.empty()) {
            add_line("batch_normalize=1");
        }
        if (layer.normalization && layer.normalization->epsilon != variance_epsilon) {
            add_line(fmt::format("epsilon={}", layer.normalization->epsilon));
        }
        // Only the layers with weights have another default than linear.
        if (layer.activation &&
            (*layer.activation != Activation::linear || !layer.weights.empty())) {
            add_line(fmt::format("activation={}", name_of(*layer.activation)));
        }
        if (layer.is_frozen) {
            add_line("frozen=1");
        }
    }

    const Draft& draft_;
    WrittenLayers written_;
    Index sections_ = 0;
    std::set<Index> referred_to_;
    std::map<Index, std::string> names_;
    std::set<std::string> taken_;
    std::map<std::string, Index> counts_;  // of the names made from each word
};

}  // namespace

WrittenLayers write_layers(const Draft& draft) {
    return CfgWriter(draft).write();
}

}  // namespace dusknet
