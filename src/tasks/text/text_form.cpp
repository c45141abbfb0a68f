#include "tasks/text/text_form.h"

#include "base/fail.h"

namespace dusknet {

std::optional<TextForm> TextForm::of(const DataSpec& spec) {
    const InputSpec& input = spec.input;
    const bool is_one_hot = input.kind != InputKind::ids;
    const TextForm form{input.sequence_length(), spec.targets.predictions(),
                        is_one_hot ? input.shape.channels : input.vocabulary, is_one_hot};
    const bool takes_bytes =
        (form.vocabulary == 128 || form.vocabulary == 256) && (!is_one_hot || input.time_steps > 0);
    const bool gives_bytes = spec.targets.kind == TargetKind::class_id &&
                             spec.targets.classes == form.vocabulary &&
                             (form.predictions == 1 || form.predictions == form.context);
    return takes_bytes && gives_bytes ? std::optional(form) : std::nullopt;
}

TextForm TextForm::required_of(const DataSpec& spec) {
    const std::optional<TextForm> form = of(spec);
    if (!form) {
        fail(
            "{} is not a model of text. That starts with an [embedding] of vocabulary=256, or has "
            "inputs=256 and time_steps in [net]. It ends with a [softmax] of 256 outputs, or with "
            "one that has spatial=1 and 256 channels for each byte of the input",
            spec.cfg_path);
    }
    return *form;
}

void TextForm::write(std::string_view bytes, float* input) const {
    for (const unsigned char byte : bytes) {
        if (is_one_hot) {
            std::fill_n(input, vocabulary, 0.0F);
            input[byte] = 1;
        } else {
            *input = byte;
        }
        input += token_shape().size();
    }
}

void TextForm::check(std::string_view text, const std::string& source) const {
    const auto beyond =
        std::ranges::find_if(text, [&](unsigned char byte) { return byte >= vocabulary; });
    if (beyond != text.end()) {
        fail("line {} of {} is not ASCII, which needs a vocabulary of 256, but the network has {}",
             1 + std::count(text.begin(), beyond, '\n'), source, vocabulary);
    }
}

std::string with_plain_line_ends(std::string text) {
    size_t kept = 0;
    for (size_t i = 0; i < text.size(); ++i) {
        if (text[i] != '\r' || text[i + 1] != '\n') {
            text[kept++] = text[i] == '\r' ? '\n' : text[i];
        }
    }
    text.resize(kept);
    return text;
}

}  // namespace dusknet
