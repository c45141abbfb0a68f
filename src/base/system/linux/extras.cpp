#include <map>

#include "base/fail.h"
#include "base/system/child.h"
#include "base/system/shared_library.h"

namespace dusknet {
namespace {

struct Package {
    std::string_view debian;
    std::string_view conda;
    std::vector<std::string> files{};
};

const Package& package_of(Extra extra) {
    static const std::map<Extra, Package> packages{
        {Extra::curl, {"libcurl4", "libcurl", {"libcurl.so.4", "libcurl-gnutls.so.4"}}},
        {Extra::crypto,
         {"openssl", "openssl", {"libcrypto.so.4", "libcrypto.so.3", "libcrypto.so.1.1"}}},
        {Extra::heif, {"libheif1", "libheif", {"libheif.so.1"}}},
        {Extra::microhttpd, {"libmicrohttpd12", "libmicrohttpd", {"libmicrohttpd.so.12"}}},
        {Extra::pango, {"libpangocairo-1.0-0", "pango", {"libpangocairo-1.0.so.0"}}},
        {Extra::ffmpeg, {"ffmpeg", "ffmpeg"}}};
    return packages.at(extra);
}

}  // namespace

std::vector<std::string> files_of(Extra library) {
    return package_of(library).files;
}

std::string how_to_install(Extra extra) {
    return fmt::format(
        "Install it with sudo apt install {}, or with conda install -c conda-forge {}",
        package_of(extra).debian, package_of(extra).conda);
}

std::vector<unsigned char> sha256_digest(std::string_view bytes) {
    using Digest = unsigned char*(const void* bytes, size_t count, unsigned char* sum);
    static const SharedLibrary library(Extra::crypto);
    if (!library) {
        fail("downloading needs OpenSSL's libcrypto. {}", how_to_install(Extra::crypto));
    }
    std::vector<unsigned char> sum(32);
    library.function<Digest>("SHA256")(bytes.data(), bytes.size(), sum.data());
    return sum;
}

std::vector<std::string> camera_arguments(const std::string& source) {
    if (source.starts_with(camera_prefix)) {
        return camera_arguments("/dev/video" + source.substr(camera_prefix.size()));
    }
    if (!source.starts_with("/dev/video") && !source.starts_with("/dev/v4l/")) {
        return {};
    }
    return {"-f", "v4l2", "-i", source};
}

}  // namespace dusknet
