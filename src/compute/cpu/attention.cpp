// A tile of scores is [key][query], so each query has a lane of its own and its softmax needs no
// sums across lanes. All products are the micro-kernel's.

#include "compute/cpu/attention.h"

#include "compute/cpu/simd/packing.h"
#include "compute/cpu/simd/product.h"
#include "compute/cpu/simd/scores.h"
#include "compute/cpu/threads.h"

namespace dusknet::cpu {
namespace {

// At these sizes a tile of scores and its operands about fill the L1 cache.
constexpr Index most_tile_queries = 64;
constexpr Index most_tile_keys = 72;  // whole register tiles, of 6 or 8 rows

/// Narrower tiles leave out more of the scores that a causal mask hides.
Index queries_in_tile(const AttentionShape& shape) {
    constexpr Index short_sequence = 256;
    const bool narrow = shape.causal && shape.tokens <= short_sequence;
    return std::min(tile_shape().panel_width, narrow ? most_tile_queries / 2 : most_tile_queries);
}

template <class Value>
struct RowsOf {
    Value* data;
    Index stride;

    RowsOf from(Index row) const {
        return {data + row * stride, stride};
    }
};

using ReadRows = RowsOf<const float>;
using WrittenRows = RowsOf<float>;

/// One head of one sample.
template <class Value>
struct HeadRows {
    RowsOf<Value> queries;
    RowsOf<Value> keys;
    RowsOf<Value> values;

    /// `head` is counted through the batch.
    static HeadRows of(const AttentionShape& shape, const Sequence<Value*>& sequence, Index head) {
        const auto rows = [&](Index part) {
            const RowsOf<Value> all{sequence[part] + head % shape.heads * shape.head_size,
                                    shape.stride()};
            return all.from(head / shape.heads * shape.rows_in(part));
        };
        return {rows(0), rows(1), rows(2)};
    }
};

using ReadHead = HeadRows<const float>;
using WrittenHead = HeadRows<float>;

/// One thread's memory, and the products on tiles that use it.
class HeadWorker {
public:
    static Index floats(const AttentionShape& shape) {
        return (2 * most_tile_keys + 3) * most_tile_queries +
               (2 * most_tile_queries + most_tile_keys) * aligned(shape.head_size);
    }

    HeadWorker(const AttentionShape& shape, float* memory)
        : shape_(shape), tile_(tile_shape()), unused_(memory) {}

    /// The result, and the log-sums if they are wanted, start at the first of the queries.
    void forward(const ReadHead& sequence, Range queries, WrittenRows y, float* log_sums) const {
        const RunningSoftmax softmax{of_queries_[0], of_queries_[1], of_queries_[2]};
        transpose(sequence.queries.from(queries.begin), queries, queries_);
        for_each_tile(queries, [&](const ScoreBlock& tile) {
            take_dots(tile, sequence.keys.from(tile.keys.begin), queries_, weights_);
            weigh_scores(tile, softmax, weights_);
            const bool is_first = tile.keys.begin == 0;
            if (!is_first) {
                multiply_rows(queries.size(), shape_.head_size, softmax.factors, y.data, y.stride);
            }
            add_to_queries(tile, weights_, sequence.values, is_first ? 0 : 1, y);
        });
        finish_softmax(queries.size(), softmax);
        multiply_rows(queries.size(), shape_.head_size, softmax.factors, y.data, y.stride);
        if (log_sums != nullptr) {
            std::copy_n(softmax.greatest, queries.size(), log_sums);
        }
    }

