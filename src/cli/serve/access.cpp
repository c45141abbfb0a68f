#include "cli/serve/access.h"

#include "base/lists.h"
#include "base/text.h"

namespace dusknet::cli {

std::optional<HttpReply> Access::check_origin(const HttpRequest& request) const {
    const std::string asked = lower_case(request.header("host"));
    const size_t colon = asked.rfind(':');
    const bool has_port = colon != std::string::npos && parse_integer(asked.substr(colon + 1));
    const std::array<std::string, 4> own{"localhost", "127.0.0.1", "[::1]", lower_case(host)};
    if (is_loopback && !contains(own, has_port ? asked.substr(0, colon) : asked)) {
        return HttpReply::error(403, "the Host must be localhost or 127.0.0.1");
    }
    if (is_loopback && request.headers.contains("origin") &&
        lower_case(request.header("origin")) != "http://" + asked) {
        return HttpReply::error(403, "requests from pages of another Origin are refused");
    }
    return std::nullopt;
}

/// The time that it takes does not tell how much of a guess is right.
std::optional<HttpReply> Access::check_token(const HttpRequest& request) const {
    const std::string header = request.header("authorization");
    std::string_view rest = header;
    const bool is_bearer = lower_case(take_word(rest)) == "bearer";
    const std::string_view given = trim(rest);
    size_t differences = given.size() ^ token.size();
    for (size_t i = 0; i < given.size() && !token.empty(); ++i) {
        differences |= static_cast<unsigned char>(given[i] ^ token[i % token.size()]);
    }
    if (token.empty() || (is_bearer && differences == 0)) {
        return std::nullopt;
    }
    return HttpReply::error(
        401, "send the header Authorization: Bearer, with the server's DUSKNET_TOKEN");
}

}  // namespace dusknet::cli
