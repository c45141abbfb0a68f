#pragma once

#include "data/data_set.h"
#include "metrics/accuracy.h"
#include "metrics/evaluator.h"

namespace dusknet::cli {

/// What `valid` says of a classifier beyond its loss and accuracy.
struct ClassReport {
    const Scoreboard& board;
    const DataSet& data;
    Index most_mistakes;

    void print() const;

    /// More fields of an object, each after a comma.
    std::string json_fields() const;
};

}  // namespace dusknet::cli
