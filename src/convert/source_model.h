#pragma once

#include <map>

#include "convert/draft/draft.h"

namespace dusknet {

struct PreprocessingValue {
    std::string text;
    std::string origin;  // a file or a flag; empty if the value is only assumed
};

/// By key of [net].
using Preprocessing = std::map<std::string, PreprocessingValue, std::less<>>;

struct ImageSize {
    Index width = 0;
    Index height = 0;
};

/// What a source's output still needs, to be the probabilities of classes.
enum class Ending {
    as_it_is,
    logits,              // a softmax
    independent_logits,  // a sigmoid for each, since a sample may have several classes
    one_score            // a second class, besides the one that a logit or a sigmoid speaks for
};

/// What a reader makes of another framework's model.
struct SourceModel {
    Draft draft;
    Preprocessing preprocessing{};
    std::vector<std::string> class_names{};
    std::string encoding{};  // of a table, as its file has it
    std::string licence{};
    std::vector<std::string> notes{};  // what the user should know, as sentences

    Ending ending = Ending::as_it_is;

    /// Whether its input has a type such as uint8, which allows only the `mean` and `std` given
    /// here.
    bool takes_integers = false;
};

}  // namespace dusknet
