#include "compute/cpu/simd/channels.h"

#include <numeric>

#include "compute/cpu/simd/curves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dusknet::cpu::HWY_NAMESPACE {
namespace {

/// An activation with its constants in registers. `curved` is false only if it is a rectifier.
template <bool curved>
struct VectorActivation {
    Activation kind;
    Vector slope;

    HWY_INLINE explicit VectorActivation(Activation activation)
        : kind(activation), slope(splat(negative_slope(activation))) {}

    HWY_INLINE Vector operator()(Vector x) const {
        return !curved || is_rectifier(kind) ? rectify(x, slope) : curve_out_of_line(kind, x);
    }

    /// The gradient at the input, given the output and the gradient there.
    HWY_INLINE Vector backward(Vector y, Vector gradient) const {
        if (!curved || is_rectifier(kind)) {
            return hn::IfThenElse(hn::Gt(y, zero()), gradient, hn::Mul(gradient, slope));
        }
        return hn::Mul(gradient, hn::NegMulAdd(y, y, kind == Activation::tanh ? splat(1) : y));
    }
};

/// Calls body(offset of a row, column, count of lanes) for each vector of a block, in memory order.
template <class Body>
HWY_INLINE void for_each_in_block(const Block& block, const Body& body) {
    for (Index row = block.rows.begin; row < block.rows.end; ++row) {
        for_each_vector(block.columns.size(), [&](Index i, auto count) DUSKNET_LAMBDA {
            const Index column = block.columns.begin + i;
            body(row * block.stride + column, column, count);
        });
    }
}

/// Makes copies of up to five per-channel arrays, in which the channels repeat.
class Repeater {
public:
    static constexpr Index longest = 128;

    Repeater(Index channels, Index times) : channels_(channels), times_(times) {}

