#pragma once

#include <optional>
#include <string_view>

#include "spec/data_spec.h"

namespace dusknet {

/// How a model of the next byte takes text.
struct TextForm {
    Index context;      // the bytes in an input
    Index predictions;  // 1 for the byte after the input, or `context` for the one after each byte
    Index vocabulary;   // 256, or 128 for ASCII
    bool is_one_hot;    // a pixel of `vocabulary` channels for each byte, and not an id

    /// Nothing unless the network is such a model.
    static std::optional<TextForm> of(const DataSpec& spec);

    /// Throws unless the network is a model of the next byte.
    static TextForm required_of(const DataSpec& spec);

    /// The shape of an input of a single byte.
    Shape token_shape() const {
        return {is_one_hot ? vocabulary : 1, 1, 1};
    }

    /// Writes a token for each byte.
    void write(std::string_view bytes, float* input) const;

    /// Throws if a byte is beyond the vocabulary. `source` is for the message.
    void check(std::string_view text, const std::string& source) const;
};

/// Makes each line ending a line feed, so that a text means the same whichever system saved it.
std::string with_plain_line_ends(std::string text);

}  // namespace dusknet
