#include "network/text_check.h"

#include "base/fail.h"
#include "base/files.h"
#include "data/text_form.h"

namespace dusknet {

void check_text_model(const Architecture& network, const std::string& data_path, const Warn& warn) {
    const std::optional<TextForm> form = TextForm::of(network.data);
    if (!form || !is_file(data_path)) {
        return;
    }
    for (const auto& layer : network.layers) {
        if (form->predictions > 1 && layer->receptive_field == ReceptiveField::all) {
            fail(
                "{}: {} may see the bytes that are to be predicted, so its scores would mean "
                "nothing. "
                "Give [attention] causal=1, and pad a wide convolution only on the left",
                network.path, describe_layer(*layer));
        }
    }
    const auto is_recurrent = [](const auto& layer) {
        return layer->receptive_field == ReceptiveField::past;
    };
    if (form->context == 1 && std::ranges::any_of(network.layers, is_recurrent)) {
        warn(
            "each sample is a single byte, so the recurrent layers have nothing to remember; add "
            "--set time_steps=64");
    }
}

}  // namespace dusknet
