#pragma once

// Compiles the source that includes this once more for each of the targets. Every -inl.h here
// begins with it, so a kernel's source includes just those that it needs.

#include "compute/cpu/simd/targets.h"

// After the targets, which it needs.
#include <hwy/foreach_target.h>
