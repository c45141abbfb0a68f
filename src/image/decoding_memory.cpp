#include "image/decoding_memory.h"

#include <condition_variable>
#include <mutex>

#include "base/fork.h"
#include "base/system/memory.h"

namespace dusknet {
namespace {

/// Less than this is not worth asking the system how much memory it has.
constexpr Index least_counted_claim = Index{8} << 20;

struct DecodingClaims {
    std::mutex mutex;
    std::condition_variable released;
    Index bytes = 0;
};

thread_local Index open_turns = 0;
thread_local Index own_claim = 0;

void release_own_claim() {
    if (own_claim > 0) {
        auto& claims = state_of_process<DecodingClaims>();
        const std::lock_guard lock(claims.mutex);
        claims.bytes -= own_claim;
        own_claim = 0;
        claims.released.notify_all();
    }
}

}  // namespace

DecodingTurn::DecodingTurn() {
    ++open_turns;
}

DecodingTurn::~DecodingTurn() {
    if (--open_turns == 0) {
        release_own_claim();
    }
}

bool DecodingTurn::claim(Index bytes) {
    release_own_claim();  // so that no thread that waits is waited for
    if (bytes < least_counted_claim) {
        return true;
    }
    auto& claims = state_of_process<DecodingClaims>();
    std::unique_lock lock(claims.mutex);
    Index available = 0;
    claims.released.wait(lock, [&] {
        available = available_memory();
        return claims.bytes == 0 || claims.bytes + bytes <= available / 2;
    });
    if (bytes > available) {
        return false;
    }
    claims.bytes += bytes;
    own_claim = bytes;
    return true;
}

}  // namespace dusknet
