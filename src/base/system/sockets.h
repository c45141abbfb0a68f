#pragma once

// The calls on sockets that are not the same everywhere, and the headers for those that are.

#include <array>

#ifdef _WIN32
#include <winsock2.h>
#include <ws2tcpip.h>
#else
#include <arpa/inet.h>
#include <netdb.h>
#include <sys/select.h>
#endif

namespace dusknet {

using Socket = decltype(::socket(0, 0, 0));

/// Call it before any other use of sockets.
void start_sockets();

void close_socket(Socket socket);

/// Makes the connection fail, but leaves the closing to its owner.
void cut_off(Socket socket);

/// It keeps the connection open after the first is closed.
Socket copy_of_socket(Socket socket);

/// Two that are connected to each other, and never block. Throws if there are none to be had.
std::array<Socket, 2> socket_pair();

/// Whether the last call failed only because it would have had to wait.
bool would_have_blocked();

}  // namespace dusknet
