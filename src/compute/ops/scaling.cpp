#include "compute/ops/scaling.h"

#include "base/error.h"
#include "compute/cpu/simd/rows.h"
#include "compute/launch/pack_kernels.h"
#include "compute/ops/axpby.h"

namespace dusknet {
namespace {

struct ScaleBy {
    Scaling scaling;
    Divisor pixels;
    const float* factors;
    const float* x;
    Index x_channels;
    float* y;
    Index y_channels;
    bool accumulate;

    bool can_pack() const {
        return all_suit_packs(x, x_channels, y, y_channels) &&
               (!scaling.by_channel || suits_packs(factors));
    }

    template <int n>
    DUSKNET_PORTABLE void run(Index row, Index channel) const {
        const auto [in_batch, pixel] = pixels.divide(row);
        const Index sample = scaling.by_sample ? in_batch : 0;
        const Index place = scaling.by_pixel ? sample * pixels.value() + pixel : sample;
        const Pack<n> factor = scaling.by_channel
                                   ? load<n>(factors + place * scaling.extent.channels + channel)
                                   : factors[place];
        add_or_store(y + row * y_channels + channel,
                     factor * load<n>(x + row * x_channels + channel), accumulate);
    }
};

/// x * dy, with the cells numbered by the factor that multiplies them and their turn among its.
struct ScaledProducts {
    Scaling scaling;
    Divisor channels;
    Divisor pixels;
    const float* x;
    Index x_channels;
    const float* dy;
    Index dy_channels;

    /// Returns the position along the innermost axis of a flat index, and removes that axis from
    /// it.
    DUSKNET_PORTABLE static Index take(Index& flat, const Divisor& length) {
        const auto [outer, position] = length.divide(flat);
        flat = outer;
        return position;
    }

    template <int n>
    DUSKNET_PORTABLE Pack<n> at(Index factor, Index turn) const {
        const Index channel = scaling.by_channel ? take(factor, channels) : take(turn, channels);
        const Index pixel = scaling.by_pixel ? take(factor, pixels) : take(turn, pixels);
        const Index row = (scaling.by_sample ? factor : turn) * pixels.value() + pixel;
        return load<n>(x + row * x_channels + channel) * load<n>(dy + row * dy_channels + channel);
    }
};

/// For factors that all of a pixel's channels share, so that each one's cells lie side by side.
struct SumAlongFactor {
    using Value = Pack<1>;
    ScaledProducts products;
    float* gradient;
    bool accumulate;

    DUSKNET_PORTABLE Value term(Index factor, Index turn) const {
        return products.at<1>(factor, turn);
    }

    DUSKNET_PORTABLE void finish(Index factor, Value total) const {
        add_or_store(gradient + factor, total, accumulate);
    }
};

/// For factors that vary by channel, so that neighbouring ones' cells lie side by side. A single
/// factor is summed this way too, because that can use slices.
struct SumAcrossFactors {
    ScaledProducts products;
    float* gradient;
    bool accumulate;

    bool can_pack() const {
        return all_suit_packs(products.scaling.extent.channels, products.x, products.x_channels,
                              products.dy, products.dy_channels, gradient);
    }

    template <int n>
    DUSKNET_PORTABLE Pack<n> term(Index turn, Index factor) const {
        return products.at<n>(factor, turn);
    }

    template <int n>
    DUSKNET_PORTABLE void finish(Index factor, Pack<n> total) const {
        add_or_store(gradient + factor, total, accumulate);
    }
};

Index cells_per_factor(const Scaling& scaling) {
    return scaling.batch * scaling.extent.size() / scaling.factors();
}

}  // namespace

void scale_by(const Scaling& scaling, Span factors, const Channels& x, const Channels& y,
              bool accumulate) {
    const Index rows = scaling.batch * scaling.extent.pixels();
    if (!accumulate && y.count > scaling.extent.channels) {
        fill(rows * y.count, 0, y.values);
        accumulate = true;
    }
    const Shape& extent = scaling.extent;
    const ScaleBy op{scaling, Divisor(extent.pixels()),       factors.read(), x.values.read(),
                     x.count, y.values.modify_if(accumulate), y.count,        accumulate};
    const bool as_in_squeeze_excite =
        scaling.by_sample && scaling.by_channel && !scaling.by_pixel && x.count == extent.channels;
    if (y.values.device().gpu() == nullptr && as_in_squeeze_excite && !accumulate) {
        cpu::parallel_rows(rows, extent.channels, [&](Range mine) {
            cpu::scale_rows(mine, extent, op.factors, op.x, op.y);
        });
        return;
    }
    for_each_pack(y.values.device(), rows, extent.channels, op);
}

void scaling_gradient(const Scaling& scaling, const Channels& x, const Channels& dy,
                      const GradientTarget& factors, Span workspace) {
    const ScaledProducts products{scaling,
                                  Divisor(scaling.extent.channels),
                                  Divisor(scaling.extent.pixels()),
                                  x.values.read(),
                                  x.count,
                                  dy.values.read(),
                                  dy.count};
    Device& device = dy.values.device();
    const Index cells = cells_per_factor(scaling);
    if (std::max(cells, scaling.factors()) >= dividend_limit) {
        throw Error("a pass has too many values to scale; raise subdivisions");
    }
    if (device.gpu() != nullptr && (scaling.by_channel || scaling.factors() == 1)) {
        sum_down_channels(*device.gpu(), cells, scaling.factors(),
                          SumAcrossFactors{products, factors.open(), factors.accumulate},
                          workspace);
    } else {
        reduce_rows(device, scaling.factors(), cells,
                    SumAlongFactor{products, factors.open(), factors.accumulate});
    }
}

Index scaling_workspace(Device& device, const Scaling& scaling) {
    return device.gpu() != nullptr ? slice_sums_size(cells_per_factor(scaling), scaling.factors())
                                   : 0;
}

}  // namespace dusknet
