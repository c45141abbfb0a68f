// A text file, for a model of the next byte.

#include "base/spelling.h"
#include "base/text.h"

#include "base/fail.h"
#include "base/files.h"
#include "base/unicode.h"
#include "data/formats/format.h"
#include "data/formats/hold_out.h"
#include "data/rows.h"
#include "tasks/text/text_form.h"

namespace dusknet {
namespace {

/// Windows of a part of the text. They are as far apart as each has predictions, so an epoch
/// predicts no byte twice.
class TextSamples final : public Samples {
public:
    TextSamples(const std::shared_ptr<const Array>& text, Range part, const TextForm& form,
                std::string name)
        : bytes_(reinterpret_cast<const char*>(text->row_bytes(part.begin)), part.size()),
          form_(form) {
        source = std::move(name);
        input_kind = form.is_one_hot ? InputKind::dense : InputKind::ids;
        const Index first_predicted = part.begin + form.context - form.predictions + 1;
        targets = std::make_shared<TokenRuns>(text, first_predicted, form.predictions);
    }

    Index size() const override {
        return (std::ssize(bytes_) - form_.context - 1) / form_.predictions + 1;
    }

    void read(Index sample, float* input) const override {
        form_.write(bytes_.substr(sample * form_.predictions, form_.context), input);
    }

private:
    std::string_view bytes_;  // which the targets keep alive
    TextForm form_;
};

/// A network for sequences takes any file as text if it can, and is told why if it cannot. Tables
/// are left to their own formats.
bool is_meant_as_text(const DataRequest& request) {
    const InputSpec& input = request.spec.input;
    const bool takes_sequences = input.kind == InputKind::ids || input.time_steps > 0;
    const bool is_named_as_text = has_extension(request.path, {".txt"});
    return is_file(request.path) && !is_named_as_rows(request.path) &&
           (TextForm::of(request.spec) || (takes_sequences && is_named_as_text));
}

/// The model learns bytes, so text of single bytes keeps its own, in whichever encoding. Only
/// UTF-16 is decoded.
std::string read_corpus(const std::string& path) {
    std::string bytes = read_file(path);
    if (!is_plain_text(bytes)) {
        return read_text(path, "text to learn from");
    }
    bytes.erase(0, bytes.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
    return bytes;
}

std::optional<DataSet> load_text(const DataRequest& request) {
    if (!is_meant_as_text(request)) {
        return std::nullopt;
    }
    const std::string& path = request.path;
    const TextForm form = TextForm::required_of(request.spec);
    if (has_extension(path, {".data"})) {
        fail(
            "{} is a model of text, so give it the text file itself, and not {}. To score another "
            "text, validate with {}",
            request.spec.cfg_path, path, spell_flag("all"));
    }
    if (request.for_training && request.spec.augmentation.changes_inputs()) {
        fail("{} takes text, which cannot be augmented; remove those keys", request.spec.cfg_path);
    }
    std::string bytes = with_plain_line_ends(read_corpus(path));
    form.check(bytes, path);
    const Index size = std::ssize(bytes);
    const bool takes_all = !request.for_training && request.options.validates_all;
    const Index held_out = takes_all ? size : size / 10;
    if (held_out <= form.context) {
        fail("{} has {}, but {} must be longer than the {} that {} reads at once", path,
             count_of(size, "byte"), takes_all ? "it" : "its last tenth, which validates,",
             form.context, request.spec.cfg_path);
    }

    const auto text =
        std::make_shared<const Array>(path, std::move(bytes), 0, uint8_type, std::vector{size});
    DataSet data;
    if (request.for_training) {
        data.train = std::make_unique<TextSamples>(text, Range{0, size - held_out}, form, path);
    } else if (!takes_all) {
        warn_of_taking_a_tenth(request);
    }
    data.valid = std::make_unique<TextSamples>(text, Range{size - held_out, size}, form,
                                               takes_all ? path : "the last tenth of " + path);
    return data;
}

}  // namespace

DataFormat text_format() {
    return {"a text file, but only if the cfg is a model of text, such as cfg/lstm.cfg", load_text};
}

}  // namespace dusknet
