#pragma once

#include "api/options.h"
#include "network/open_model.h"

namespace dusknet {

/// The options of dusknet_load(), and what they say. Later ones win over earlier ones.
struct LoadOptions {
    std::vector<std::string> list;
    std::vector<std::string> overrides;  // of [net]
    Hardware hardware;
    std::optional<Index> seed;
    Index threads;  // 0 for the process's number
    bool allows_backbone = false;

    explicit LoadOptions(std::vector<std::string> given, const std::vector<std::string>& more = {});

    Cfg applied_to(Cfg cfg) const;

    /// Opens the device that the options name.
    DevicePlacement placement(const std::optional<FileOrBytes>& weights) const;
};

/// All that a handle is opened from, apart from any device.
struct HandleSource {
    Cfg cfg;
    LoadOptions options;
    OpenOptions files{};  // without weights, the model gets the seed's random ones
    ClassNames names{};   // which are used if there are enough of them

    /// The weights must be bytes. A serialized source opens with no file on disk.
    std::string serialize() const;
    static HandleSource deserialize(std::string_view bytes);
};

}  // namespace dusknet
