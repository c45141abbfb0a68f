#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "base/system/sockets.h"

namespace dusknet {

/// An HTTP server on a free port of the loopback address, for as long as it exists.
class MockServer {
public:
    /// Is given a request's head, and returns all that is to be sent back.
    using Handler = std::function<std::string(const std::string&)>;

    explicit MockServer(Handler handler);
    ~MockServer();
    MockServer(const MockServer&) = delete;
    MockServer& operator=(const MockServer&) = delete;

    /// "http://127.0.0.1:PORT"
    std::string url(const std::string& host = "127.0.0.1") const;

    /// The heads of the requests so far, joined. They are then forgotten.
    std::string take_requests();

    /// An answer with its length. Each of the `headers` ends with "\r\n".
    static std::string answer(int status, const std::string& body = "",
                              const std::string& headers = "");

private:
    void serve();

    Handler handler_;
    Socket socket_;
    std::atomic<bool> is_closing_ = false;
    int port_ = 0;
    std::mutex mutex_;
    std::string requests_;
    std::thread thread_;
};

}  // namespace dusknet
