// A GPU takes the same tile of every head of every sample at once: gemm does the products, and the
// functors here do the softmax between them.

#include "compute/ops/attention.h"

#include "compute/cpu/attention.h"
#include "compute/gemm.h"
#include "compute/launch/kernel.h"
#include "compute/ops/axpby.h"

namespace dusknet {
namespace {

constexpr Index longest_tile = 128;

/// A matrix for each head of each sample.
struct HeadMatrices {
    Span values;
    Index row_stride;
    Index head_stride;
    Index sample_stride;
    bool is_transposed = false;

    HeadMatrices transposed() const {
        return {values, row_stride, head_stride, sample_stride, true};
    }
};

/// Some queries and some keys. Its scores are [sample][head][query][key].
struct ScoreTile {
    AttentionShape shape;
    Index batch;
    Range all_queries;
    Range queries;
    Range keys;
    Divisor by_queries{queries.size()};
    Divisor by_heads{shape.heads};

    constexpr Index rows() const {
        return batch * shape.heads * queries.size();
    }

    DUSKNET_PORTABLE bool hides(Index row, Index key) const {
        const auto [head, query] = by_queries.divide(row);
        return shape.causal && keys.begin + key > queries.begin + query;
    }

    /// A row's place in an array that is [sample][head][query], for all queries.
    DUSKNET_PORTABLE Index query_at(Index row) const {
        const auto [head, query] = by_queries.divide(row);
        return head * all_queries.size() + queries_before() + query;
    }

    /// Where a row's result starts.
    DUSKNET_PORTABLE Index result_at(Index row) const {
        const auto [head_in_batch, query] = by_queries.divide(row);
        const auto [sample, head] = by_heads.divide(head_in_batch);
        const Index token = sample * all_queries.size() + queries_before() + query;
        return token * shape.channels() + head * shape.head_size;
    }

    constexpr Index queries_before() const {
        return queries.begin - all_queries.begin;
    }

    HeadMatrices scores(Span values) const {
        const Index size = queries.size() * keys.size();
        return {values, keys.size(), size, shape.heads * size};
    }

    HeadMatrices results(Span y) const {
        const Index channels = shape.channels();
        return {y.from(queries_before() * channels), channels, shape.head_size,
                all_queries.size() * channels};
    }

    HeadMatrices q(const Sequence<Span>& sequence) const {
        return part(sequence, queries.begin, 0);
    }

    HeadMatrices k(const Sequence<Span>& sequence) const {
        return part(sequence, keys.begin, 1);
    }

    HeadMatrices v(const Sequence<Span>& sequence) const {
        return part(sequence, keys.begin, 2);
    }

    HeadMatrices part(const Sequence<Span>& sequence, Index token, Index third) const {
        return {sequence[third].from(token * shape.stride()), shape.stride(), shape.head_size,
                shape.rows_in(third) * shape.stride()};
    }

    /// c = alpha * a * b + beta * c for each head of each sample. A batch of products has only one
    /// stride, so it runs along the longer of those two axes, and a loop along the other.
    void multiply(Index m, Index n, Index depth, float alpha, const HeadMatrices& a,
                  const HeadMatrices& b, float beta, const HeadMatrices& c) const {
        const bool has_more_heads = shape.heads > batch;
        const auto inner =
            has_more_heads ? &HeadMatrices::head_stride : &HeadMatrices::sample_stride;
        const auto outer =
            has_more_heads ? &HeadMatrices::sample_stride : &HeadMatrices::head_stride;
        const GemmBatch products{std::max(shape.heads, batch), a.*inner, b.*inner, c.*inner};
        for (Index i = 0; i < std::min(shape.heads, batch); ++i) {
            gemm(a.is_transposed, b.is_transposed, m, n, depth, alpha, a.values.from(i * a.*outer),
                 a.row_stride, b.values.from(i * b.*outer), b.row_stride, beta,
                 c.values.from(i * c.*outer), c.row_stride, shape.precision, Zeros::few, products);
        }
    }

    /// Gives each query's product with each key, of any rows that stand for them.
    void take_dots(float alpha, const HeadMatrices& of_queries, const HeadMatrices& of_keys,
                   Span dots) const {
        multiply(queries.size(), keys.size(), shape.head_size, alpha, of_queries,
                 of_keys.transposed(), 0, scores(dots));
    }

