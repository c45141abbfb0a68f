#include "train/distributed/all_reduce.h"

#include "compute/ops/axpby.h"

namespace dusknet {
namespace {

/// Sending a megabyte takes long enough that the latency of a message hardly counts.
constexpr Index bucket_floats = Index{1} << 18;

}  // namespace

AllReduce::AllReduce(Communicator& ranks, Plan& plan, Span loss) : ranks_(ranks) {
    const Index after_last = std::ssize(plan.layers());  // for what the forward pass has written
    for (ParameterStore& store : plan.model().stores()) {
        for (const ParameterGroup& group : store.groups) {
            add_gradient_buckets(group, plan.gradients_of(store));
        }
        if (const Range floats = store.statistics; floats.size() > 0) {
            buckets_.push_back({store.span().part(floats.begin, floats.size()), after_last,
                                1 / static_cast<float>(ranks.size)});
        }
    }
    buckets_.push_back({loss, after_last});
    std::ranges::stable_sort(buckets_, std::greater(), &Bucket::first_layer);
    for (Bucket& bucket : buckets_) {
        if (bucket.values.device().gpu() != nullptr) {
            bucket.staging = std::make_shared<Buffer>(bucket.values.size());
        }
    }
}

/// Within a group, parameters lie in the order of their layers, so buckets are cut from its end.
void AllReduce::add_gradient_buckets(const ParameterGroup& group, Span gradients) {
    Index end = group.floats.end;
    for (auto parameter = group.parameters.rbegin(); parameter != group.parameters.rend();
         ++parameter) {
        const Index begin = (*parameter)->offset;
        if (end - begin >= bucket_floats || begin == group.floats.begin) {
            buckets_.push_back({gradients.part(begin, end - begin), (*parameter)->layer});
            end = begin;
        }
    }
}

void AllReduce::send_from(Index layer) {
    for (; sent_ < buckets_.size() && buckets_[sent_].first_layer >= layer; ++sent_) {
        const Bucket& bucket = buckets_[sent_];
        Span sent = bucket.values;
        if (bucket.staging) {
            sent = Span(*bucket.staging, bucket.values.device());
            axpby(sent.size(), 1, bucket.values, 0, sent);
        }
        ranks_.start_sum({sent.on(host()).modify(), static_cast<size_t>(sent.size())});
    }
}

void AllReduce::passed(const Layer& layer) {
    send_from(layer.index);
    ranks_.advance_sums();
}

void AllReduce::finish() {
    send_from(0);
    ranks_.finish_sums();
    sent_ = 0;
    for (const auto& [values, first_layer, factor, staging] : buckets_) {
        if (staging || factor != 1) {
            axpby(values.size(), factor, staging ? Span(*staging, values.device()) : values, 0,
                  values);
        }
    }
}

}  // namespace dusknet
