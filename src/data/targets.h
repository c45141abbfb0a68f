#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/array.h"
#include "spec/class_names.h"

namespace dusknet {

/// What a network should give for each sample of a split. An autoencoder's samples have a plain
/// Targets, which holds nothing. The kinds below come from formats that several tasks read.
class Targets {
public:
    virtual ~Targets() = default;

    /// The form in which a batch holds them, for a network that wants `spec`.
    virtual TargetSpec form_for(const DataSpec& spec) const;

    /// Writes a sample's target in such a form. A dense one is in the order of memory.
    virtual void read(Index /*sample*/, const TargetSpec& /*form*/, float* /*target*/) const {}

    /// The greatest class plus one, or 0 unless each sample has a class.
    virtual Index classes() const {
        return 0;
    }

    /// How many samples, or whatever count_note() says, each of the classes has.
    virtual std::vector<Index> count_by_class(Index classes) const {
        return std::vector<Index>(classes);
    }

    virtual std::string_view count_note() const {
        return {};
    }

    /// What to write below a sample's picture.
    virtual std::string caption(Index /*sample*/, const ClassNames& /*names*/) const {
        return {};
    }

    /// Text that changes whenever the targets do. Checkpoints keep its checksum.
    virtual std::string digest() const {
        return {};
    }

    /// What the digest covers, for the message when it has changed.
    virtual std::string_view digest_subject() const {
        return "the classes' names, or the samples' labels";
    }

    /// Null if the targets are of another kind.
    template <class Kind>
    const Kind* as() const {
        return dynamic_cast<const Kind*>(this);
    }
};

/// A class for each of a sample's predictions. In dense form, it is 1 at that output and 0
/// elsewhere.
class IdTargets : public Targets {
public:
    virtual Index id_of(Index sample, Index prediction) const = 0;

    TargetSpec form_for(const DataSpec& spec) const override;
    void read(Index sample, const TargetSpec& form, float* target) const override;
};

/// One class for each sample.
class ClassLabels final : public IdTargets {
public:
    explicit ClassLabels(std::vector<Index> labels);

    Index id_of(Index sample, Index /*prediction*/) const override {
        return labels_[sample];
    }

    Index classes() const override {
        return classes_;
    }

    std::vector<Index> count_by_class(Index classes) const override;
    std::string caption(Index sample, const ClassNames& names) const override;
    std::string digest() const override;

private:
    std::vector<Index> labels_;
    Index classes_ = 0;
};

/// Runs of one list of ids, such as a text's bytes. Sample i's run begins at `first + i * stride`.
class TokenRuns final : public IdTargets {
public:
    TokenRuns(std::shared_ptr<const Array> ids, Index first, Index stride)
        : ids_(std::move(ids)), first_(first), stride_(stride) {}

    Index id_of(Index sample, Index prediction) const override;
    std::string digest() const override;

    std::string_view digest_subject() const override {
        return "the text, or the tokens to predict";
    }

private:
    std::shared_ptr<const Array> ids_;
    Index first_;
    Index stride_;
};

/// The wanted outputs themselves.
class ValueTargets final : public Targets {
public:
    /// What a difference of 1 between values amounts to in the data's own units.
    double unit = 1;

    /// Throws unless they suit the network's outputs.
    ValueTargets(Array values, const DataSpec& spec);

    /// One value for each sample. `source` is for messages.
    ValueTargets(const std::vector<float>& values, double unit, const std::string& source,
                 const DataSpec& spec);

    void read(Index sample, const TargetSpec& form, float* target) const override;

private:
    Array values_;
    bool are_channels_last_ = false;
};

/// Integers are classes, and floats are the wanted outputs. Throws if they suit neither.
std::shared_ptr<const Targets> targets_from(Array array, const DataSpec& spec);

}  // namespace dusknet
