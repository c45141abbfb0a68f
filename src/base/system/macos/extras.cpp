#include <CommonCrypto/CommonDigest.h>

#include <map>

#include "base/fail.h"
#include "base/system/child.h"
#include "base/system/shared_library.h"

namespace dusknet {
namespace {

struct Formula {
    std::string_view name;
    std::string file{};
};

const Formula& formula_of(Extra extra) {
    static const std::map<Extra, Formula> formulas{
        {Extra::curl, {"curl", "libcurl.4.dylib"}},
        {Extra::heif, {"libheif", "libheif.1.dylib"}},
        {Extra::microhttpd, {"libmicrohttpd", "libmicrohttpd.12.dylib"}},
        {Extra::pango, {"pango", "libpangocairo-1.0.0.dylib"}},
        {Extra::ffmpeg, {"ffmpeg"}}};
    return formulas.at(extra);
}

}  // namespace

/// The loader does not look in Homebrew's folders by itself.
std::vector<std::string> files_of(Extra library) {
    const std::string& file = formula_of(library).file;
    return {"/usr/lib/" + file, "/opt/homebrew/lib/" + file, "/usr/local/lib/" + file};
}

std::string how_to_install(Extra extra) {
    return fmt::format("Install it with brew install {}", formula_of(extra).name);
}

std::vector<unsigned char> sha256_digest(std::string_view bytes) {
    CC_SHA256_CTX state;
    CC_SHA256_Init(&state);
    for (constexpr size_t piece = 1 << 30; !bytes.empty();) {
        const std::string_view first = bytes.substr(0, piece);
        CC_SHA256_Update(&state, first.data(), static_cast<CC_LONG>(first.size()));
        bytes.remove_prefix(first.size());
    }
    std::vector<unsigned char> sum(CC_SHA256_DIGEST_LENGTH);
    CC_SHA256_Final(sum.data(), &state);
    return sum;
}

std::vector<std::string> camera_arguments(const std::string& source) {
    if (!source.starts_with(camera_prefix)) {
        return {};
    }
    return {"-f", "avfoundation", "-framerate", "30", "-i", source.substr(camera_prefix.size())};
}

}  // namespace dusknet
