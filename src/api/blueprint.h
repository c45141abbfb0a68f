#pragma once

#include "api/options.h"
#include "network/open_model.h"

namespace dusknet {

/// A cfg as it was read, and the options of dusknet_load(): how to open a model, any number of
/// times.
struct Blueprint {
    Cfg cfg;
    std::vector<std::string> options;

    // What the options say.
    std::vector<std::string> overrides;  // of [net]
    std::string device;
    std::optional<Index> seed;
    Index threads;  // 0 for the process's number
    bool allows_backbone;

    Blueprint(Cfg cfg, std::vector<std::string> options);

    /// With more options, which win over these.
    Blueprint with(const std::vector<std::string>& more) const;

    Cfg overridden_cfg() const;

    /// Opens the device that the options name.
    DevicePlacement placement(const std::optional<FileOrBytes>& weights) const;
};

/// All that makes a handle's model what it is, apart from any device.
struct Snapshot {
    Blueprint blueprint;
    std::string weights_name;
    std::optional<std::string>
        weights;  // a file's bytes; none while they are the seed's random ones
    ClassNames names;
    Encoding encoding;

    std::optional<FileOrBytes> weights_file() const;

    std::string serialize() const;
    static Snapshot deserialize(std::string_view bytes);
};

}  // namespace dusknet
