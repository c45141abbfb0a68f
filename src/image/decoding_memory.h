#pragma once

#include "base/index.h"

namespace dusknet {

/// Makes threads take turns at images that are too large to decode all at once. A thread's claim
/// to memory lasts until its outermost DecodingTurn ends.
class DecodingTurn {
public:
    DecodingTurn();
    ~DecodingTurn();
    DecodingTurn(const DecodingTurn&) = delete;
    DecodingTurn& operator=(const DecodingTurn&) = delete;

    /// Replaces this thread's claim. Waits until all claims fit in half of the available memory, or
    /// until there is no other. Returns false if even then there is too little.
    static bool claim(Index bytes);
};

}  // namespace dusknet
