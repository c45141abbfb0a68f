#pragma once

#include <functional>
#include <set>

#include "cfg/cfg.h"
#include "compute/devices.h"
#include "layers/layer.h"
#include "network/net_options.h"

namespace dusknet {

/// Where layers go.
struct DevicePlacement {
    Device* usual = &host();
    std::function<Device&(DeviceName)> find = open_device;  // for layers with a `device` key

    /// Whatever the layers' keys say, so that no GPU need be there.
    static DevicePlacement all_on_cpu();
};

/// How the input differs from what the cfg says.
struct InputOverride {
    std::optional<Shape> shape{};
    InputKind offered = InputKind::dense;  // the first layer takes this kind if it can
    Index streamed_context = 0;            // see Layer
};

/// What a cfg describes, checked: options, and layers with their shapes. It holds no tensors.
struct Architecture {
    std::string path;
    DataSpec data;  // what the network wants from a data set
    NetOptions options;
    Layers layers;

    /// The layers whose objectives count: each of a detector's heads, or else
    /// any auxiliary ones and then the last layer. They all take the same targets.
    std::vector<const Layer*> objectives;

    /// The last layer that a classifier's weights supply, if the cfg has `pretrained`.
    std::optional<Index> last_pretrained;

    /// If there are any, training changes only the weights that give these classes their scores.
    std::vector<Index> learning_classes;

    std::vector<std::string> warnings;
    std::vector<std::string> training_warnings;
    std::vector<std::string> training_obstacles;  // errors that stop only training
    std::string settings;                         // the keys that decide results, to compare cfgs

    explicit Architecture(Cfg cfg, const DevicePlacement& placement = {},
                          const InputOverride& input = {});

    const Shape& input_shape() const {
        return data.input.shape;
    }

    const Shape& output_shape() const {
        return layers.back()->shape;
    }

    /// A detector's classes, or else the outputs.
    Index classes() const {
        return data.targets.classes;
    }

    /// The objectives' layers, or else the last layer.
    std::vector<const Layer*> ends() const;

    /// Some of the ends, and then their objectives' companions: all that a task decodes.
    std::vector<const Layer*> with_companions(std::vector<const Layer*> ends) const;

    /// The layer whose key sets how many channels reach `layer`, if there is one.
    const Layer* layer_that_sizes(Index layer) const;

    /// The layers whose keys go by the number of classes.
    std::set<Index> output_layers() const;

    /// Whether there are objectives, and each has a loss.
    bool has_loss() const;

    /// The names of the terms that the loss is reported in besides its sum, as a detector's is.
    std::vector<std::string> loss_parts() const;

    /// Whether training would change any parameter.
    bool learns() const;

    // Each throws, with the reason, unless the network has what it names.
    void require_objectives() const;
    void require_loss() const;
    void require_no_training_obstacles() const;
    void require_trainable() const;

private:
    void add_layer(const LayerSetup& setup, const DevicePlacement& placement);
    void find_objectives(std::vector<Section>& sections);
    void complete_data_spec();
    void object_to_idle_losses(std::vector<Section>& sections) const;
    void choose_weights_for_muon();
    void check_test_views(Section& net) const;
    void object_to_moving_pixels(Cfg& cfg) const;
    void note_remarks(const Section& section);
};

/// Frozen values count, shared ones count once, and rolling statistics do not count.
Index count_parameters(Layer& layer);
Index count_parameters(const Layers& layers);

/// The parameters in the order of a weights file. Shared ones come once.
std::vector<Parameter*> list_parameters(const Layers& layers);

/// "layer 3 [convolutional]"
std::string describe_layer(const Layer& layer);

}  // namespace dusknet