    /// Adds to each query's row a weighted sum of the keys' rows.
    void add_to_queries(Span weights, const HeadMatrices& of_keys, const HeadMatrices& sums) const {
        multiply(queries.size(), shape.head_size, keys.size(), 1, scores(weights), of_keys, 1,
                 sums);
    }

    /// And the other way round.
    void add_to_keys(Span weights, const HeadMatrices& of_queries, const HeadMatrices& sums) const {
        multiply(keys.size(), shape.head_size, queries.size(), 1, scores(weights).transposed(),
                 of_queries, 1, sums);
    }
};

template <class Visit>
void for_each_score_tile(const AttentionShape& shape, Index batch, Range all, const Visit& visit) {
    const Index height = even_piece(shape.queries, longest_tile);
    const Index side = even_piece(shape.tokens, longest_tile);
    for (Index query = all.begin; query < all.end; query += height) {
        const Range queries{query, std::min(query + height, all.end)};
        const Index keys = shape.keys_for(queries.end);
        for (Index key = 0; key < keys; key += side) {
            visit(ScoreTile{shape, batch, all, queries, {key, std::min(key + side, keys)}});
        }
    }
}

/// Two tiles of scores, and two values for each query.
struct AttentionScratch {
    Index tile;
    Index queries;

    AttentionScratch(const AttentionShape& shape, Index batch) {
        tile = aligned(batch * shape.heads * even_piece(shape.queries, longest_tile) *
                       even_piece(shape.tokens, longest_tile));
        queries = aligned(batch * shape.heads * shape.queries);
    }

    Index size() const {
        return 2 * (tile + queries);
    }

    Span scores(Span workspace, Index number) const {
        return workspace.part(number * tile, tile);
    }

    Span of_queries(Span workspace, Index number) const {
        return workspace.part(2 * tile + number * queries, queries);
    }
};

/// Takes a tile's scores into each query's log-sum, and notes by what factor that shrinks the
/// weights of earlier keys.
struct AddToLogSums {
    /// The sum of some powers of 2 is sum * 2^greatest.
    struct Value {
        float greatest = -1e30F;
        float sum = 0;

        DUSKNET_PORTABLE static Value combine(Value a, Value b) {
            const float top = a.greatest > b.greatest ? a.greatest : b.greatest;
            return {top, a.sum * std::exp2(a.greatest - top) + b.sum * std::exp2(b.greatest - top)};
        }
    };

    ScoreTile tile;
    const float* scores;
    float* log_sums;
    float* factors;  // one for each row

    DUSKNET_PORTABLE Value term(Index row, Index key) const {
        return tile.hides(row, key) ? Value{} : Value{scores[row * tile.keys.size() + key], 1};
    }

    DUSKNET_PORTABLE void finish(Index row, Value total) const {
        float& log_sum = log_sums[tile.query_at(row)];
        const Value earlier = tile.keys.begin > 0 ? Value{log_sum, 1} : Value{};
        const Value all = Value::combine(earlier, total);
        log_sum = all.greatest + std::log2(all.sum);
        factors[row] = std::exp2(earlier.greatest - log_sum);
    }
};

struct ScoresToWeights {
    ScoreTile tile;
    const float* log_sums;
    float* scores;

    DUSKNET_PORTABLE void operator()(Index row, Index key) const {
        float& score = scores[row * tile.keys.size() + key];
        score = tile.hides(row, key) ? 0 : std::exp2(score - log_sums[tile.query_at(row)]);
    }
};

struct ShrinkResults {
    ScoreTile tile;
    const float* factors;
    float* y;

    DUSKNET_PORTABLE void operator()(Index row, Index channel) const {
        float& result = y[tile.result_at(row) + channel];
        result = tile.keys.begin > 0 ? result * factors[row] : 0;
    }
};

/// The weighted mean of the gradients of a query's weights, which is its result times that
/// result's gradient.
struct MeanWeightGradients {
    using Value = Sum;
    ScoreTile whole;
    const float* y;
    const float* dy;
    float* means;

    DUSKNET_PORTABLE Sum term(Index row, Index channel) const {
        const Index at = whole.result_at(row) + channel;
        return {y[at] * dy[at]};
    }

    DUSKNET_PORTABLE void finish(Index row, Sum total) const {
        means[row] = total.value;
    }
};

/// Turns the gradients of the weights into those of the products of queries and keys.
struct BackThroughWeights {
    ScoreTile tile;
    float scale;
    const float* weights;
    const float* means;
    float* gradients;

