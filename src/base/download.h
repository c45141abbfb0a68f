#pragma once

// A thin face on libcurl. It and its thirty dependencies would slow the start of every command, so
// they are loaded only for a download.

#include <functional>
#include <map>
#include <string>

#include "base/index.h"

namespace dusknet {

struct DownloadRequest {
    std::string url;
    std::string token{};   // a bearer token, which goes only to the host of `url`
    Index most_bytes = 0;  // with 0, only the headers are asked for

    /// Is given the bytes so far, and the total or else 0.
    std::function<void(Index, Index)> progress{};
};

struct Download {
    long status = 0;  // HTTP's, after any redirections
    std::string body;
    std::map<std::string, std::string> headers;  // by lower-case name; the first answer's win
};

/// Honours the usual variables for proxies and certificates. Throws unless a whole answer arrives.
/// A server that is busy, or fails in itself, is asked again after longer and longer pauses.
Download download(const DownloadRequest& request);

/// In lower-case hexadecimal.
std::string sha256(std::string_view bytes);

}  // namespace dusknet
