#pragma once

#include "base/json.h"
#include "image/canvas.h"

namespace dusknet {

/// What is wrong with a sample's result, or seems to be wrong with its label.
struct Finding {
    Index sample;
    double weight;  // for ranking; of a suspect, how sure the model is, from 0 to 1
    std::string text;
    Json fields;  // for its entry in JSON

    /// From the sample's photo, of any size, to a picture of the finding.
    std::function<Canvas(Canvas)> illustrate{};
};

using Findings = std::vector<Finding>;

/// The `most` items that weigh most, in that order. Of two that tie, the earlier comes first.
template <class Item, class Weight>
std::vector<Item> weightiest(std::vector<Item> items, Index most, const Weight& weight) {
    std::ranges::stable_sort(items, std::greater(), weight);
    items.erase(items.begin() + std::min<Index>(most, std::ssize(items)), items.end());
    return items;
}

}  // namespace dusknet
