#include "base/download.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <exception>
#include <memory>
#include <thread>

#include "base/fail.h"
#include "base/system/process.h"
#include "base/system/shared_library.h"
#include "base/text.h"

namespace dusknet {
namespace {

SharedLibrary open_libcurl() {
    const SharedLibrary library(Extra::curl);
    if (!library) {
        fail("downloading needs libcurl. {}", how_to_install(Extra::curl));
    }
    return library;
}

/// The functions that we call.
struct Libcurl {
    SharedLibrary library = open_libcurl();

#define DUSKNET_CURL(name) \
    decltype(&curl_##name) name = library.function<decltype(curl_##name)>("curl_" #name)
    DUSKNET_CURL(easy_init);
    DUSKNET_CURL(easy_setopt);
    DUSKNET_CURL(easy_perform);
    DUSKNET_CURL(easy_getinfo);
    DUSKNET_CURL(easy_cleanup);
    DUSKNET_CURL(easy_strerror);
#undef DUSKNET_CURL
};

/// One transfer. An exception must not pass through libcurl, so a callback's waits in `failure`.
struct Transfer {
    const Libcurl& curl;
    const DownloadRequest& request;
    std::unique_ptr<CURL, void (*)(CURL*)> handle{curl.easy_init(), curl.easy_cleanup};
    Download result{};
    std::exception_ptr failure{};

    template <class Value>
    void set(CURLoption option, Value value) const {
        (curl.easy_setopt)(handle.get(), option, value);
    }

    void add_to_body(std::string_view bytes) {
        curl_off_t total = 0;
        (curl.easy_getinfo)(handle.get(), CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &total);
        if (std::max<Index>(total, std::ssize(result.body) + std::ssize(bytes)) >
            request.most_bytes) {
            fail("{} is larger than the limit of {}", request.url,
                 describe_bytes(static_cast<double>(request.most_bytes)));
        }
        result.body += bytes;
        if (request.progress) {
            request.progress(std::ssize(result.body), std::max<Index>(total, 0));
        }
    }

    void add_header(std::string_view line) {
        if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
            const std::string_view value = line.substr(colon + 1);
            result.headers.emplace(lower_case(line.substr(0, colon)),
                                   trim(value.substr(0, value.find_first_of("\r\n"))));
        }
    }

    template <void (Transfer::*add)(std::string_view)>
    static size_t receive(char* bytes, size_t /*one*/, size_t count, void* erased) {
        auto& transfer = *static_cast<Transfer*>(erased);
        try {
            (transfer.*add)({bytes, count});
            return count;
        } catch (...) {
            transfer.failure = std::current_exception();
            return 0;
        }
    }
};

Download download_once(const DownloadRequest& request) {
    static const Libcurl curl;
    std::array<char, CURL_ERROR_SIZE> reason{};
    Transfer transfer{curl, request};
    constexpr long patience = 60;  // seconds, to connect or to wait for more bytes
    transfer.set(CURLOPT_URL, request.url.c_str());
    transfer.set(CURLOPT_USERAGENT, "dusknet");
    transfer.set(CURLOPT_NOBODY, request.most_bytes == 0 ? 1L : 0L);
    transfer.set(CURLOPT_FOLLOWLOCATION, 1L);
    transfer.set(CURLOPT_MAXREDIRS, 10L);
    transfer.set(CURLOPT_CONNECTTIMEOUT, patience);
    transfer.set(CURLOPT_LOW_SPEED_TIME, patience);
    transfer.set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    transfer.set(CURLOPT_ERRORBUFFER, reason.data());
    transfer.set(CURLOPT_WRITEFUNCTION, Transfer::receive<&Transfer::add_to_body>);
    transfer.set(CURLOPT_WRITEDATA, &transfer);
    transfer.set(CURLOPT_HEADERFUNCTION, Transfer::receive<&Transfer::add_header>);
    transfer.set(CURLOPT_HEADERDATA, &transfer);
    if (!request.token.empty()) {
        transfer.set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
        transfer.set(CURLOPT_XOAUTH2_BEARER, request.token.c_str());
    }
    for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
        if (const std::string bundle = environment_variable(name); !bundle.empty()) {
            transfer.set(CURLOPT_CAINFO, bundle.c_str());
        }
    }

    const CURLcode outcome = curl.easy_perform(transfer.handle.get());
    if (transfer.failure) {
        std::rethrow_exception(transfer.failure);
    }
    if (outcome != CURLE_OK) {
        fail("cannot download {}: {}", request.url,
             reason[0] != 0 ? reason.data() : curl.easy_strerror(outcome));
    }
    (curl.easy_getinfo)(transfer.handle.get(), CURLINFO_RESPONSE_CODE, &transfer.result.status);
    return std::move(transfer.result);
}

/// Whether the status is of a timeout, of too many requests, or of a fault in the server.
bool may_pass(long status) {
    return status == 408 || status == 429 || status / 100 == 5;
}

/// What the server asks for, up to a minute. Otherwise half a second, doubled with each failure.
std::chrono::milliseconds pause_after(Download& answer, int failures) {
    if (const std::optional<Index> seconds = parse_integer(answer.headers["retry-after"])) {
        return std::chrono::seconds(std::clamp<Index>(*seconds, 0, 60));
    }
    return std::chrono::milliseconds(250 << failures);
}

}  // namespace

Download download(const DownloadRequest& request) {
    if (!request.url.starts_with("https://") && !request.url.starts_with("http://")) {
        fail("cannot download {}: the address must begin with https:// or http://", request.url);
    }
    constexpr int most_tries = 5;
    for (int tries = 1;; ++tries) {
        Download answer = download_once(request);
        if (!may_pass(answer.status)) {
            return answer;
        }
        if (tries == most_tries) {
            fail("cannot download {}: the server answered {} tries with status {}; try again later",
                 request.url, tries, answer.status);
        }
        std::this_thread::sleep_for(pause_after(answer, tries));
    }
}

std::string sha256(std::string_view bytes) {
    std::string digits;
    for (const int byte : sha256_digest(bytes)) {
        digits += fmt::format("{:02x}", byte);
    }
    return digits;
}

}  // namespace dusknet
