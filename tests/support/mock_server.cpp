#include "support/mock_server.h"

#include <utility>

#include "base/fail.h"

namespace dusknet {

#ifdef MSG_NOSIGNAL
constexpr int without_signal = MSG_NOSIGNAL;
#else
constexpr int without_signal = 0;
#endif

MockServer::MockServer(Handler handler) : handler_(std::move(handler)) {
    start_sockets();
    socket_ = socket(AF_INET, SOCK_STREAM, 0);
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof address;
    auto* general = reinterpret_cast<sockaddr*>(&address);
    if (bind(socket_, general, size) != 0 || listen(socket_, 4) != 0 ||
        getsockname(socket_, general, &size) != 0) {
        fail("cannot listen on the loopback address");
    }
    port_ = ntohs(address.sin_port);
    thread_ = std::thread(&MockServer::serve, this);
}

MockServer::~MockServer() {
    is_closing_ = true;
    thread_.join();
    close_socket(socket_);
}

std::string MockServer::url(const std::string& host) const {
    return fmt::format("http://{}:{}", host, port_);
}

std::string MockServer::take_requests() {
    const std::lock_guard lock(mutex_);
    return std::exchange(requests_, "");
}

std::string MockServer::answer(int status, const std::string& body, const std::string& headers) {
    return fmt::format("HTTP/1.1 {} -\r\nConnection: close\r\nContent-Length: {}\r\n{}\r\n{}",
                       status, body.size(), headers, body);
}

void MockServer::serve() {
    while (!is_closing_) {
        fd_set waiting{};
        FD_SET(socket_, &waiting);
        timeval patience{0, 5000};
        if (select(static_cast<int>(socket_) + 1, &waiting, nullptr, nullptr, &patience) <= 0) {
            continue;
        }
        const Socket client = accept(socket_, nullptr, nullptr);
        std::string head;
        for (char byte = 0; !head.ends_with("\r\n\r\n") && recv(client, &byte, 1, 0) == 1;) {
            head += byte;
        }
        const std::lock_guard lock(mutex_);
        requests_ += head;
        const std::string reply = handler_(head);
        const size_t size = head.starts_with("HEAD") ? reply.find("\r\n\r\n") + 4 : reply.size();
        send(client, reply.data(), size, without_signal);
        close_socket(client);
    }
}

}  // namespace dusknet
