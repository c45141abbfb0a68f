#include "compute/dims.h"

namespace dusknet {

Dims dims_from(const Shape& shape) {
    return {shape.height, shape.width, shape.channels};
}

Shape shape_from(const Dims& dims) {
    const Dims padded = with_rank(dims, 2);
    const AxisSplit around_width(padded, std::ssize(padded) - 2);
    return {around_width.inner, around_width.outer, around_width.length};
}

Dims dense_strides(const Dims& dims) {
    Dims strides(dims.size(), 1);
    for (Index axis = std::ssize(dims) - 1; axis > 0; --axis) {
        strides[axis - 1] = strides[axis] * dims[axis];
    }
    return strides;
}

Dims with_rank(Dims dims, Index rank) {
    dims.insert(dims.begin(), std::max<Index>(rank - std::ssize(dims), 0), 1);
    return dims;
}

AxisSplit::AxisSplit(const Dims& dims, Index axis) : length(dims[axis]) {
    for (Index other = 0; other < std::ssize(dims); ++other) {
        outer *= other < axis ? dims[other] : 1;
        inner *= other > axis ? dims[other] : 1;
    }
}

}  // namespace dusknet
