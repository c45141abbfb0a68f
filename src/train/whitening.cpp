#include "train/whitening.h"

#include <fmt/format.h>

#include <cmath>

#include "base/lists.h"
#include "base/random.h"
#include "layers/parts/window.h"

namespace dusknet {
namespace {

using Square = std::vector<std::vector<double>>;

/// The mean products of a patch's values, which are in the order of the weights file.
Square patch_moments(const Samples& samples, const Shape& input, Index height, Index width) {
    constexpr Index most_samples = 2000;
    constexpr Index patches_in_sample = 64;
    const Index size = input.channels * height * width;
    const Index count = std::min(samples.size(), most_samples);
    const Index columns = input.width - width + 1;
    const Random random{default_seed};
    Square moments(size, std::vector<double>(size));
    std::vector<float> pixels(input.size());
    for (Index i = 0; i < count * patches_in_sample; ++i) {
        if (i % patches_in_sample == 0) {
            samples.read(i / patches_in_sample * samples.size() / count, pixels.data());
        }
        const Index place = random.below((input.height - height + 1) * columns, i);
        const std::vector<double> patch = transformed(indices_below(size), [&](Index k) -> double {
            const Pixel pixel{0, place / columns + k / width % height, place % columns + k % width};
            return pixels[offset_of(input, pixel) + k / (height * width)];
        });
        for (Index row = 0; row < size; ++row) {
            for (Index column = 0; column < size; ++column) {
                moments[row][column] +=
                    patch[row] * patch[column] / static_cast<double>(count * patches_in_sample);
            }
        }
    }
    return moments;
}

/// Jacobi's method. It leaves the eigenvalues on the diagonal, and returns an eigenvector in each
/// row.
Square diagonalize(Square& matrix) {
    constexpr int sweeps = 12;
    const size_t size = matrix.size();
    Square vectors(size, std::vector<double>(size));
    for (size_t i = 0; i < size; ++i) {
        vectors[i][i] = 1;
    }
    for (size_t turn = 0; turn < sweeps * size; ++turn) {
        for (size_t p = turn % size, q = p + 1; q < size; ++q) {
            const double angle =
                matrix[p][q] == 0 ? 0
                                  : std::atan(2 * matrix[p][q] / (matrix[p][p] - matrix[q][q])) / 2;
            const auto rotate = [cos = std::cos(angle), sin = std::sin(angle)](double& a,
                                                                               double& b) {
                a = cos * a + sin * std::exchange(b, cos * b - sin * a);
            };
            for (size_t k = 0; k < size; ++k) {
                rotate(matrix[p][k], matrix[q][k]);
                rotate(vectors[p][k], vectors[q][k]);
            }
            for (size_t k = 0; k < size; ++k) {
                rotate(matrix[k][p], matrix[k][q]);
            }
        }
    }
    return vectors;
}

}  // namespace

void whiten_first_layer(Model& model, const Samples& train) {
    constexpr double least_variance = 5e-4;
    constexpr Index largest_patch = 256;
    const Shape& input = model.architecture().input_shape();
    for (const Parameter* weights : list_parameters(model.architecture().layers)) {
        if (weights->initializer.kind != Initializer::Kind::whitening) {
            continue;
        }
        Section options = model.cfg().layers[weights->layer];
        if (weights->layer != 0 || model.architecture().layers[0]->type != "convolutional") {
            options.reject("init", "only a [convolutional] that comes first can whiten");
        }
        const Window window = read_window(options, 1).window;
        const Index size = input.channels * window.y.size * window.x.size;
        if (weights->size() != 2 * size * size || size > largest_patch ||
            window.y.size > input.height || window.x.size > input.width) {
            options.reject("init", fmt::format("it needs filters={}, no groups, and a patch of at "
                                               "most {} values within the input",
                                               2 * size, largest_patch));
        }
        Square moments = patch_moments(train, input, window.y.size, window.x.size);
        const Square components = diagonalize(moments);
        std::vector<float> filters;
        for (Index filter = 0; filter < 2 * size; ++filter) {
            const Index own = filter % size;
            for (const double value : components[own]) {
                filters.push_back(
                    static_cast<float>((filter < size ? value : -value) /
                                       std::sqrt(moments[own][own] + least_variance)));
            }
        }
        model.begin_change();
        weights->from_file_order(filters.data(), weights->values);
    }
}

}  // namespace dusknet
