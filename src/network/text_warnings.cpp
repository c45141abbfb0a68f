#include "network/text_warnings.h"

#include <fmt/format.h>

#include "data/text_form.h"

namespace dusknet {

std::vector<std::string> text_warnings(const Architecture& network) {
    const std::optional<TextForm> form = TextForm::of(network.data);
    std::vector<std::string> warnings;
    for (const auto& layer : network.layers) {
        if (form && form->predictions > 1 && layer->reach() == Reach::all) {
            warnings.push_back(
                fmt::format("{} may see the bytes that are to be predicted, so the scores will be "
                            "far too good. Give "
                            "[attention] causal=1, and pad a wide convolution only on the left",
                            describe_layer(*layer)));
        }
    }
    const auto is_recurrent = [](const auto& layer) {
        return layer->reach() == Reach::past;
    };
    if (form && form->context == 1 && std::ranges::any_of(network.layers, is_recurrent)) {
        warnings.emplace_back(
            "each sample is a single byte, so the recurrent layers have nothing to remember; add "
            "--set "
            "time_steps=64");
    }
    return warnings;
}

}  // namespace dusknet
