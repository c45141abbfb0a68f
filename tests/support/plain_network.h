#pragma once

// The plain twin of every layer: loops that can be checked by eye, in double precision, on tensors
// and parameters in the order of Darknet's files. It shares only the cfg reader with the product.

#include "base/random.h"
#include "cfg/cfg.h"
#include "support/testing.h"

namespace dusknet::plain {

/// [sample][channel][y][x]
struct Tensor {
    Index batch;
    Shape shape;
    Doubles values;
    Dims dims{};  // with channels last; empty for an image

    Tensor(Index batch, const Shape& shape)
        : batch(batch), shape(shape), values(batch * shape.size()) {}

    double& at(Index n, Index c, Index y, Index x) {
        return values[((n * shape.channels + c) * shape.height + y) * shape.width + x];
    }

    double at(Index n, Index c, Index y, Index x) const {
        return values[((n * shape.channels + c) * shape.height + y) * shape.width + x];
    }

    /// Calls visit(n, c, y, x) for each value.
    template <class Visit>
    void for_each(const Visit& visit) const {
        for (Index i = 0; i < batch * shape.size(); ++i) {
            visit(i / shape.size(), i / shape.pixels() % shape.channels,
                  i / shape.width % shape.height, i % shape.width);
        }
    }

    /// In the order of the product's memory.
    void interleave_into(float* floats) const;
};

struct Result {
    std::vector<Tensor> outputs;  // of each layer
    Doubles parameters;           // with the rolling statistics as training leaves them
    double loss = 0;              // summed over the batch, as it is reported
    double objective = 0;         // the function whose gradient training follows
};

/// `step` is the random stream of a training step, and absent in inference.
Result run(Cfg cfg, const Doubles& parameters, const Tensor& input, const Tensor* targets,
           std::optional<Random> step);

}  // namespace dusknet::plain