    /// Adds what these queries give to the gradient. Here all operands start at token 0.
    void backward(const ReadHead& sequence, Range queries, ReadRows y, const float* log_sums,
                  ReadRows dy, const WrittenHead& gradient) const {
        const Index channels = shape_.channels();
        float* const padded_log_sums = of_queries_[0];
        float* const means = of_queries_[1];
        pack_rows(1, queries.size(), log_sums + queries.begin, 0, padded_log_sums, 0);
        dot_rows(queries.size(), shape_.head_size, y.from(queries.begin).data,
                 dy.from(queries.begin).data, channels, means);
        transpose(sequence.queries.from(queries.begin), queries, queries_);
        transpose(dy.from(queries.begin), queries, result_gradients_);
        for_each_tile(queries, [&](const ScoreBlock& tile) {
            const Index key = tile.keys.begin;
            take_dots(tile, sequence.keys.from(key), queries_, weights_);
            take_dots(tile, sequence.values.from(key), result_gradients_, slopes_);
            back_through_scores(tile, padded_log_sums, means, weights_, slopes_);
            add_to_queries(tile, slopes_, sequence.keys, 1, gradient.queries.from(queries.begin));
            add_to_keys(tile, slopes_, sequence.queries, gradient.keys.from(key));
            add_to_keys(tile, weights_, dy, gradient.values.from(key));
        });
    }

private:
    float* take(Index floats) {
        return std::exchange(unused_, unused_ + floats);
    }

    Index width_for(Range queries) const {
        return round_up(queries.size(), tile_.lanes);
    }

    template <class Visit>
    void for_each_tile(Range queries, const Visit& visit) const {
        const Index keys = shape_.keys_for(queries.end);
        for (Index key = 0; key < keys; key += most_tile_keys) {
            visit(ScoreBlock{{key, std::min(key + most_tile_keys, keys)},
                             queries,
                             width_for(queries),
                             shape_.causal,
                             shape_.scale()});
        }
    }

    void transpose(ReadRows rows, Range queries, float* panel) const {
        pack_transposed(shape_.head_size, queries.size(), rows.data, rows.stride, panel,
                        width_for(queries));
    }

    /// Multiplies each key's row by each query's column of a panel.
    void take_dots(const ScoreBlock& tile, ReadRows of_keys, const float* panel,
                   float* dots) const {
        multiply({.rows = tile.keys.size(),
                  .columns = tile.width,
                  .run_length = shape_.head_size,
                  .a = of_keys.data,
                  .a_rows = {of_keys.stride},
                  .b = panel,
                  .b_stride = tile.width,
                  .c = {dots},
                  .c_rows = {tile.width}});
    }

    /// Gives each query a weighted sum of the keys' rows, plus beta times what it had.
    void add_to_queries(const ScoreBlock& tile, const float* weights, ReadRows of_keys, float beta,
                        WrittenRows sums) const {
        combine_rows({.rows = tile.queries.size(),
                      .run_length = tile.keys.size(),
                      .a = weights,
                      .a_rows = {1},
                      .a_step = tile.width},
                     of_keys.from(tile.keys.begin), beta, sums);
    }

    /// Adds to each key a weighted sum of the queries' rows.
    void add_to_keys(const ScoreBlock& tile, const float* weights, ReadRows of_queries,
                     WrittenRows sums) const {
        combine_rows({.rows = tile.keys.size(),
                      .run_length = tile.queries.size(),
                      .a = weights,
                      .a_rows = {tile.width}},
                     of_queries.from(tile.queries.begin), 1, sums);
    }

    /// `product` has only its left matrix. The rows are copied, because those of one head lie so
    /// far apart that they would compete for a few sets of the cache.
    void combine_rows(Product product, ReadRows rows, float beta, WrittenRows sums) const {
        product.b = panel_;
        product.c_rows = {sums.stride};
        for (Index first = 0; first < shape_.head_size; first += product.columns) {
            product.columns = std::min(tile_.panel_width, shape_.head_size - first);
            product.b_stride = round_up(product.columns, tile_.lanes);
            product.c = {sums.data + first, 1, beta};
            pack_rows(product.run_length, product.columns, rows.data + first, rows.stride, panel_,
                      product.b_stride);
            multiply(product);
        }
    }

    AttentionShape shape_;
    TileShape tile_;
    float* unused_;

