#pragma once

#include <deque>

#include "compute/communicator.h"
#include "network/plan/plan.h"

namespace dusknet {

/// Sums a step's gradients and loss over a ranks, and averages its rolling statistics. Gradients go
/// in buckets, each as soon as the backward pass has filled it.
class AllReduce {
public:
    AllReduce(Communicator& ranks, Plan& network, Span loss);

    /// Says that the step's last pass has gone back through this layer.
    void passed(const Layer& layer);

    /// Sends what is left, and waits for all of it.
    void finish();

private:
    struct Bucket {
        Span values;
        Index first_layer;  // the last to write to it
        float factor = 1;
        std::shared_ptr<Buffer> staging{};  // for a GPU, since a buffer moves to the host whole
    };

    void add_gradient_buckets(const Layers& layers, ParameterStore& store);
    void send_from(Index layer);

    Communicator& ranks_;
    std::vector<Bucket> buckets_;  // in the order that they fill
    size_t sent_ = 0;
};

}  // namespace dusknet
