#pragma once

// Elementwise operations, on any device.
//
// Each writes into `target` and returns it, or returns a new matrix if there is no target. To work
// in place, pass an operand as the target. Operands may be any views, and may overlap the target. A
// number, or a matrix with one row or one column, is broadcast to the shape of the result.

#include "matrix/matrix.h"

namespace dusknet DUSKNET_PUBLIC {

/// A matrix or a number.
struct Operand {
    Matrix matrix;
    float number = 0;

    Operand(Matrix given);
    Operand(float number) : number(number) {}
};

/// Copies x into the target. To copy part of a matrix, pass block() views.
Matrix copy(const Operand& x, const Matrix& target = {});
Matrix fill(const Matrix& target, float value);

Matrix exp(const Matrix& x, const Matrix& target = {});
Matrix log(const Matrix& x, const Matrix& target = {});
Matrix logistic(const Matrix& x, const Matrix& target = {});
Matrix student(const Matrix& x, const Matrix& target = {});  // 1 / (1 + x^2)
Matrix square(const Matrix& x, const Matrix& target = {});
Matrix sqrt(const Matrix& x, const Matrix& target = {});
Matrix reciprocal(const Matrix& x, const Matrix& target = {});
Matrix abs(const Matrix& x, const Matrix& target = {});
Matrix sign(const Matrix& x, const Matrix& target = {});  // -1, 0 or 1

Matrix add(const Operand& a, const Operand& b, const Matrix& target = {});
Matrix subtract(const Operand& a, const Operand& b, const Matrix& target = {});
Matrix product(const Operand& a, const Operand& b, const Matrix& target = {});
Matrix quotient(const Operand& a, const Operand& b, const Matrix& target = {});
Matrix squared_difference(const Operand& a, const Operand& b, const Matrix& target = {});
Matrix greater(const Operand& a, const Operand& b, const Matrix& target = {});  // 1 or 0
Matrix equal(const Operand& a, const Operand& b, const Matrix& target = {});    // 1 or 0

/// alpha * a + beta * b, and the same plus gamma * c.
Matrix scaled_sum(float alpha, const Operand& a, float beta, const Operand& b,
                  const Matrix& target = {});
Matrix scaled_sum(float alpha, const Operand& a, float beta, const Operand& b, float gamma,
                  const Operand& c, const Matrix& target = {});

/// Fills matrices with random numbers. These depend only on the seed, on how many fills came
/// before and on a cell's row and column: not on the device, the threads or the layout.
class RandomFiller {
public:
    explicit RandomFiller(std::uint64_t seed) : seed_(seed) {}

    Matrix uniform(const Matrix& target, float low = 0, float high = 1);
    Matrix gaussian(const Matrix& target, float mean = 0, float deviation = 1);

    /// x plus Gaussian noise.
    Matrix add_noise(const Matrix& x, float deviation, const Matrix& target = {});

    /// Sets each cell to 1 with the probability given for it, and otherwise to 0.
    Matrix bernoulli(const Matrix& probabilities, const Matrix& target = {});

private:
    std::uint64_t next_key();

    std::uint64_t seed_;
    Index fills_ = 0;
};

}  // namespace DUSKNET_PUBLIC
