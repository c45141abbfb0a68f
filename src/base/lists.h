#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "base/index.h"

namespace dusknet {

template <class List, class Item>
bool contains(const List& list, const Item& item) {
    return std::find(list.begin(), list.end(), item) != list.end();
}

/// What `function` gives for each item, in order. It may be a pointer to a member.
template <class List, class Function>
auto transformed(const List& list, const Function& function) {
    std::vector<std::decay_t<decltype(std::invoke(function, *list.begin()))>> results;
    results.reserve(list.size());
    for (const auto& item : list) {
        results.push_back(std::invoke(function, item));
    }
    return results;
}

/// The sum of what `function` gives for each item, in order.
template <class List, class Function>
auto sum_of(const List& list, const Function& function) {
    std::decay_t<decltype(std::invoke(function, *list.begin()))> sum{};
    for (const auto& item : list) {
        sum += std::invoke(function, item);
    }
    return sum;
}

/// 0, 1, 2 and so on.
inline std::vector<Index> indices_below(Index count) {
    std::vector<Index> indices(count);
    for (Index i = 0; i < count; ++i) {
        indices[i] = i;
    }
    return indices;
}

}  // namespace dusknet