    DUSKNET_PORTABLE void operator()(Index row, Index key) const {
        const Index at = row * tile.keys.size() + key;
        gradients[at] = scale * weights[at] * (gradients[at] - means[tile.query_at(row)]);
    }
};

Sequence<const float*> read_parts(const Sequence<Span>& sequence) {
    return {sequence[0].read(), sequence[1].read(), sequence[2].read()};
}

}  // namespace

Index attention_workspace(Device& device, const AttentionShape& shape, Index batch) {
    return device.gpu() != nullptr ? AttentionScratch(shape, batch).size()
                                   : cpu::attention_workspace(shape);
}

void attend(const AttentionShape& shape, const AttentionForward& operands, Span workspace) {
    const Sequence<Span>& sequence = operands.sequence;
    const Span y = operands.y;
    Gpu* gpu = y.device().gpu();
    if (gpu == nullptr) {
        cpu::attend(shape,
                    {operands.batch, operands.queries, read_parts(sequence), y.overwrite(),
                     operands.log_sums.overwrite()},
                    workspace.overwrite());
        return;
    }
    const AttentionScratch scratch(shape, operands.batch);
    const Span scores = scratch.scores(workspace, 0);
    const Span factors = scratch.of_queries(workspace, 0);
    const Span log_sums = operands.log_sums ? operands.log_sums : scratch.of_queries(workspace, 1);
    for_each_score_tile(shape, operands.batch, operands.queries, [&](const ScoreTile& tile) {
        tile.take_dots(shape.binary_scale(), tile.q(sequence), tile.k(sequence), scores);
        reduce_rows(*gpu, tile.rows(), tile.keys.size(),
                    AddToLogSums{tile, scores.read(), log_sums.modify(), factors.overwrite()});
        for_each_cell(*gpu, tile.rows(), tile.keys.size(),
                      ScoresToWeights{tile, log_sums.read(), scores.modify()});
        for_each_cell(*gpu, tile.rows(), shape.head_size,
                      ShrinkResults{tile, factors.read(), y.modify()});
        tile.add_to_queries(scores, tile.v(sequence), tile.results(y));
    });
}

void attend_backward(const AttentionShape& shape, const AttentionBackward& operands,
                     Span workspace) {
    const Index batch = operands.batch;
    const Sequence<Span>& sequence = operands.sequence;
    const Span dy = operands.dy;
    const Sequence<Span>& gradient = operands.gradient;
    Gpu* gpu = dy.device().gpu();
    if (gpu == nullptr) {
        cpu::attend_backward(shape,
                             {batch,
                              read_parts(sequence),
                              operands.y.read(),
                              operands.log_sums.read(),
                              dy.read(),
                              {gradient[0].modify(), gradient[1].modify(), gradient[2].modify()},
                              operands.accumulate},
                             workspace.overwrite());
        return;
    }
    for (Index part = 0; part < (shape.is_packed ? 1 : std::ssize(gradient)); ++part) {
        if (!operands.accumulate[part]) {
            fill(batch * shape.rows_in(part) * shape.stride(), 0, gradient[part]);
        }
    }
    const AttentionScratch scratch(shape, batch);
    const Span weights = scratch.scores(workspace, 0);
    const Span slopes = scratch.scores(workspace, 1);
    const Span means = scratch.of_queries(workspace, 0);
    const Range all{0, shape.queries};
    const ScoreTile whole{shape, batch, all, all, all};
    reduce_rows(*gpu, whole.rows(), shape.head_size,
                MeanWeightGradients{whole, operands.y.read(), dy.read(), means.overwrite()});
    for_each_score_tile(shape, batch, all, [&](const ScoreTile& tile) {
        tile.take_dots(shape.binary_scale(), tile.q(sequence), tile.k(sequence), weights);
        for_each_cell(*gpu, tile.rows(), tile.keys.size(),
                      ScoresToWeights{tile, operands.log_sums.read(), weights.modify()});
        tile.take_dots(1, tile.results(dy), tile.v(sequence), slopes);
        for_each_cell(
            *gpu, tile.rows(), tile.keys.size(),
            BackThroughWeights{tile, shape.scale(), weights.read(), means.read(), slopes.modify()});
        tile.add_to_queries(slopes, tile.k(sequence), tile.q(gradient));
        tile.add_to_keys(slopes, tile.q(sequence), tile.k(gradient));
        tile.add_to_keys(weights, tile.results(dy), tile.v(gradient));
    });
}

}  // namespace dusknet
