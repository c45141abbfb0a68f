#pragma once

// What the server does with sockets itself.

#include <array>
#include <deque>
#include <string>

#include "base/index.h"
#include "base/stopwatch.h"
#include "cli/serve/microhttpd.h"

namespace dusknet::cli {

/// The first address of a host's name, with IPv4 before IPv6.
struct SocketAddress {
    sockaddr_storage storage{};

    SocketAddress(const std::string& host, Index port);

    bool is_ipv6() const {
        return storage.ss_family == AF_INET6;
    }

    bool is_loopback() const;
};

/// Lets one thread wake another that waits on sockets.
class Doorbell {
public:
    Doorbell() = default;
    Doorbell(const Doorbell&) = delete;
    Doorbell& operator=(const Doorbell&) = delete;
    ~Doorbell();

    void ring() const;

    /// Returns once it rings, the server has something to do, or the time is up.
    void wait(MHD_Daemon* server, Index milliseconds) const;

private:
    std::array<Socket, 2> ends_ = socket_pair();
};

/// Closing a socket with unread bytes resets it, and a client that is still sending then never sees
/// its refusal. So the rest is read and thrown away for a moment.
class LingeringSockets {
public:
    LingeringSockets() = default;
    LingeringSockets(const LingeringSockets&) = delete;
    LingeringSockets& operator=(const LingeringSockets&) = delete;
    ~LingeringSockets();

    /// Keeps a copy of it open.
    void add(MHD_socket socket);

    /// Does not wait. Returns whether any is left.
    bool drain();

private:
    std::deque<std::pair<MHD_socket, Stopwatch>> sockets_;
};

}  // namespace dusknet::cli
