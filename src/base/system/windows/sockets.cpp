#include "base/system/sockets.h"

#include "base/fail.h"

namespace dusknet {

void start_sockets() {
    WSADATA details{};
    WSAStartup(MAKEWORD(2, 2), &details);
}

void close_socket(Socket socket) {
    closesocket(socket);
}

void cut_off(Socket socket) {
    shutdown(socket, SD_BOTH);
}

Socket copy_of_socket(Socket socket) {
    WSAPROTOCOL_INFOW details{};
    WSADuplicateSocketW(socket, GetCurrentProcessId(), &details);
    return WSASocketW(FROM_PROTOCOL_INFO, FROM_PROTOCOL_INFO, FROM_PROTOCOL_INFO, &details, 0,
                      WSA_FLAG_OVERLAPPED);
}

/// Two sockets for datagrams on the loopback address, each of which hears only the other.
std::array<Socket, 2> socket_pair() {
    std::array<Socket, 2> ends{};
    std::array<sockaddr_in, 2> addresses{};
    const auto address_of = [&](int end) {
        return reinterpret_cast<sockaddr*>(&addresses[end]);
    };
    int size = sizeof(sockaddr_in);
    u_long never_blocks = 1;
    for (const int end : {0, 1}) {
        ends[end] = socket(AF_INET, SOCK_DGRAM, 0);
        addresses[end].sin_family = AF_INET;
        addresses[end].sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        bind(ends[end], address_of(end), size);
        getsockname(ends[end], address_of(end), &size);
        ioctlsocket(ends[end], FIONBIO, &never_blocks);
    }
    if (connect(ends[0], address_of(1), size) != 0 || connect(ends[1], address_of(0), size) != 0) {
        fail("cannot open a socket: {}", std::system_category().message(WSAGetLastError()));
    }
    return ends;
}

bool would_have_blocked() {
    return WSAGetLastError() == WSAEWOULDBLOCK;
}

}  // namespace dusknet
