#pragma once

#include "cli/serve/http_server.h"

namespace dusknet::cli {

/// Who may use the server.
struct Access {
    std::string host;  // as it was given
    bool is_loopback;
    std::string token;  // empty if none is needed

    /// On loopback, a web page from elsewhere must not reach us through the user's browser, whether
    /// directly or by a name of its own for our address.
    std::optional<HttpReply> check_origin(const HttpRequest& request) const;

    std::optional<HttpReply> check_token(const HttpRequest& request) const;
};

}  // namespace dusknet::cli
