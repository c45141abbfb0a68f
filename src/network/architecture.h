#pragma once

#include <functional>

#include "cfg/cfg.h"
#include "compute/devices.h"
#include "layers/layer.h"
#include "network/net_options.h"

namespace dusknet {

/// Where layers go.
struct DevicePlacement {
    Device* usual = &host();
    std::function<Device&(DeviceName)> find = open_device;  // for layers with a `device` key
};

/// What a cfg describes, checked: options and layers with their shapes. It holds no tensors.
struct Architecture {
    std::string path;
    NetOptions options;
    Layers layers;
    std::vector<std::string> warnings;
    std::vector<std::string> training_obstacles;
    std::string settings;                 // the keys that decide results, for comparing two cfgs
    Parameter* sparse_weights = nullptr;  // the first layer's, if it takes a sparse input

    explicit Architecture(Cfg cfg, const DevicePlacement& placement = {});

    const Shape& output_shape() const {
        return layers.back()->shape;
    }

    /// The layers that boxes are read from. A network that has any is a detector.
    std::vector<const Layer*> heads() const;

    bool is_detector() const {
        return !heads().empty();
    }

    /// A detector's classes, or else the outputs.
    Index classes() const;

    /// If the first layer can multiply a sparse input, has it do so, on the CPU.
    void prefer_sparse_input();

    /// The floats that a sample takes in a batch.
    Index dense_input_size() const {
        return sparse_weights != nullptr ? 0 : options.input.size();
    }

    /// Throws if the last layer names no loss, or the network is a detector.
    const Objective& objective() const;

    /// Whether training would change any parameter.
    bool learns() const;

    /// Throws if the cfg asks for something that training lacks.
    void check_trainable() const;

    /// Throws if there are training_obstacles.
    void check_training_keys() const;
};

/// Frozen values count, shared ones count once, and rolling statistics do not count.
Index count_parameters(Layer& layer);
Index count_parameters(const Layers& layers);

/// "layer 3 [convolutional]"
std::string describe_layer(const Layer& layer);

}  // namespace dusknet
