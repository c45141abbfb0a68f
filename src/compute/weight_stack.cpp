#include "compute/weight_stack.h"

#include "compute/cpu/gemm.h"
#include "compute/cpu/simd/packing.h"
#include "compute/cpu/simd/pairs.h"
#include "compute/cpu/simd/product.h"
#include "compute/cpu/threads.h"
#include "compute/gemm.h"
#include "compute/ops/axpby.h"

namespace dusknet {
namespace {

/// On a GPU, the packed weights are just W. On the CPU they are panels of [depth][panel_width].
/// Going forward, each part has panels of its own, of which the last may be narrow.
struct StackPanels {
    const WeightStack& stack;
    cpu::TileShape tile = cpu::tile_shape();
    Index run = stack.is_backward ? stack.inputs : stack.outputs;  // columns that lie together
    Index in_run = divide_up(run, tile.panel_width);
    Index count = stack.width() / run * in_run;
    Index depth = stack.is_paired ? cpu::pairs_in(stack.depth()) : stack.depth();
    Index floats = depth * tile.panel_width;  // of one

    Range columns_of(Index panel) const {
        const Index start = panel / in_run * run;
        const Index first = panel % in_run * tile.panel_width;
        return {start + first, start + std::min(first + tile.panel_width, run)};
    }
};

/// An odd number of cache lines, which keeps the rows from meeting in the cache.
Index stride_of_pairs(Index columns) {
    return aligned(cpu::pairs_in(columns)) | aligned(1);
}

/// Each thread takes its own rows if there are enough. Then a sample's state stays in one core's
/// cache from step to step.
void multiply_by_panels(const StackPanels& panels, const cpu::Product& whole) {
    constexpr Index most_rows_in_band = 192;
    constexpr Index products_worth_a_thread = Index{1} << 17;
    constexpr Index rows_that_hide_loading = 8;
    const Index work = std::max(whole.rows, rows_that_hide_loading) * panels.count * panels.floats;
    const Index workers = cpu::workers_for(work, products_worth_a_thread);
    const Index wanted = round_up(divide_up(whole.rows, most_rows_in_band), workers);
    const Index bands = std::clamp<Index>(whole.rows / (2 * panels.tile.rows), 1, wanted);
    const Index groups = std::min(divide_up(workers, bands), panels.count);
    cpu::run_tasks(bands * groups, std::min(workers, bands * groups), [&](const cpu::Task& task) {
        const Range rows = share(whole.rows, task.index / groups, bands);
        const Range mine = share(panels.count, task.index % groups, groups);
        cpu::Prefetch next;
        cpu::Product product = whole;
        product.rows = rows.size();
        product.a += rows.begin * whole.a_rows.stride;
        product.prefetch = &next;
        for (Index panel = mine.begin; panel < mine.end; ++panel) {
            const Range columns = panels.columns_of(panel);
            product.columns = columns.size();
            product.b = whole.b + panel * panels.floats;
            product.c = whole.c.at(rows.begin * whole.c_rows.stride + columns.begin, columns.begin);
            next.weights = {product.b + panels.floats, panel + 1 < mine.end ? panels.floats : 0};
            cpu::multiply_in_blocks(product);
        }
    });
}

}  // namespace

void WeightStack::choose_precision(Device& device, Precision wanted, Index rows) {
    precision = wanted;
    // Going back, a pair must not straddle two parts.
    is_paired = device.gpu() == nullptr && precision == Precision::bf16 &&
                cpu::suits_bf16(rows, width(), depth()) && (!is_backward || outputs % 2 == 0);
}

Index WeightStack::workspace_size(Index rows) const {
    return is_paired ? rows * stride_of_pairs(depth()) : 0;
}

Index WeightStack::packed_size(Device& device) const {
    const StackPanels panels{*this};
    return device.gpu() != nullptr ? depth() * width() : panels.count * panels.floats;
}

void WeightStack::pack(Index part, Span weights, Span packed) const {
    if (packed.device().gpu() != nullptr) {
        copy_or_add(outputs * inputs, weights,
                    {packed.part(part * outputs * inputs, outputs * inputs)});
        return;
    }
    const StackPanels panels{*this};
    const Index stride = panels.tile.panel_width;
    const float* from = weights.read();
    float* to = packed.modify();
    cpu::parallel_rows(panels.in_run, outputs * inputs / panels.in_run, [&](Range mine) {
        for (Index panel = mine.begin; panel < mine.end; ++panel) {
            const Range columns = panels.columns_of(panel);
            if (is_backward) {
                const auto copy = is_paired ? cpu::pair_rows : cpu::pack_rows;
                copy(outputs, columns.size(), from + columns.begin, inputs,
                     to + panel * panels.floats + part * (panels.floats / parts), stride);
            } else {
                const auto copy = is_paired ? cpu::pair_transposed : cpu::pack_transposed;
                copy(inputs, columns.size(), from + columns.begin * inputs, inputs,
                     to + (part * panels.in_run + panel) * panels.floats, stride);
            }
        }
    });
}

void WeightStack::multiply(Index rows, Span x, Span packed, Span biases, const GradientTarget& y,
                           Span workspace) const {
    if (x.device().gpu() != nullptr) {
        gemm(false, !is_backward, rows, width(), depth(), 1, x, depth(), packed, inputs, y.beta(),
             y.values, width(), precision);
        apply_epilogue(rows, width(), y.values, {.shift = biases}, y.values);
        return;
    }
    const StackPanels panels{*this};
    cpu::Product product{.rows = rows,
                         .run_length = panels.depth,
                         .a = x.read(),
                         .a_rows = {depth()},
                         .b = packed.read(),
                         .b_stride = panels.tile.panel_width,
                         .c = {y.open(), 1, y.beta(), {.shift = biases.read()}},
                         .c_rows = {width()},
                         .paired = is_paired};
    if (is_paired) {
        float* pairs = workspace.overwrite();
        const Index stride = stride_of_pairs(depth());
        cpu::parallel_rows(rows, depth(), [&](Range mine) {
            cpu::pair_columns(mine.size(), depth(), product.a + mine.begin * depth(), depth(),
                              pairs + mine.begin * stride, stride);
        });
        product.a = pairs;
        product.a_rows = {stride};
    }
    multiply_by_panels(panels, product);
}

}  // namespace dusknet
