#include <utility>

#include "compute/formulas/activation.h"
#include "compute/formulas/normal.h"
#include "compute/launch/kernel.h"
#include "compute/ops/cells.h"

namespace dusknet {
namespace {

struct Source {
    const float* data;
    Index row_step;
    Index column_step;
    float constant;

    DUSKNET_PORTABLE float at(Index row, Index column) const {
        return data != nullptr ? data[row * row_step + column * column_step] : constant;
    }
};

struct Operands {
    std::array<Source, 3> sources;
    std::array<float, 3> factors;
    Random random;
    Source numbering;  // its steps give a cell's row-major number
    Source layout;     // its steps give a cell's offset in the target
    float* target;
};

/// The op is a template argument so that each loop holds only its own arithmetic.
template <CellOp op>
struct MapCell {
    Operands operands;

    DUSKNET_PORTABLE void operator()(Index row, Index column) const {
        const Source& layout = operands.layout;
        operands.target[row * layout.row_step + column * layout.column_step] = value(row, column);
    }

    DUSKNET_PORTABLE float value(Index row, Index column) const {
        const float a = operands.sources[0].at(row, column);
        const float b = operands.sources[1].at(row, column);
        const float c = operands.sources[2].at(row, column);
        const std::array<float, 3>& f = operands.factors;
        const Index number =
            row * operands.numbering.row_step + column * operands.numbering.column_step;
        // clang-format off
        switch (op) {
            case CellOp::exp:                return std::exp(a);
            case CellOp::log:                return std::log(a);
            case CellOp::logistic:           return activate(Activation::logistic, a);
            case CellOp::student:            return 1 / (1 + a * a);
            case CellOp::square:             return a * a;
            case CellOp::sqrt:               return std::sqrt(a);
            case CellOp::reciprocal:         return 1 / a;
            case CellOp::abs:                return std::fabs(a);
            case CellOp::sign:               return a > 0 || a < 0 ? std::copysign(1.0F, a) : a;
            case CellOp::sum_of_two:         return f[0] * a + f[1] * b;
            case CellOp::sum_of_three:       return f[0] * a + f[1] * b + f[2] * c;
            case CellOp::product:            return a * b;
            case CellOp::quotient:           return a / b;
            case CellOp::squared_difference: return (a - b) * (a - b);
            case CellOp::greater:            return a > b ? 1 : 0;
            case CellOp::equal:              return a == b ? 1 : 0;
            case CellOp::add_uniform:        return a + f[0] * operands.random.uniform(number);
            case CellOp::add_normal:         return a + f[0] * normal_at(operands.random, number);
            case CellOp::bernoulli:          return operands.random.uniform(number) < a ? 1 : 0;
            default:                         return a;
        }
        // clang-format on
    }
};

template <int... ops>
void launch(CellOp op, Device& device, Index rows, Index columns, const Operands& operands,
            std::integer_sequence<int, ops...> /*all*/) {
    ((op == CellOp{ops} ? for_each_cell(device, rows, columns, MapCell<CellOp{ops}>{operands})
                        : void()),
     ...);
}

}  // namespace

void map_cells(Index rows, Index columns, const CellMap& map, const Strided& target) {
    // Swap rows and columns if that makes neighbouring threads write neighbouring cells.
    const bool turned = columns == 1 || (rows > 1 && target.row_step < target.column_step);
    const auto source = [&](const Strided& cells, const float* data) {
        return Source{data, turned ? cells.column_step : cells.row_step,
                      turned ? cells.row_step : cells.column_step, cells.constant};
    };
    const auto& [a, b, c] = map.operands;
    const Operands operands{
        {source(a, a.values.read()), source(b, b.values.read()), source(c, c.values.read())},
        map.factors,
        map.random,
        source({{}, columns, 1}, nullptr),
        source(target, nullptr),
        target.values.modify()};
    constexpr int op_count = static_cast<int>(CellOp::bernoulli) + 1;
    launch(map.op, target.values.device(), turned ? columns : rows, turned ? rows : columns,
           operands, std::make_integer_sequence<int, op_count>{});
}

}  // namespace dusknet
