#pragma once

#include <array>
#include <string_view>

#include "compute/buffer.h"
#include "compute/formulas/update_rule.h"

namespace dusknet {

/// How a parameter's values start.
struct Initializer {
    enum class Kind { constant, normal, uniform, identity, whitening };

    Kind kind = Kind::constant;
    float size = 0;  // the value, the deviation, the bound or the diagonal's value
};

/// An array that a layer keeps in the weights file.
struct Parameter {
    enum class Role {
        weights,  // learned, with decay
        biases,   // learned
        scales,   // learned: normalization's
        mean,     // measured during training
        variance  // the same
    };

    /// A dimension, and how far apart its steps lie in memory.
    struct Axis {
        Index length = 1;
        Index stride = 0;

        bool operator==(const Axis&) const = default;
    };

    std::string_view name;  // unique in its layer
    Role role = Role::weights;

    /// The dimensions in the order of the file, outermost first.
    std::array<Axis, 3> file_axes{};

    Initializer initializer{};
    UpdateSettings settings{};

    /// Where init=identity puts its ones. Seen as the file has them, the weights have a row for
    /// each output, and the one of row r is in column `first + r % period * stride`.
    struct Diagonal {
        Index period = 1;
        Index stride = 1;
        Index first = 0;
    } diagonal{};

    /// Whether files from before December 2015 have the outermost axis innermost.
    bool transposed_in_oldest_files = false;

    /// If not 0, the values are this many rows in memory, one for each feature of a sparse input.
    /// Then backward() adds to the gradient of the batch's rows alone, and clears nothing.
    Index sparse_rows = 0;

    // Set by the model.
    Index layer = 0;
    Span values{};
    Index offset = 0;  // in its ParameterStore

    // Set by a training plan.
    Span gradient{};                // absent unless it learns
    bool adds_to_gradient = false;  // because a later layer shares it, and goes back first

    bool is_frozen() const {
        return settings.rate_factor == 0;
    }

    bool is_statistic() const {
        return role == Role::mean || role == Role::variance;
    }

    bool learns() const {
        return !is_statistic() && !is_frozen();
    }

    bool decays() const {
        return role == Role::weights;
    }

    Index size() const {
        return file_axes[0].length * file_axes[1].length * file_axes[2].length;
    }

    /// Copies an array that is laid out like `values`, such as `gradient`, to or from the order of
    /// the file.
    std::vector<float> to_file_order(Span array) const;
    void from_file_order(const float* ordered, Span array) const;

    /// A parameter with one value for each channel.
    static Parameter per_channel(std::string_view name, Role role, Index channels, float initial) {
        return {name,
                role,
                {Axis{}, Axis{}, Axis{channels, 1}},
                {Initializer::Kind::constant, initial}};
    }
};

/// These take floats between the order of memory and that of the file, where they need not be
/// aligned. They use all threads.
void copy_from_file_order(const std::array<Parameter::Axis, 3>& file_axes, const void* ordered,
                          float* memory);
void copy_to_file_order(const std::array<Parameter::Axis, 3>& file_axes, const float* memory,
                        void* ordered);

/// Calls visit(place in the file, place in memory) for each value in a range of the outermost axis.
template <class Visit>
void for_each_value(const std::array<Parameter::Axis, 3>& file_axes, Range part,
                    const Visit& visit) {
    const auto [outer, middle, inner] = file_axes;
    // Going through the outer axis in blocks keeps both orders within the cache.
    constexpr Index block = 16;
    for (Index first = part.begin; first < part.end; first += block) {
        for (Index j = 0; j < middle.length; ++j) {
            for (Index i = first; i < std::min(first + block, part.end); ++i) {
                for (Index k = 0; k < inner.length; ++k) {
                    visit((i * middle.length + j) * inner.length + k,
                          i * outer.stride + j * middle.stride + k * inner.stride);
                }
            }
        }
    }
}

template <class Visit>
void for_each_value(const std::array<Parameter::Axis, 3>& file_axes, const Visit& visit) {
    for_each_value(file_axes, {0, file_axes[0].length}, visit);
}

}  // namespace dusknet
