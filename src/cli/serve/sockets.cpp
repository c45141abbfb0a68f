#include "cli/serve/sockets.h"

#include <array>
#include <cstring>

#include "base/fail.h"
#include "base/text.h"

namespace dusknet::cli {

SocketAddress::SocketAddress(const std::string& host, Index port) {
    start_sockets();
    for (const int family : {AF_INET, AF_INET6}) {
        addrinfo wanted{};
        wanted.ai_family = family;
        wanted.ai_socktype = SOCK_STREAM;
        if (addrinfo* found = nullptr;
            getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &found) == 0) {
            std::memcpy(&storage, found->ai_addr, found->ai_addrlen);
            freeaddrinfo(found);
            return;
        }
    }
    fail("{} is no address or host name; try 127.0.0.1, or 0.0.0.0 for all networks",
         excerpt(host));
}

bool SocketAddress::is_loopback() const {
    if (is_ipv6()) {
        return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6&>(storage).sin6_addr);
    }
    return ntohl(reinterpret_cast<const sockaddr_in&>(storage).sin_addr.s_addr) >> 24 == 127;
}

Doorbell::~Doorbell() {
    std::ranges::for_each(ends_, close_socket);
}

void Doorbell::ring() const {
    send(ends_[1], "!", 1, 0);
}

void Doorbell::wait(MHD_Daemon* server, Index milliseconds) const {
    fd_set reading{};
    fd_set writing{};
    fd_set failing{};
    MHD_socket highest = ends_[0];
    FD_SET(ends_[0], &reading);
    mhd().get_fdset2(server, &reading, &writing, &failing, &highest, FD_SETSIZE);
    MHD_UNSIGNED_LONG_LONG due = milliseconds;
    mhd().get_timeout(server, &due);
    timeval patience{0, static_cast<int>(1000 * std::min(static_cast<Index>(due), milliseconds))};
    select(static_cast<int>(highest) + 1, &reading, &writing, &failing, &patience);
    std::array<char, 256> rings{};
    recv(ends_[0], rings.data(), rings.size(), 0);
}

LingeringSockets::~LingeringSockets() {
    for (const auto& [socket, age] : sockets_) {
        close_socket(socket);
    }
}

void LingeringSockets::add(MHD_socket socket) {
    constexpr size_t most_sockets = 64;
    if (sockets_.size() < most_sockets) {
        sockets_.emplace_back(copy_of_socket(socket), Stopwatch());
    }
}

/// libmicrohttpd's sockets do not block.
bool LingeringSockets::drain() {
    std::erase_if(sockets_, [](const auto& entry) {
        constexpr double longest_wait = 5;
        std::array<char, 1 << 16> ignored;
        Index count = 1;
        for (int turn = 0; turn < 64 && count > 0; ++turn) {
            count = recv(entry.first, ignored.data(), ignored.size(), 0);
        }
        const bool is_over = count == 0 || (count < 0 && !would_have_blocked()) ||
                             entry.second.seconds() > longest_wait;
        if (is_over) {
            close_socket(entry.first);
        }
        return is_over;
    });
    return !sockets_.empty();
}

}  // namespace dusknet::cli
