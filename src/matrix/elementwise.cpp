#include "matrix/elementwise.h"

#include "base/fail.h"
#include "matrix/operands.h"

namespace dusknet {
namespace {

using detail::Extent;
using OperandList = std::initializer_list<Operand>;

bool broadcasts_to(Index length, Index wanted) {
    return length == wanted || length == 1;
}

/// Checks that the operands broadcast to one shape, and returns the target or a new matrix of that
/// shape.
Matrix broadcast_target(std::string_view function, OperandList operands, const Matrix& target) {
    constexpr std::string_view rule = "rows and columns must be equal in number, or one";
    const Matrix* first = target ? &target : nullptr;
    Extent shape{1, 1};
    for (const auto& [matrix, number] : operands) {
        if (matrix) {
            first = first != nullptr ? first : &matrix;
            detail::require_same_device(function, matrix, first->device());
            const Extent both{shape.rows == 1 ? matrix.rows() : shape.rows,
                              shape.columns == 1 ? matrix.columns() : shape.columns};
            detail::require(broadcasts_to(matrix.rows(), both.rows) &&
                                broadcasts_to(matrix.columns(), both.columns),
                            function, shape, Extent::of(matrix), rule);
            shape = both;
        }
    }
    if (first == nullptr) {
        fail("{}: an operand or the target must be a matrix", function);
    }
    if (target && broadcasts_to(shape.rows, target.rows()) &&
        broadcasts_to(shape.columns, target.columns())) {
        shape = Extent::of(target);
    }
    return detail::target_or_new(function, target, shape, first->device());
}

/// Whether an operand can be read while the target is written. It can if they share no memory, or
/// if they are the same view, so that each cell is read just before it is replaced.
bool is_safe_to_read(const Matrix& operand, const Matrix& target) {
    return !detail::overlap(operand, target) || (Extent::of(operand) == Extent::of(target) &&
                                                 operand.span().read() == target.span().read() &&
                                                 operand.row_step() == target.row_step() &&
                                                 operand.column_step() == target.column_step());
}

Matrix apply(std::string_view function, CellMap map, OperandList operands,
             const Matrix& given_target) {
    Matrix target = broadcast_target(function, operands, given_target);
    std::array<Matrix, 3> sources;  // keeps any copies alive
    for (size_t i = 0; i < operands.size(); ++i) {
        const auto& [matrix, number] = operands.begin()[i];
        Strided& cells = map.operands[i];
        cells.constant = number;
        if (matrix) {
            sources[i] = is_safe_to_read(matrix, target) ? matrix : matrix.clone();
            cells = detail::strided(sources[i]);
            cells.row_step = matrix.rows() == 1 ? 0 : cells.row_step;
            cells.column_step = matrix.columns() == 1 ? 0 : cells.column_step;
        }
    }
    map_cells(target.rows(), target.columns(), map, detail::strided(target));
    return target;
}

}  // namespace

Operand::Operand(Matrix given) : matrix(std::move(given)) {
    matrix.span();  // throws if there is no matrix, which would otherwise pass for the number 0
}

Matrix copy(const Operand& x, const Matrix& target) {
    return apply("copy", {CellOp::copy}, {x}, target);
}

Matrix fill(const Matrix& target, float value) {
    return apply("fill", {CellOp::copy}, {value}, target);
}

#define DUSKNET_UNARY(name)                               \
    Matrix name(const Matrix& x, const Matrix& target) {  \
        return apply(#name, {CellOp::name}, {x}, target); \
    }

DUSKNET_UNARY(exp)
DUSKNET_UNARY(log)
DUSKNET_UNARY(logistic)
DUSKNET_UNARY(student)
DUSKNET_UNARY(square)
DUSKNET_UNARY(sqrt)
DUSKNET_UNARY(reciprocal)
DUSKNET_UNARY(abs)
DUSKNET_UNARY(sign)

#define DUSKNET_BINARY(name)                                                \
    Matrix name(const Operand& a, const Operand& b, const Matrix& target) { \
        return apply(#name, {CellOp::name}, {a, b}, target);                \
    }

DUSKNET_BINARY(product)
DUSKNET_BINARY(quotient)
DUSKNET_BINARY(squared_difference)
DUSKNET_BINARY(greater)
DUSKNET_BINARY(equal)

Matrix add(const Operand& a, const Operand& b, const Matrix& target) {
    return apply("add", {CellOp::sum_of_two, {}, {1, 1}}, {a, b}, target);
}

Matrix subtract(const Operand& a, const Operand& b, const Matrix& target) {
    return apply("subtract", {CellOp::sum_of_two, {}, {1, -1}}, {a, b}, target);
}

Matrix scaled_sum(float alpha, const Operand& a, float beta, const Operand& b,
                  const Matrix& target) {
    return apply("scaled_sum", {CellOp::sum_of_two, {}, {alpha, beta}}, {a, b}, target);
}

Matrix scaled_sum(float alpha, const Operand& a, float beta, const Operand& b, float gamma,
                  const Operand& c, const Matrix& target) {
    return apply("scaled_sum", {CellOp::sum_of_three, {}, {alpha, beta, gamma}}, {a, b, c}, target);
}

std::uint64_t RandomFiller::next_key() {
    return Random{seed_}.bits(fills_++);
}

Matrix RandomFiller::uniform(const Matrix& target, float low, float high) {
    return apply("uniform", {CellOp::add_uniform, {}, {high - low}, {next_key()}}, {low}, target);
}

Matrix RandomFiller::gaussian(const Matrix& target, float mean, float deviation) {
    return apply("gaussian", {CellOp::add_normal, {}, {deviation}, {next_key()}}, {mean}, target);
}

Matrix RandomFiller::add_noise(const Matrix& x, float deviation, const Matrix& target) {
    return apply("add_noise", {CellOp::add_normal, {}, {deviation}, {next_key()}}, {x}, target);
}

Matrix RandomFiller::bernoulli(const Matrix& probabilities, const Matrix& target) {
    return apply("bernoulli", {CellOp::bernoulli, {}, {}, {next_key()}}, {probabilities}, target);
}

}  // namespace dusknet
