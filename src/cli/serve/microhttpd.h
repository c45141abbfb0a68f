#pragma once

#include "base/system/sockets.h"

// After the sockets, whose headers it would otherwise choose itself.
#include <microhttpd.h>

#include "base/fail.h"
#include "base/system/shared_library.h"

namespace dusknet::cli {

/// The functions that we call. The library brings a TLS stack with it, so it is not linked, but
/// loaded when a server starts.
struct Microhttpd {
    SharedLibrary library{Extra::microhttpd};

#define DUSKNET_MHD(name) \
    decltype(&MHD_##name) name = library.function<decltype(MHD_##name)>("MHD_" #name)
    DUSKNET_MHD(start_daemon);
    DUSKNET_MHD(quiesce_daemon);
    DUSKNET_MHD(stop_daemon);
    DUSKNET_MHD(get_daemon_info);
    DUSKNET_MHD(get_fdset2);
    DUSKNET_MHD(get_timeout);
    DUSKNET_MHD(run);
    DUSKNET_MHD(get_connection_info);
    DUSKNET_MHD(get_connection_values);
    DUSKNET_MHD(suspend_connection);
    DUSKNET_MHD(resume_connection);
    DUSKNET_MHD(create_post_processor);
    DUSKNET_MHD(post_process);
    DUSKNET_MHD(destroy_post_processor);
    DUSKNET_MHD(create_response_from_buffer);
    DUSKNET_MHD(add_response_header);
    DUSKNET_MHD(queue_response);
    DUSKNET_MHD(destroy_response);
#undef DUSKNET_MHD
};

inline const Microhttpd& mhd() {
    static const Microhttpd functions;
    if (!functions.library) {
        fail("serving needs libmicrohttpd. {}", how_to_install(Extra::microhttpd));
    }
    return functions;
}

}  // namespace dusknet::cli
