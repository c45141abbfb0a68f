#pragma once

// A thin face on libmicrohttpd. One thread serves all connections, so a slow client holds up
// nobody, and another answers the requests that have come in whole.

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/serve/sockets.h"

namespace dusknet::cli {

namespace http_limits {
constexpr Index body_bytes = Index{32} << 20;
constexpr Index bytes_of_all_bodies = Index{512} << 20;
constexpr Index waiting_requests = 64;
constexpr unsigned connections = 512;
constexpr unsigned seconds_of_silence = 10;
constexpr double seconds_to_send = 30;  // a whole request, or to take a whole reply
}  // namespace http_limits

struct HttpRequest {
    std::string method;
    std::string path;
    std::vector<std::pair<std::string, std::string>> query{};
    std::map<std::string, std::string> headers{};  // by their names in lower case
    std::string body{};                            // of a form, only its file
    std::string file_name{};                       // as the form gives it

    /// Empty if there is none.
    std::string header(const std::string& name) const {
        const auto found = headers.find(name);
        return found != headers.end() ? found->second : "";
    }
};

struct HttpReply {
    int status = 200;
    std::string body{};
    std::string type = "application/json";

    /// As {"error": cause}.
    static HttpReply error(int status, std::string_view cause);
};

class HttpService {
public:
    virtual ~HttpService() = default;

    /// Sees each request before its body, on the connections' thread. It may answer at once.
    virtual std::optional<HttpReply> screen(const HttpRequest& request) const = 0;

    /// Answers all of the others that are waiting, on a thread of its own.
    virtual std::vector<HttpReply> answer(std::span<const HttpRequest* const> requests) = 0;
};

/// Serves until `should_stop`, and then finishes the requests in hand. `listening` is told the
/// port, which the system chooses if that is 0.
void serve_http(const SocketAddress& address, HttpService& service,
                const std::function<void(Index)>& listening,
                const std::function<bool()>& should_stop);

}  // namespace dusknet::cli
