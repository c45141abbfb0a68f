#include "base/sealed_file.h"

#include <cstring>

#include "base/checksum.h"
#include "base/fail.h"
#include "base/files.h"

namespace dusknet {
namespace {

struct Seal {
    std::uint32_t version;
    std::uint32_t checksum;  // of all that follows
};

}  // namespace

std::string SealedFormat::seal(const std::function<void(std::string&)>& append_body) const {
    const size_t header_size = signature.size() + sizeof(Seal);
    std::string bytes(signature);
    bytes.resize(header_size);
    append_body(bytes);
    const Seal seal{newest_version, checksum(std::string_view(bytes).substr(header_size))};
    std::memcpy(&bytes[signature.size()], &seal, sizeof seal);
    return bytes;
}

std::optional<SealedFormat::Content> SealedFormat::unseal(std::string_view bytes,
                                                          const std::string& path) const {
    const size_t header_size = signature.size() + sizeof(Seal);
    if (bytes.size() < header_size) {
        return std::nullopt;
    }
    Seal seal{};
    std::memcpy(&seal, &bytes[signature.size()], sizeof seal);
    if (seal.version > newest_version) {
        fail("{} has format {}, but this Dusknet reads formats up to {}; use a newer one", path,
             seal.version, newest_version);
    }
    const std::string_view body = bytes.substr(header_size);
    return seal.checksum == checksum(body) ? std::optional(Content{seal.version, body})
                                           : std::nullopt;
}

}  // namespace dusknet
