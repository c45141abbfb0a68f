#pragma once

// The frame of our own binary files: a signature of 8 bytes, a version, and a checksum of the body.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace dusknet {

struct SealedFormat {
    std::string_view signature;
    std::uint32_t newest_version;

    /// A file of the newest version, whose body append_body() adds to the bytes that it is given.
    std::string seal(const std::function<void(std::string&)>& append_body) const;

    struct Content {
        std::uint32_t version;
        std::string_view body;
    };

    /// For bytes that start with the signature. Gives nothing if they are damaged or cut off, and
    /// throws if their version is too new.
    std::optional<Content> unseal(std::string_view bytes, const std::string& path) const;
};

}  // namespace dusknet
