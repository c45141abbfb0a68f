#pragma once

// What all of the C API's calls share: checks of arguments, and exceptions turned into statuses.

#include "api/figures.h"
#include "api/handle.h"
#include "compute/cpu/threads.h"
#include "include/dusknet.h"

/// A handle, with what the C API's pointers point into.
struct dusknet_network {
    std::unique_ptr<dusknet::Handle> handle;
    std::vector<std::string> names;
    std::vector<dusknet_result> results;
    std::vector<dusknet::ImageResult> outcomes;  // that those came from
    std::vector<std::uint8_t> mask;
    std::optional<dusknet::GivenFigures> figures;

    /// In place of any earlier one.
    void hold(std::unique_ptr<dusknet::Handle> next);
};

namespace dusknet {

/// A job's callback has asked it to stop. This is no Error, so no handler in the job takes it.
struct Stopped : std::exception {};

void require(bool holds, const char* rule);
Index checked_count(size_t samples);

/// Notes the exception that is being handled, for last_failure().
dusknet_status status_of_failure();
const char* last_failure();

template <class Work>
dusknet_status guard(const Work& work) {
    try {
        work();
        return DUSKNET_OK;
    } catch (const std::exception&) {
        return status_of_failure();
    }
}

/// Like guard(), for work on a network, with the threads that it is planned for.
template <class Work>
dusknet_status use(dusknet_network* network, const Work& work) {
    return guard([&] {
        require(network != nullptr, "the network is null");
        const cpu::ThreadLimit limit(network->handle->options().threads);
        work();
    });
}

}  // namespace dusknet