    // [key][query]
    float* weights_ = take(most_tile_keys * most_tile_queries);
    float* slopes_ = take(most_tile_keys * most_tile_queries);

    // [channel][query]
    float* queries_ = take(aligned(shape_.head_size) * most_tile_queries);
    float* result_gradients_ = take(aligned(shape_.head_size) * most_tile_queries);

    float* panel_ = take(most_tile_keys * aligned(shape_.head_size));
    std::array<float*, 3> of_queries_{take(most_tile_queries), take(most_tile_queries),
                                      take(most_tile_queries)};
};

/// Calls job(worker, item) for each of `items`, which are `products` multiply-adds in all.
template <class Job>
void share_among_workers(const AttentionShape& shape, Index items, Index products, float* workspace,
                         const Job& job) {
    constexpr Index products_worth_a_thread = Index{1} << 16;
    const Index workers = std::min(workers_for(products, products_worth_a_thread), items);
    const Index tasks = std::min(items, workers * most_tasks_per_thread);
    run_tasks(tasks, workers, [&](const Task& task) {
        const HeadWorker worker(shape, workspace + task.thread * HeadWorker::floats(shape));
        const Range mine = share(items, task.index, tasks);
        for (Index item = mine.begin; item < mine.end; ++item) {
            job(worker, item);
        }
    });
}

}  // namespace

Index attention_workspace(const AttentionShape& shape) {
    return thread_count() * HeadWorker::floats(shape);
}

void attend(const AttentionShape& shape, const RawAttentionForward& operands, float* workspace) {
    const Range all = operands.queries;
    const Index step = queries_in_tile(shape);
    const Index tiles = divide_up(all.size(), step);
    const Index products = operands.batch * all.size() * shape.keys_for(all.end) * shape.channels();
    const auto job = [&](const HeadWorker& worker, Index item) {
        const Index sample = item / tiles / shape.heads;
        const Index channel = item / tiles % shape.heads * shape.head_size;
        const Index first = item % tiles * step;
        const WrittenRows y{operands.y + channel, shape.channels()};
        float* const log_sums = operands.log_sums;
        worker.forward(
            ReadHead::of(shape, operands.sequence, item / tiles),
            {all.begin + first, std::min(all.begin + first + step, all.end)},
            y.from(sample * all.size() + first),
            log_sums != nullptr ? log_sums + item / tiles * all.size() + first : nullptr);
    };
    share_among_workers(shape, operands.batch * shape.heads * tiles, products, workspace, job);
}

/// Every tile of queries adds to the gradients of the keys, so one worker takes a whole head.
void attend_backward(const AttentionShape& shape, const RawAttentionBackward& operands,
                     float* workspace) {
    const Index queries = shape.queries;
    const Index step = queries_in_tile(shape);
    const Index products = operands.batch * queries * shape.tokens * shape.channels();
    const auto job = [&](const HeadWorker& worker, Index head) {
        const Index in_result =
            head / shape.heads * queries * shape.channels() + head % shape.heads * shape.head_size;
        const WrittenHead gradient = WrittenHead::of(shape, operands.gradient, head);
        const Sequence<WrittenRows> parts{gradient.queries, gradient.keys, gradient.values};
        for (Index i = 0; i < std::ssize(parts); ++i) {
            if (!operands.accumulate[i]) {
                clear_rows(shape.rows_in(i), shape.head_size, parts[i].data, parts[i].stride);
            }
        }
        for (Index first = 0; first < queries; first += step) {
            worker.backward(ReadHead::of(shape, operands.sequence, head),
                            {first, std::min(first + step, queries)},
                            {operands.y + in_result, shape.channels()},
                            operands.log_sums + head * queries,
                            {operands.dy + in_result, shape.channels()}, gradient);
        }
    };
    share_among_workers(shape, operands.batch * shape.heads, products, workspace, job);
}

}  // namespace dusknet::cpu
