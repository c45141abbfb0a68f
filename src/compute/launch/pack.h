#pragma once

// A GPU moves memory fastest when each thread takes 128 bits at once. So a functor works on a pack
// of neighbouring channels: four of them where the tensors allow it, and otherwise one.

#include <cassert>
#include <cstdint>
#include <type_traits>

#include "base/index.h"
#include "compute/launch/portable.h"

namespace dusknet {

constexpr int full_pack = 4;

template <int n, class Element = float>
struct alignas(n * sizeof(Element)) Pack {
    Element lanes[n]{};

    Pack() = default;

    /// The same value in every lane.
    DUSKNET_PORTABLE Pack(Element value) {
        for (Element& lane : lanes) {
            lane = value;
        }
    }

    DUSKNET_PORTABLE friend Pack operator+(Pack a, Pack b) {
        return each_lane([](float x, float y) { return x + y; }, a, b);
    }

    DUSKNET_PORTABLE friend Pack operator-(Pack a, Pack b) {
        return each_lane([](float x, float y) { return x - y; }, a, b);
    }

    DUSKNET_PORTABLE friend Pack operator*(Pack a, Pack b) {
        return each_lane([](float x, float y) { return x * y; }, a, b);
    }

    DUSKNET_PORTABLE friend Pack operator/(Pack a, Pack b) {
        return each_lane([](float x, float y) { return x / y; }, a, b);
    }

    /// As the Value of a reduction, packs add up.
    DUSKNET_PORTABLE static Pack combine(Pack a, Pack b) {
        return a + b;
    }
};

/// The Value of a reduction that takes two sums at once.
template <int n>
struct PackPair {
    Pack<n> first;
    Pack<n> second;

    DUSKNET_PORTABLE static PackPair combine(const PackPair& a, const PackPair& b) {
        return {a.first + b.first, a.second + b.second};
    }
};

/// Applies a function of floats to each lane of its arguments.
template <class Function, int n, class... Others>
DUSKNET_PORTABLE Pack<n> each_lane(const Function& function, Pack<n> first, Others... others) {
    Pack<n> result;
    DUSKNET_UNROLL_ON_GPU
    for (int i = 0; i < n; ++i) {
        result.lanes[i] = function(first.lanes[i], others.lanes[i]...);
    }
    return result;
}

/// Views memory as a pack. A GPU faults if that is not aligned, so the host checks it too.
template <int n, class Element>
DUSKNET_PORTABLE auto& as_pack(Element* memory) {
    using Plain = Pack<n, std::remove_const_t<Element>>;
#ifndef __CUDA_ARCH__
    assert(n == 1 || reinterpret_cast<std::uintptr_t>(memory) % sizeof(Plain) == 0);
#endif
    return *reinterpret_cast<std::conditional_t<std::is_const_v<Element>, const Plain, Plain>*>(
        memory);
}

/// Memory may hold floats or Bfloat16s.
template <int n, class Element>
DUSKNET_PORTABLE Pack<n> load(const Element* memory) {
    const Pack<n, Element> stored = as_pack<n>(memory);
    Pack<n> values;
    for (int i = 0; i < n; ++i) {
        values.lanes[i] = static_cast<float>(stored.lanes[i]);
    }
    return values;
}

template <int n, class Element>
DUSKNET_PORTABLE void store(Element* memory, Pack<n> values) {
    Pack<n, Element> stored;
    for (int i = 0; i < n; ++i) {
        stored.lanes[i] = static_cast<Element>(values.lanes[i]);
    }
    as_pack<n>(memory) = stored;
}

/// Stores a gradient the way a GradientTarget asks. Old values are not read unless they count.
template <int n, class Element>
DUSKNET_PORTABLE void add_or_store(Element* memory, Pack<n> values, bool accumulate) {
    store(memory, accumulate ? load<n>(memory) + values : values);
}

inline bool suits_packs(Index length) {
    return length % full_pack == 0;
}

template <class Element>
bool suits_packs(const Element* memory) {
    return reinterpret_cast<std::uintptr_t>(memory) % (full_pack * sizeof(Element)) == 0;
}

/// Whether each length is a whole number of full packs, and each pointer is null or starts one.
template <class... Parts>
bool all_suit_packs(const Parts&... parts) {
    return (suits_packs(parts) && ...);
}

}  // namespace dusknet
