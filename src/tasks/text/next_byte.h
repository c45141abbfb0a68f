#pragma once

#include <span>
#include <string>

#include "network/plan/plan.h"
#include "tasks/text/text_form.h"

namespace dusknet {

/// Follows a text as it grows, and gives a model's probabilities for the byte that comes next.
///
/// If the layers can stream, each byte takes one pass of a single token. When their context is
/// full, they start again from its newer half. Any other network reads a whole window for each
/// prediction.
class NextByte {
public:
    /// Throws unless it is a model of text.
    explicit NextByte(Model& model);

    /// Stands for what came before a text, so that the text starts as a line does.
    static constexpr char filler = '\n';

    const TextForm& form() const {
        return form_;
    }

    Plan& plan() {
        return plan_;
    }

    void append(char byte);

    /// One for each byte of the vocabulary, valid until the next call. A byte must have come.
    std::span<const float> probabilities();

private:
    Index run_window();
    void stream(char byte);
    void run(std::string_view bytes);

    TextForm form_;
    ReceptiveField receptive_field_;
    Plan plan_;
    Buffer input_;
    std::string recent_;  // the text's end, as far as the context goes
    Index position_ = 0;  // how many tokens the layers' state holds
};

}  // namespace dusknet
