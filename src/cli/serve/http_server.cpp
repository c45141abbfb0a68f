#include "cli/serve/http_server.h"

#include <atomic>
#include <cstring>

#include "base/channel.h"
#include "base/fail.h"
#include "base/json.h"
#include "base/lists.h"
#include "base/text.h"

namespace dusknet::cli {
namespace {

/// A request on its way to its reply.
struct Exchange {
    MHD_Connection* connection;
    HttpRequest request;
    std::optional<HttpReply> reply{};
    Index received = 0;  // bytes
    Index files = 0;
    bool is_queued = false;
    bool is_cut_short = false;  // it was answered before its body
    std::unique_ptr<MHD_PostProcessor, decltype(&MHD_destroy_post_processor)> form{
        nullptr, mhd().destroy_post_processor};
};

MHD_socket socket_of(MHD_Connection* connection) {
    return mhd().get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

HttpReply too_large() {
    return HttpReply::error(
        413, fmt::format("the body is over the limit of {} MB", http_limits::body_bytes >> 20));
}

HttpReply too_busy() {
    return HttpReply::error(503, "the server is busy or stopping; try again in a moment");
}

MHD_Result note_value(void* erased, MHD_ValueKind kind, const char* key, const char* value) {
    auto& request = *static_cast<HttpRequest*>(erased);
    if (kind == MHD_HEADER_KIND) {
        request.headers.emplace(lower_case(key), value != nullptr ? value : "");
    } else {
        request.query.emplace_back(key, value != nullptr ? value : "1");
    }
    return MHD_YES;
}

MHD_Result note_form_part(void* erased, MHD_ValueKind /*kind*/, const char* key,
                          const char* file_name, const char* /*type*/, const char* /*encoding*/,
                          const char* bytes, std::uint64_t offset, size_t count) {
    auto& exchange = *static_cast<Exchange*>(erased);
    exchange.files += file_name != nullptr && offset == 0 && count > 0 ? 1 : 0;
    if (file_name == nullptr || exchange.files > 1) {
        exchange.reply = HttpReply::error(
            400, file_name != nullptr
                     ? "the form has more than one file"
                     : fmt::format("the form's field {} is not a file; options go in the URL",
                                   excerpt(key != nullptr ? key : "")));
        return MHD_NO;
    }
    exchange.request.file_name = file_name;
    exchange.request.body.append(bytes, count);
    return MHD_YES;
}

MHD_Result send_reply(MHD_Connection* connection, HttpReply reply) {
    MHD_Response* response = mhd().create_response_from_buffer(reply.body.size(), reply.body.data(),
                                                               MHD_RESPMEM_MUST_COPY);
    mhd().add_response_header(response, "Content-Type", reply.type.c_str());
    mhd().add_response_header(response, "X-Content-Type-Options", "nosniff");
    mhd().add_response_header(response, "Cache-Control", "no-store");
    mhd().add_response_header(
        response, "Content-Security-Policy",
        "default-src 'self'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'");
    if (reply.status == 401 || reply.status == 503) {
        reply.status == 401 ? mhd().add_response_header(response, "WWW-Authenticate", "Bearer")
                            : mhd().add_response_header(response, "Retry-After", "1");
    }
    const MHD_Result result = mhd().queue_response(connection, reply.status, response);
    mhd().destroy_response(response);
    return result;
}

class HttpServer {
public:
    HttpServer(const SocketAddress& address, HttpService& service) : service_(service) {
        const unsigned flags =
            MHD_ALLOW_SUSPEND_RESUME | (address.is_ipv6() ? MHD_USE_IPv6 : MHD_NO_FLAG);
        // clang-format off
        daemon_.reset(mhd().start_daemon(flags, 0, nullptr, nullptr, on_request, this,
            MHD_OPTION_SOCK_ADDR, &address.storage,
            MHD_OPTION_CONNECTION_LIMIT, http_limits::connections,
            MHD_OPTION_CONNECTION_TIMEOUT, http_limits::seconds_of_silence,
            MHD_OPTION_NOTIFY_CONNECTION, on_connection, this,
            MHD_OPTION_NOTIFY_COMPLETED, on_completion, this,
            MHD_OPTION_END));
        // clang-format on
        if (!daemon_) {
            fail("cannot listen there: {}; choose another --port or --host", std::strerror(errno));
        }
    }

    Index port() const {
        return mhd().get_daemon_info(daemon_.get(), MHD_DAEMON_INFO_BIND_PORT)->port;
    }

    void run(const std::function<bool()>& should_stop) {
        const std::future<void> answering = queue_.close_after([this] { answer_all(); });
        while (!is_stopping_ || !exchanges_.empty()) {
            doorbell_.wait(daemon_.get(), lingering_.drain() ? 2 : 100);
            mhd().run(daemon_.get());
            for (const auto& [connection, clock] : clocks_) {
                if (clock && clock->seconds() > http_limits::seconds_to_send) {
                    cut_off(socket_of(connection));
                }
            }
            if (!is_stopping_ && (is_stopping_ = should_stop())) {
                close_socket(mhd().quiesce_daemon(daemon_.get()));
            }
        }
        queue_.close();
    }

private:
    static void on_connection(void* self, MHD_Connection* connection, void** /*context*/,
                              MHD_ConnectionNotificationCode code) {
        auto& clocks = static_cast<HttpServer*>(self)->clocks_;
        if (code == MHD_CONNECTION_NOTIFY_STARTED) {
            clocks[connection] = Stopwatch();
        } else {
            clocks.erase(connection);
        }
    }

    static void on_completion(void* self, MHD_Connection* connection, void** /*context*/,
                              MHD_RequestTerminationCode /*code*/) {
        auto& server = *static_cast<HttpServer*>(self);
        if (const auto exchange = server.exchanges_.extract(connection)) {
            server.bytes_in_hand_ -= exchange.mapped().received;
            server.clocks_[connection] = Stopwatch();
            if (exchange.mapped().is_cut_short) {
                server.lingering_.add(socket_of(connection));
            }
        }
    }

    /// It is called for the head, for each piece of the body, at the end, and again on resuming.
    static MHD_Result on_request(void* self, MHD_Connection* connection, const char* path,
                                 const char* method, const char* /*version*/, const char* bytes,
                                 size_t* count, void** /*context*/) try {
        auto& server = *static_cast<HttpServer*>(self);
        const auto [place, is_new] =
            server.exchanges_.try_emplace(connection, Exchange{connection, {method, path}});
        if (is_new) {
            return server.begin(place->second);
        }
        if (*count == 0) {
            return server.end(place->second);
        }
        server.receive(place->second, {bytes, std::exchange(*count, 0)});
        return MHD_YES;
    } catch (const std::exception&) {
        return MHD_NO;  // which closes the connection
    }

    MHD_Result begin(Exchange& exchange) {
        HttpRequest& request = exchange.request;
        for (const MHD_ValueKind kind : {MHD_HEADER_KIND, MHD_GET_ARGUMENT_KIND}) {
            mhd().get_connection_values(exchange.connection, kind, note_value, &request);
        }
        const Index length = parse_integer(request.header("content-length")).value_or(0);
        exchange.reply = is_stopping_ ? too_busy() : service_.screen(request);
        if (!exchange.reply &&
            (length > http_limits::body_bytes || waiting_ >= http_limits::waiting_requests)) {
            exchange.reply = length > http_limits::body_bytes ? too_large() : too_busy();
        }
        if (exchange.reply && length > 0) {
            exchange.is_cut_short = true;
            return send_reply(exchange.connection, *exchange.reply);
        }
        if (lower_case(request.header("content-type")).starts_with("multipart/form-data")) {
            exchange.form.reset(mhd().create_post_processor(exchange.connection, 1 << 16,
                                                            note_form_part, &exchange));
            if (!exchange.form && !exchange.reply) {
                exchange.reply = HttpReply::error(
                    400, "the form's Content-Type needs a boundary of two or more characters");
            }
        }
        return MHD_YES;
    }

    /// Once there is a reply, the rest of the body is thrown away.
    void receive(Exchange& exchange, std::string_view bytes) {
        if (exchange.reply) {
            return;
        }
        exchange.received += std::ssize(bytes);
        bytes_in_hand_ += std::ssize(bytes);
        if (exchange.received > http_limits::body_bytes ||
            bytes_in_hand_ > http_limits::bytes_of_all_bodies) {
            exchange.reply = exchange.received > http_limits::body_bytes ? too_large() : too_busy();
            bytes_in_hand_ -= std::exchange(exchange.received, 0);
            std::string().swap(exchange.request.body);
        } else if (!exchange.form) {
            exchange.request.body += bytes;
        } else if (mhd().post_process(exchange.form.get(), bytes.data(), bytes.size()) == MHD_NO &&
                   !exchange.reply) {
            exchange.reply = HttpReply::error(400, "the form is malformed");
        }
    }

    MHD_Result end(Exchange& exchange) {
        exchange.form.reset();
        if (!exchange.is_queued && !exchange.reply && waiting_ < http_limits::waiting_requests) {
            exchange.is_queued = true;
            ++waiting_;
            clocks_[exchange.connection].reset();
            mhd().suspend_connection(exchange.connection);
            queue_.put(&exchange);
            return MHD_YES;
        }
        clocks_[exchange.connection] = Stopwatch();
        return send_reply(exchange.connection,
                          exchange.reply ? std::move(*exchange.reply) : too_busy());
    }

    void answer_all() {
        constexpr size_t most_at_once = 16;
        while (!queue_.is_drained()) {
            std::vector<Exchange*> group;
            for (std::optional<Exchange*> next;
                 group.size() < most_at_once &&
                 (next = queue_.take(std::chrono::seconds(group.empty() ? 1 : 0)));) {
                group.push_back(*next);
            }
            std::vector<HttpReply> replies;
            try {
                replies = service_.answer(
                    transformed(group, [](const Exchange* one) { return &one->request; }));
            } catch (const std::exception& error) {
                replies.assign(group.size(), HttpReply::error(500, error.what()));
            }
            for (size_t i = 0; i < group.size(); ++i) {
                group[i]->reply = std::move(replies[i]);
                --waiting_;
                mhd().resume_connection(group[i]->connection);
            }
            doorbell_.ring();
        }
    }

    HttpService& service_;
    std::map<MHD_Connection*, Exchange> exchanges_;
    std::map<MHD_Connection*, std::optional<Stopwatch>>
        clocks_;  // which stand while it is our turn
    Doorbell doorbell_;
    LingeringSockets lingering_;
    Channel<Exchange*> queue_{http_limits::waiting_requests};
    std::atomic<Index> waiting_ = 0;
    Index bytes_in_hand_ = 0;
    bool is_stopping_ = false;
    std::unique_ptr<MHD_Daemon, decltype(&MHD_stop_daemon)> daemon_{nullptr, mhd().stop_daemon};
};

}  // namespace

HttpReply HttpReply::error(int status, std::string_view cause) {
    return {status, Json::object({{"error", cause}}).text() + '\n'};
}

void serve_http(const SocketAddress& address, HttpService& service,
                const std::function<void(Index)>& listening,
                const std::function<bool()>& should_stop) {
    HttpServer server(address, service);
    listening(server.port());
    server.run(should_stop);
}

}  // namespace dusknet::cli
