#pragma once

#include "compute/launch/divisor.h"
#include "compute/launch/portable.h"

namespace dusknet {

/// The index arithmetic of convolutions and pools on a GPU, in 32 bits and without dividing. Pixels
/// are given by their rows, when a batch is seen as a matrix of pixels by channels.
class SlidingWindow {
public:
    SlidingWindow(const Shape& input, const Shape& output, const Window& window)
        : input_(input), output_(output), y_(window.y), x_(window.x) {}

    /// The input pixel under one cell of an output pixel's window, or -1 if that is in the padding.
    constexpr Index input_under(Index output_row, Index cell) const {
        const auto [cell_y, cell_x] = x_.size.divide(cell);
        return input_at(output_.place_of(output_row), cell_y, cell_x);
    }

    /// Calls visit(input row, cell) for each cell of an output pixel's window, but for the padding.
    template <class Visit>
    DUSKNET_PORTABLE void for_each_input_under(Index output_row, const Visit& visit) const {
        const PixelGrid::Place output = output_.place_of(output_row);
        for (int cell_y = 0; cell_y < y_.size.value(); ++cell_y) {
            for (int cell_x = 0; cell_x < x_.size.value(); ++cell_x) {
                if (const Index row = input_at(output, cell_y, cell_x); row >= 0) {
                    visit(row, cell_y * x_.size.value() + cell_x);
                }
            }
        }
    }

    /// Calls visit(output row, cell) for each window that covers an input pixel, in their order.
    template <class Visit>
    DUSKNET_PORTABLE void for_each_window_over(Index input_row, const Visit& visit) const {
        const PixelGrid::Place input = input_.place_of(input_row);
        for (int cell_y = y_.size.value() - 1; cell_y >= 0; --cell_y) {
            const int y = y_.output_over(input.y, cell_y, output_.height());
            for (int cell_x = x_.size.value() - 1; y >= 0 && cell_x >= 0; --cell_x) {
                if (const int x = x_.output_over(input.x, cell_x, output_.width()); x >= 0) {
                    visit(output_.row_of({input.sample, y, x}), cell_y * x_.size.value() + cell_x);
                }
            }
        }
    }

    constexpr const PixelGrid& output() const {
        return output_;
    }

private:
    struct Axis {
        Divisor size;
        Divisor stride;
        int padding;
        int dilation;

        explicit Axis(const WindowAxis& axis)
            : size(axis.size),
              stride(axis.stride),
              padding(static_cast<int>(axis.padding)),
              dilation(static_cast<int>(axis.dilation)) {}

        constexpr int input_at(int output, int cell) const {
            return output * stride.value() - padding + cell * dilation;
        }

        /// The output whose window has `cell` on `input`, or -1 if none of the `outputs` has.
        constexpr int output_over(int input, int cell, int outputs) const {
            const int distance = input - input_at(0, cell);
            const auto [output, remainder] = stride.divide(distance < 0 ? 0 : distance);
            return distance >= 0 && remainder == 0 && output < outputs ? output : -1;
        }
    };

    constexpr Index input_at(const PixelGrid::Place& output, int cell_y, int cell_x) const {
        const int y = y_.input_at(output.y, cell_y);
        const int x = x_.input_at(output.x, cell_x);
        const bool inside = y >= 0 && y < input_.height() && x >= 0 && x < input_.width();
        return inside ? input_.row_of({output.sample, y, x}) : -1;
    }

    PixelGrid input_;
    PixelGrid output_;
    Axis y_;
    Axis x_;
};

}  // namespace dusknet
