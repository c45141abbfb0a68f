#pragma once

#include "tasks/task.h"

namespace dusknet {

/// The numbers by which a network tells one sample from others.
struct Embedding final : Result {
    std::vector<float> values;

    std::vector<std::string> lines(const Legend& /*legend*/) const override {
        return {};
    }

    void add_to(Json& object, const Legend& /*legend*/) const override {
        object.set("embedding", values);
    }
};

/// Gives the features of a network that is for some other task, or for none. No output layer names
/// this task, so a Recognizer must be given it.
class Embed final : public Task {
public:
    /// Throws if the network has no features of a whole sample.
    explicit Embed(const Architecture& network);

    /// The layer whose output it decodes.
    Index layer() const {
        return layer_;
    }

    /// The length of an embedding.
    Index size() const {
        return size_;
    }

    bool takes(const DataSpec& /*spec*/) const override {
        return false;
    }

    SharedResult decode(const Outputs& outputs, const Selection& selection) const override;

    bool has_option(std::string_view /*name*/) const override {
        return false;
    }

    std::pair<std::string_view, std::string_view> noun_and_layers() const override {
        return {};
    }

private:
    Index layer_;
    Index size_;
    bool averages_ = true;  // over the layer's pixels; or else it lists them all
};

}  // namespace dusknet
