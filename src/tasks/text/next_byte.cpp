#include "tasks/text/next_byte.h"

namespace dusknet {
namespace {

ReceptiveField receptive_field_of(const Architecture& network, const TextForm& form) {
    ReceptiveField most =
        form.predictions == form.context ? ReceptiveField::token : ReceptiveField::all;
    for (const auto& layer : network.layers) {
        // As in Darknet's cfgs with time_steps=1, whose input is one token already.
        const bool sees_one_token =
            layer->receptive_field >= ReceptiveField::window && form.context == 1;
        most = std::max(most, sees_one_token ? ReceptiveField::token : layer->receptive_field);
    }
    return most == ReceptiveField::window ? ReceptiveField::all
                                          : most;  // both take the whole context each time
}

PlanOptions plan_for(ReceptiveField receptive_field, const TextForm& form) {
    return receptive_field == ReceptiveField::all
               ? PlanOptions{}
               : PlanOptions{.input = form.token_shape(), .is_streaming = true};
}

}  // namespace

NextByte::NextByte(Model& model)
    : form_(TextForm::required_of(model.data_spec())),
      receptive_field_(receptive_field_of(model.architecture(), form_)),
      plan_(model, plan_for(receptive_field_, form_)),
      input_(plan_.architecture().input_shape().size()) {}

void NextByte::append(char byte) {
    if (std::ssize(recent_) == form_.context) {
        recent_.erase(0, 1);
    }
    recent_ += byte;
    if (receptive_field_ == ReceptiveField::context && position_ == form_.context) {
        position_ = 0;
        for (const char kept : std::string_view(recent_).substr(form_.context / 2)) {
            stream(kept);
        }
    } else if (receptive_field_ != ReceptiveField::all) {
        stream(byte);
    }
}

std::span<const float> NextByte::probabilities() {
    const Index prediction = receptive_field_ == ReceptiveField::all ? run_window() : 0;
    const Span output = plan_.output_of(plan_.layers().back()->index).on(host());
    return {output.read() + prediction * form_.vocabulary, static_cast<size_t>(form_.vocabulary)};
}

/// Returns which prediction follows the text. A short text goes where it would in training: at the
/// window's start if each byte has a prediction, and otherwise at its end.
Index NextByte::run_window() {
    const std::string filling(form_.context - recent_.size(), filler);
    run(form_.predictions == 1 ? filling + recent_ : recent_ + filling);
    return form_.predictions == 1 ? 0 : std::ssize(recent_) - 1;
}

void NextByte::stream(char byte) {
    run({&byte, 1});
    ++position_;
}

void NextByte::run(std::string_view bytes) {
    const Span input(input_, host());
    form_.write(bytes, input.overwrite());
    plan_.refresh();
    plan_.forward(input, {.batch = 1, .position = position_});
}

}  // namespace dusknet
