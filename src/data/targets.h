#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/array.h"
#include "data/box.h"
#include "data/spec.h"

namespace dusknet {

/// The classes of all samples' predictions, as runs of one list of ids, such as a text's bytes.
/// The run of sample i begins at element `first + i * stride`.
struct TokenRuns {
    std::shared_ptr<const Array> ids;
    Index first = 0;
    Index stride = 1;
};

/// What a network should give for each sample: a class, tokens, values or boxes. An autoencoder's
/// samples have none of them.
class Targets {
public:
    Targets() = default;
    explicit Targets(std::vector<Index> classes);
    explicit Targets(std::vector<std::vector<LabelledBox>> boxes) : boxes_(std::move(boxes)) {}
    explicit Targets(TokenRuns tokens) : tokens_(std::move(tokens)) {}

    /// Integers are classes, and floats are the wanted outputs. Throws if they suit neither.
    Targets(Array array, const DataSpec& spec);

    /// One value for each sample, in steps of `unit`. `source` is for messages.
    Targets(const std::vector<float>& values, double unit, const std::string& source,
            const DataSpec& spec);

    /// What a difference of 1 between values amounts to in the data's own units.
    double unit() const {
        return unit_;
    }

    /// The greatest class plus one, or 0 unless each sample has a class.
    Index classes() const {
        return class_count_;
    }

    Index class_of(Index sample) const {
        return classes_[sample];
    }

    /// That of each sample.
    const std::vector<Index>& all_classes() const {
        return classes_;
    }

    bool has_tokens() const {
        return tokens_.ids != nullptr;
    }

    const TokenRuns& tokens() const {
        return tokens_;
    }

    /// Whether they can be read as class ids.
    bool has_ids() const {
        return class_count_ > 0 || has_tokens();
    }

    /// The class that one of a sample's predictions should give.
    Index id_of(Index sample, Index prediction) const;

    bool has_boxes() const {
        return !boxes_.empty();
    }

    const std::vector<LabelledBox>& boxes_of(Index sample) const {
        return boxes_[sample];
    }

    /// Writes a sample's target as a batch holds it. A dense target is in the order of memory, and
    /// for a class it is 1 at that output and 0 elsewhere.
    void read(Index sample, const TargetSpec& spec, float* target) const;

private:
    std::vector<Index> classes_;
    Index class_count_ = 0;
    TokenRuns tokens_;
    std::optional<Array> values_;
    bool are_channels_last_ = false;  // of values_
    double unit_ = 1;
    std::vector<std::vector<LabelledBox>> boxes_;
};

}  // namespace dusknet
