#include "api/boundary.h"

#include "base/error.h"
#include "base/lists.h"
#include "base/usage_error.h"

void dusknet_network::hold(std::unique_ptr<dusknet::Handle> next) {
    names = dusknet::transformed(dusknet::indices_below(next->architecture().classes()),
                                 [&](dusknet::Index i) { return next->model().names.of(i); });
    handle = std::move(next);
}

namespace dusknet {
namespace {

thread_local std::string last_error;

/// If this is inlined, GCC 16 finds the thread-local's address before it enters a handler, and
/// loses the exception by doing so.
[[gnu::noinline]] dusknet_status note_failure(const char* message, dusknet_status status) {
    last_error = message;
    return status;
}

}  // namespace

void require(bool holds, const char* rule) {
    if (!holds) {
        throw UsageError(rule);
    }
}

Index checked_count(size_t samples) {
    require(samples >= 1 && samples <= largest_count, "samples must be from 1 to 1000000000");
    return static_cast<Index>(samples);
}

dusknet_status status_of_failure() {
    try {
        throw;
    } catch (const Stopped&) {
        return note_failure("the callback stopped the job", DUSKNET_STOPPED);
    } catch (const std::invalid_argument& error) {
        return note_failure(error.what(), DUSKNET_BAD_ARGUMENT);
    } catch (const OutOfMemory& error) {
        return note_failure(error.what(), DUSKNET_OUT_OF_MEMORY);
    } catch (const std::bad_alloc&) {
        return note_failure("out of memory", DUSKNET_OUT_OF_MEMORY);
    } catch (const std::exception& error) {
        return note_failure(error.what(), DUSKNET_FAILED);
    }
}

const char* last_failure() {
    return last_error.c_str();
}

}  // namespace dusknet