    const float* operator()(const float* values) {
        if (values == nullptr || times_ == 1) {
            return values;
        }
        float* copy = copies_[used_++];
        for (Index i = 0; i < times_; ++i) {
            std::copy_n(values, channels_, copy + i * channels_);
        }
        return copy;
    }

private:
    Index channels_;
    Index times_;
    Index used_ = 0;
    alignas(64) float copies_[5][longest];
};

/// Rows of a few channels would leave vectors part empty. So this sees several such rows as one,
/// and calls pass(block, repeater) on those wide rows and on the narrow ones that are left over.
template <class Pass>
void in_full_vectors(const Block& block, const Pass& pass) {
    const Index channels = block.stride;
    const Index joined = lanes / std::gcd(channels, lanes);
    const Range wide{divide_up(block.rows.begin, joined), block.rows.end / joined};
    Repeater once(channels, 1);
    if (joined == 1 || block.columns.size() != channels || joined * channels > Repeater::longest ||
        wide.size() < 16) {
        pass(block, once);
        return;
    }
    Repeater repeated(channels, joined);
    pass({{block.rows.begin, wide.begin * joined}, block.columns, channels}, once);
    pass({wide, {0, joined * channels}, joined * channels}, repeated);
    pass({{wide.end * joined, block.rows.end}, block.columns, channels}, once);
}

/// Sums are formed in floats over so few rows and columns that they stay accurate and on the
/// stack, and are then added to totals in doubles.
constexpr Index piece_rows = 256;
constexpr Index piece_columns = 2048;
constexpr Index rows_in_registers = 8;

struct PieceSums {
    alignas(64) float first[piece_columns];
    alignas(64) float second[piece_columns];
};

/// Calls add(offset, column, count, first, second) for each vector of a block, to add to two sums;
/// then flush(piece, sums) for each piece of the block.
template <class Add, class Flush>
HWY_INLINE void sum_in_pieces(const Block& block, const Add& add, const Flush& flush) {
    PieceSums sums;
    for (Index left = block.columns.begin; left < block.columns.end; left += piece_columns) {
        const Range columns{left, std::min(left + piece_columns, block.columns.end)};
        for (Index top = block.rows.begin; top < block.rows.end; top += piece_rows) {
            const Range rows{top, std::min(top + piece_rows, block.rows.end)};
            for (Index row = top; row < rows.end; row += rows_in_registers) {
                const Index end = std::min(row + rows_in_registers, rows.end);
                for_each_vector(columns.size(), [&](Index i, auto count) DUSKNET_LAMBDA {
                    Vector first = zero();
                    Vector second = zero();
                    for (Index r = row; r < end; ++r) {
                        add(top, r * block.stride + left + i, left + i, count, first, second);
                    }
                    store(row == top ? first : hn::Add(first, load(sums.first + i)),
                          sums.first + i);
                    store(row == top ? second : hn::Add(second, load(sums.second + i)),
                          sums.second + i);
                });
            }
            flush(rows, columns, sums);
        }
    }
}

template <class Count>
HWY_INLINE Vector scale_and_shift(const RawEpilogue& epilogue, Vector x, Index column,
                                  Count count) {
    if (epilogue.scale != nullptr && epilogue.shift != nullptr) {  // rounded as in first_stage()
        return hn::MulAdd(x, load(epilogue.scale + column, count),
                          load(epilogue.shift + column, count));
    }
    if (epilogue.scale != nullptr) {
        x = hn::Mul(x, load(epilogue.scale + column, count));
    }
    return epilogue.shift != nullptr ? hn::Add(x, load(epilogue.shift + column, count)) : x;
}

// These take their operands by value, so that the compiler knows that no store changes them.

template <bool curved>
void apply(Block block, const float* x, RawEpilogue epilogue, float* y) {
    const VectorActivation<curved> activation(epilogue.activation);
    const VectorActivation<curved> final_activation(epilogue.final_activation);
    for_each_in_block(block, [&](Index at, Index column, auto count) DUSKNET_LAMBDA {
        Vector value = activation(scale_and_shift(epilogue, load(x + at, count), column, count));
        if (epilogue.residual != nullptr) {
            value = hn::Add(value, load(epilogue.residual + at, count));
        }
        store(final_activation(value), y + at, count);
    });
}

/// An epilogue that inlines its activation, since whole networks are built on it. There must be no
/// final activation.
template <Activation activation>
void apply_curve(Block block, const float* x, RawEpilogue epilogue, float* y) {
    for_each_in_block(block, [&](Index at, Index column, auto count) DUSKNET_LAMBDA {
        const Vector value = scale_and_shift(epilogue, load(x + at, count), column, count);
        Vector curved = curve(activation, value);
        if (epilogue.residual != nullptr) {
            curved = hn::Add(curved, load(epilogue.residual + at, count));
        }
        store(curved, y + at, count);
    });
}

template <bool curved>
void backward(Block block, RawEpilogueBackward op, Totals totals) {
    const VectorActivation<curved> activation(op.epilogue.activation);
    const VectorActivation<curved> final_activation(op.epilogue.final_activation);
    // The hardware does not foresee the order in which several rows are read at once.
    const Index ahead = std::max<Index>(rows_in_registers * block.stride, 1024);
    const auto add = [&](Index /*top*/, Index at, Index column, auto count, Vector& sum,
                         Vector& dot) DUSKNET_LAMBDA {
        __builtin_prefetch(op.gradient + at + ahead);
        __builtin_prefetch((op.x != nullptr ? op.x : op.y) + at + ahead);
        Vector gradient = load(op.gradient + at, count);
        if (final_activation.kind != Activation::linear) {
            gradient = final_activation.backward(load(op.y + at, count), gradient);
            store(gradient, op.gradient + at, count);
        }
        if (op.residual_gradient != nullptr) {
            float* to = op.residual_gradient + at;
            store(op.accumulate_residual ? hn::Add(gradient, load(to, count)) : gradient, to,
                  count);
        }
        if (op.x != nullptr) {
            const Vector x = load(op.x + at, count);
            const Vector activated = activation(scale_and_shift(op.epilogue, x, column, count));
            gradient = activation.backward(activated, gradient);
            dot = hn::MulAdd(gradient, hn::Sub(x, load(op.mean + column, count)), dot);
        } else if (activation.kind != Activation::linear) {
            gradient = activation.backward(load(op.y + at, count), gradient);
            store(gradient, op.gradient + at, count);
        }
        sum = hn::Add(sum, gradient);
    };
    sum_in_pieces(block, add, [&](Range, Range columns, const PieceSums& sums) DUSKNET_LAMBDA {
        for (Index i = 0; i < columns.size(); ++i) {
            totals.first[columns.begin + i] += sums.first[i];
            totals.second[columns.begin + i] += sums.second[i];
        }
    });
}

template <bool curved>
void centre(Block block, CentreGradient op) {
    const VectorActivation<curved> activation(op.epilogue.activation);
    for_each_in_block(block, [&](Index at, Index c, auto count) DUSKNET_LAMBDA {
        const Vector x = load(op.x + at, count);
        const Vector activated = activation(scale_and_shift(op.epilogue, x, c, count));
        const Vector gradient = activation.backward(activated, load(op.gradient + at, count));
        const Vector explained =
            hn::MulAdd(load(op.slope + c, count), hn::Sub(x, load(op.mean + c, count)),
                       load(op.offset + c, count));
        store(hn::Mul(load(op.epilogue.scale + c, count), hn::Sub(gradient, explained)),
              op.gradient + at, count);
    });
}

bool is_curved(const RawEpilogue& epilogue) {
    return !is_rectifier(epilogue.activation) || !is_rectifier(epilogue.final_activation);
}

using EpiloguePass = void (*)(Block, const float*, RawEpilogue, float*);

EpiloguePass choose_pass(const RawEpilogue& epilogue) {
    const bool has_one_activation = epilogue.final_activation == Activation::linear;
    switch (has_one_activation ? epilogue.activation : Activation::linear) {
        case Activation::relu6:
            return apply_curve<Activation::relu6>;
        case Activation::logistic:
            return apply_curve<Activation::logistic>;
        case Activation::gelu:
            return apply_curve<Activation::gelu>;
        case Activation::exact_gelu:
            return apply_curve<Activation::exact_gelu>;
        case Activation::swish:
            return apply_curve<Activation::swish>;
        case Activation::hard_swish:
            return apply_curve<Activation::hard_swish>;
        default:
            return is_curved(epilogue) ? apply<true> : apply<false>;
    }
}

}  // namespace

