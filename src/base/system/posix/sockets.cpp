#include "base/system/sockets.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>

#include "base/fail.h"

namespace dusknet {

void start_sockets() {}

void close_socket(Socket socket) {
    close(socket);
}

void cut_off(Socket socket) {
    shutdown(socket, SHUT_RDWR);
}

Socket copy_of_socket(Socket socket) {
    return dup(socket);
}

std::array<Socket, 2> socket_pair() {
    std::array<Socket, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) {
        fail("cannot open a socket: {}", std::strerror(errno));
    }
    for (const Socket end : ends) {
        fcntl(end, F_SETFL, O_NONBLOCK);
    }
    return ends;
}

bool would_have_blocked() {
    return errno == EAGAIN;
}

}  // namespace dusknet
