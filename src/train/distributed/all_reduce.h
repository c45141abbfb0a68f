#pragma once

#include <deque>

#include "compute/mpi/communicator.h"
#include "network/plan/plan.h"

namespace dusknet {

/// Sums a step's gradients and loss over the ranks, and averages their rolling statistics.
/// Gradients go in buckets, each as soon as the backward pass has filled it.
class AllReduce {
public:
    AllReduce(Communicator& ranks, Plan& plan, Span loss);

    /// Says that the step's last pass has gone back through this layer.
    void passed(const Layer& layer);

    /// Sends what is left, and waits for all of it.
    void finish();

private:
    struct Bucket {
        Span values;
        Index first_layer;  // it is full once the backward pass has reached this layer
        float factor = 1;
        std::shared_ptr<Buffer> staging{};  // on a GPU, or else the whole store would be downloaded
    };

    void add_gradient_buckets(const ParameterGroup& group, Span gradients);
    void send_from(Index layer);

    Communicator& ranks_;
    std::vector<Bucket> buckets_;  // in the order that they fill
    size_t sent_ = 0;
};

}  // namespace dusknet
