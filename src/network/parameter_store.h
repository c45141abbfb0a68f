#pragma once

#include "layers/layer.h"

namespace dusknet {

/// Parameters that take the same update. They lie side by side, so that one op updates them all.
struct ParameterGroup {
    std::vector<Parameter*> parameters;  // in the order of their layers
    Range floats;                        // in their store

    /// Any of them tells how they all learn.
    const Parameter& first() const {
        return *parameters.front();
    }
};

/// The parameters of all the layers on one device, in one buffer. First come the groups that learn,
/// then the rolling statistics, then all that is frozen.
struct ParameterStore {
    Device* device;
    std::vector<ParameterGroup> groups;
    Index learned = 0;  // the floats up to the end of the groups
    Range statistics{};
    Buffer values;

    /// Gives the parameters of the layers on `device` their places. Nothing is allocated yet.
    ParameterStore(const Layers& layers, Device& device);

    ParameterStore(const ParameterStore&) = delete;
    ParameterStore& operator=(const ParameterStore&) = delete;

    Span span() {
        return {values, *device};
    }

private:
    /// Sets each parameter's offset, and returns the floats that they take.
    Index arrange(std::vector<Parameter*> unplaced);
};

}  // namespace dusknet