void apply_epilogue(const Block& block, const float* x, const RawEpilogue& epilogue, float* y) {
    in_full_vectors(block, [&](const Block& part, Repeater& repeated) {
        RawEpilogue wide = epilogue;
        wide.scale = repeated(epilogue.scale);
        wide.shift = repeated(epilogue.shift);
        choose_pass(epilogue)(part, x, wide, y);
    });
}

void multiply_by_slopes(const Block& whole, Activation activation, const float* x,
                        float* gradient) {
    const Block block = whole;
    for_each_in_block(block, [&](Index at, Index /*column*/, auto count) DUSKNET_LAMBDA {
        const Vector slope = slope_at_input(activation, load(x + at, count));
        store(hn::Mul(load(gradient + at, count), slope), gradient + at, count);
    });
}

/// Each piece is summed from its first row's values, which keeps the variance accurate when the
/// mean is large.
void add_powers(const Block& whole, const float* x, Totals totals) {
    const Block block = whole;
    const auto add = [&](Index top, Index at, Index column, auto count, Vector& sum,
                         Vector& squares) DUSKNET_LAMBDA {
        const Vector origin = load(x + top * block.stride + column, count);
        const Vector value = hn::Sub(load(x + at, count), origin);
        sum = hn::Add(sum, value);
        squares = hn::MulAdd(value, value, squares);
    };
    sum_in_pieces(block, add, [&](Range rows, Range columns, const PieceSums& sums) DUSKNET_LAMBDA {
        const auto count = static_cast<double>(rows.size());
        const float* origins = x + rows.begin * block.stride + columns.begin;
        for (Index i = 0; i < columns.size(); ++i) {
            const double origin = origins[i];
            const double sum = sums.first[i] + count * origin;
            totals.first[columns.begin + i] += sum;
            totals.second[columns.begin + i] += sums.second[i] + origin * (sum + sums.first[i]);
        }
    });
}

void epilogue_backward(const Block& block, const RawEpilogueBackward& op, Totals totals) {
    (is_curved(op.epilogue) ? backward<true> : backward<false>)(block, op, totals);
}

void centre_gradient(const Block& block, const CentreGradient& op) {
    in_full_vectors(block, [&](const Block& part, Repeater& repeated) {
        CentreGradient wide = op;
        for (const float** values :
             {&wide.epilogue.scale, &wide.epilogue.shift, &wide.mean, &wide.offset, &wide.slope}) {
            *values = repeated(*values);
        }
        (is_curved(op.epilogue) ? centre<true> : centre<false>)(part, wide);
    });
}

}  // namespace dusknet::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace dusknet::cpu {

void apply_epilogue(const Block& block, const float* x, const RawEpilogue& epilogue, float* y) {
    DUSKNET_DISPATCH(apply_epilogue)(block, x, epilogue, y);
}

void multiply_by_slopes(const Block& block, Activation activation, const float* x,
                        float* gradient) {
    DUSKNET_DISPATCH(multiply_by_slopes)(block, activation, x, gradient);
}

void add_powers(const Block& block, const float* x, Totals totals) {
    DUSKNET_DISPATCH(add_powers)(block, x, totals);
}

void epilogue_backward(const Block& block, const RawEpilogueBackward& op, Totals totals) {
    DUSKNET_DISPATCH(epilogue_backward)(block, op, totals);
}

void centre_gradient(const Block& block, const CentreGradient& op) {
    DUSKNET_DISPATCH(centre_gradient)(block, op);
}

}  // namespace dusknet::cpu
#endif
