#pragma once

#include "data/data_set.h"
#include "metrics/confusion.h"

namespace dusknet::cli {

/// What `valid` says of a classifier beyond its loss and accuracy.
struct ClassReport {
    const Accuracy& accuracy;
    const DataSet& data;
    Index most_mistakes;
    ConfusionMatrix confusion{accuracy};

    void print() const;
};

}  // namespace dusknet::cli
