#pragma once

#include <deque>

#include "network/architecture.h"
#include "network/parameter_store.h"
#include "network/quantization.h"
#include "spec/class_names.h"
#include "spec/encoding.h"

namespace dusknet {

/// Where a model's first weights came from. Each part is empty unless it is known.
struct Provenance {
    std::string source{};  // a name on the hub, or a file's name without its folder
    std::string licence{};
};

/// A network as a user holds it: the cfg, the classes' names, the preprocessing and the parameters.
/// To run it, make a Plan. Any number of plans share its parameters, and it must outlive them.
class Model {
public:
    ClassNames names;
    Provenance provenance;
    Index seen = 0;              // the samples that it has been trained on
    Warn warn = ignore_warning;  // hears of what goes wrong when a plan is made

    /// If there is one, the plans made from now on run in int8, and must not outlive it.
    std::optional<Quantization> quantization;

    /// Allocates nothing. The parameters start at zero, and weights.h gives them values.
    explicit Model(Cfg cfg, DevicePlacement placement = {});

    /// The layers here hold the parameters but never run. A plan runs layers of its own.
    const Architecture& architecture() const {
        return architecture_;
    }

    const Cfg& cfg() const {
        return cfg_;
    }

    const DevicePlacement& placement() const {
        return placement_;
    }

    /// Becomes the network of another cfg. The parameters must not have been allocated.
    void revise(Cfg cfg);

    const NetOptions& options() const {
        return architecture_.options;
    }

    /// The preprocessing, and all else that it wants from a data set.
    const DataSpec& data_spec() const {
        return architecture_.data;
    }

    /// The part of the preprocessing that training data settles.
    const Encoding& encoding() const {
        return encoding_;
    }

    /// Keeps an encoding. A table's also sizes the input, as size_input() does.
    void adopt(Encoding encoding);

    /// Gives the network this many inputs, if its cfg has left that open.
    void size_input(Index inputs);

    /// Throws if the input's size is still open.
    void require_input_size() const;

    /// Throws if the model is quantized, saying that it cannot be `done`, as in "trained".
    void require_float(std::string_view done) const;

    /// Later plans multiply in float32, whatever the cfg says. A quantized model's float layers
    /// must, and so must the model that it is compared with.
    void keep_to_float32();

    /// Takes inputs of this kind from now on, if the first layer can and the cfg allows it. The
    /// parameters keep their values but may move, so no plan may exist.
    void offer_input(InputKind kind);

    /// Builds the layers again, for a plan with this input, and points them at the parameters.
    /// Throws if they would need parameters of other sizes.
    Architecture instantiate(const std::optional<Shape>& input, bool is_streaming = false) const;

    /// One for each device that has layers.
    std::deque<ParameterStore>& stores() {
        return stores_;
    }

    const std::deque<ParameterStore>& stores() const {
        return stores_;
    }

    bool is_allocated() const {
        return is_allocated_;
    }

    /// Allocates the parameters unless that has been done. Throws first if they would not fit.
    void allocate();

    /// Comes before each change to the parameters' values. It allocates them if need be, and lets
    /// plans know that what they have derived from them, such as packed weights, is out of date.
    void begin_change();

    /// Comes before a change that leaves the frozen parameters alone, as a training step does.
    void begin_update();

    /// Rises with each change.
    Index version() const {
        return version_;
    }

    /// Rises with each change that may have reached frozen parameters.
    Index frozen_version() const {
        return frozen_version_;
    }

private:
    void make_stores();

    Cfg cfg_;
    DevicePlacement placement_;
    Architecture architecture_;
    Encoding encoding_;
    std::deque<ParameterStore> stores_;
    bool is_allocated_ = false;
    Index version_ = 0;
    Index frozen_version_ = 0;
};

}  // namespace dusknet
