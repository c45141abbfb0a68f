#include "compute/ops/axpby.h"

#include "compute/cpu/simd/rows.h"
#include "compute/launch/pack_kernels.h"

namespace dusknet {
namespace {

struct Fill {
    float value;
    float* y;

    bool can_pack() const {
        return suits_packs(y);
    }

    template <int n>
    DUSKNET_PORTABLE void run(Index /*row*/, Index i) const {
        store(y + i, Pack<n>(value));
    }
};

struct SumRow {
    using Value = Sum;
    Index columns;
    const float* x;
    float* sums;
    bool accumulate;

    DUSKNET_PORTABLE Sum term(Index row, Index column) const {
        return {x[row * columns + column]};
    }

    DUSKNET_PORTABLE void finish(Index row, Sum total) const {
        add_or_set(sums[row], total.value, accumulate);
    }
};

struct RegionLayout {
    Shape shape;
    Index first_channel;
    Index step;

    constexpr Index offset(const PixelGrid::Place& at) const {
        return offset_of(shape, {at.sample, at.y * step, at.x * step}) + first_channel;
    }
};

struct Axpby {
    PixelGrid extent;
    float alpha;
    const float* x;
    RegionLayout from;
    float beta;
    float* y;
    RegionLayout to;

    bool can_pack() const {
        return all_suit_packs(x, from.shape.channels, from.first_channel, y, to.shape.channels,
                              to.first_channel);
    }

    template <int n>
    DUSKNET_PORTABLE void run(Index row, Index channel) const {
        const PixelGrid::Place pixel = extent.place_of(row);
        const Pack<n> added = alpha * load<n>(x + from.offset(pixel) + channel);
        float* target = y + to.offset(pixel) + channel;
        store(target, beta == 0 ? added : added + beta * load<n>(target));
    }
};

}  // namespace

void fill(Index count, float value, Span y) {
    for_each_pack(y.device(), 1, count, Fill{value, y.part(0, count).overwrite()});
}

void axpby(Index count, float alpha, Span x, float beta, Span y) {
    const Shape flat{count, 1, 1};
    axpby(1, flat, alpha, {x, flat}, beta, {y.part(0, count), flat});
}

void copy_or_add(Index count, Span x, const GradientTarget& y) {
    axpby(count, 1, x, y.beta(), y.values);
}

void sum_each_row(Index rows, Index columns, Span x, const GradientTarget& sums) {
    reduce_rows(x.device(), rows, columns, SumRow{columns, x.read(), sums.open(), sums.accumulate});
}

void axpby(Index batch, const Shape& extent, float alpha, const Region& x, float beta,
           const Region& y) {
    if (extent == x.shape && extent == y.shape && extent.pixels() > 1) {
        const Shape flat{extent.size(), 1, 1};  // long rows spare the work of finding each pixel
        axpby(batch, flat, alpha, {x.values, flat}, beta, {y.values, flat});
        return;
    }
    const Axpby op{.extent = PixelGrid(extent),
                   .alpha = alpha,
                   .x = x.values.read(),
                   .from = {x.shape, x.first_channel, x.step},
                   .beta = beta,
                   .y = y.values.modify_if(beta != 0 || extent != y.shape),
                   .to = {y.shape, y.first_channel, y.step}};
    const auto has_every_pixel = [&](const Region& region) {
        return region.shape.pixels() == extent.pixels();
    };
    const bool copies_channels =
        alpha == 1 && beta == 0 && has_every_pixel(x) && has_every_pixel(y);
    if (y.values.device().gpu() == nullptr && copies_channels) {
        cpu::parallel_rows(batch * extent.pixels(), extent.channels, [&](Range rows) {
            cpu::copy_rows(rows, extent.channels, op.x + x.first_channel, x.shape.channels,
                           op.y + y.first_channel, y.shape.channels);
        });
        return;
    }
    for_each_pack(y.values.device(), batch * extent.pixels(), extent.channels, op);
}

void add_to_gradient_region(Index batch, const Shape& extent, float alpha, const Region& x,
                            const Region& gradient, bool accumulate) {
    if (!accumulate && extent != gradient.shape) {
        fill(batch * gradient.shape.size(), 0, gradient.values);
    }
    axpby(batch, extent, alpha, x, accumulate ? 1 : 0, gradient);
}

}  // namespace dusknet
