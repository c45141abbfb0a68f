#pragma once

// Attention's work between its products, on one thread. Arrays with a value for each query have
// room for a whole number of vectors.

#include "base/index.h"

namespace dusknet::cpu {

/// A tile of the products of keys and queries, laid out [key][query].
struct ScoreBlock {
    Range keys;
    Range queries;
    Index width;  // of a row: the queries, padded to whole vectors
    bool causal;
    float scale;  // of the products
};

/// What each query knows of the keys so far. Scores are exponents of 2.
struct RunningSoftmax {
    float* greatest;  // score
    float* sums;      // of the weights
    float* factors;   // by which the query's result must be multiplied now
};

/// Turns products into the weights 2^(score - greatest). The softmax starts anew at key 0.
void weigh_scores(const ScoreBlock& tile, const RunningSoftmax& softmax, float* products);

/// Leaves the factors that normalize the results, and the log-sums in place of `greatest`.
void finish_softmax(Index queries, const RunningSoftmax& softmax);

/// Turns `products` into normalized weights, and the gradients of those into the products' own.
/// `means` has each query's weighted mean of the weights' gradients.
void back_through_scores(const ScoreBlock& tile, const float* log_sums, const float* means,
                         float* products, float* gradients);

// These work on rows that are `stride` floats apart.
void clear_rows(Index rows, Index columns, float* x, Index stride);
void multiply_rows(Index rows, Index columns, const float* factors, float* x, Index stride);
void dot_rows(Index rows, Index columns, const float* a, const float* b, Index stride, float* dots);

}  // namespace dusknet::cpu
