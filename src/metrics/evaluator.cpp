#include "metrics/evaluator.h"

#include <array>
#include <numeric>

#include "compute/ops/axpby.h"

namespace dusknet {
namespace {

constexpr Index totals = 2;

}  // namespace

bool classifies(const Architecture& network, const Samples& samples) {
    return samples.targets.classes() > 0 ||
           (network.objective().loss.kind == LossKind::cross_entropy &&
            !network.options.target_is_input);
}

Evaluator::Evaluator(Plan& network, Visitor visitor)
    : network_(network),
      visitor_(std::move(visitor)),
      layout_(network.architecture(), network.plan().batch),
      batch_(layout_.size()),
      results_(totals + (visitor_
                             ? network.plan().batch * network.architecture().output_shape().size()
                             : 0)),
      queue_(make_step_queue(network.sole_gpu(), batch_, Span(results_, network.loss_device()))) {}

Metrics Evaluator::evaluate(const Samples& samples, Communicator& ranks) {
    const Index batch = network_.plan().batch;
    const Range mine = ranks.share_of(samples.size());
    const Index batches = divide_up(mine.size(), batch);
    const auto samples_of = [&](Index number) {
        return Range{mine.begin + number * batch,
                     std::min(mine.begin + (number + 1) * batch, mine.end)};
    };
    std::vector<Index> chosen;
    std::array<double, totals> sums{};
    auto& [loss, correct] = sums;
    for (Index started = 0, finished = 0; finished < batches;) {
        if (started < batches && started - finished < queue_->capacity()) {
            const Range next = samples_of(started++);
            chosen.resize(next.size());
            std::iota(chosen.begin(), chosen.end(), next.begin);
            const SparseView sparse = read_batch(samples, chosen, network_.architecture(),
                                                 layout_.in(queue_->next_input()));
            queue_->submit(next.size() == batch, [&] { run_batch({next.size(), 0, {}, sparse}); });
        } else {
            const float* results = queue_->take_result();
            loss += results[0];
            correct += results[1];
            show(samples, samples_of(finished++), results + totals);
        }
    }
    ranks.sum(sums);
    const auto count = static_cast<double>(samples.size());
    return {samples.size(), loss / count,
            classifies(network_.architecture(), samples) ? std::optional(correct / count)
                                                         : std::nullopt};
}

void Evaluator::run_batch(const Pass& pass) {
    const Span batch(batch_, host());
    const Span targets = batch.from(layout_.target_offset());
    const Span results(results_, network_.loss_device());
    network_.forward(batch.from(layout_.input_offset()), pass);
    network_.measure_loss(pass, targets, {results.part(0, 1)});
    network_.count_correct(pass, targets, {results.part(1, 1)});
    if (visitor_) {
        const Layer& last = *network_.layers().back();
        axpby(pass.batch * last.shape.size(), 1,
              network_.output_of(last.index).on(results.device()), 0, results.from(totals));
    }
}

void Evaluator::show(const Samples& samples, Range shown, const float* outputs) const {
    if (!visitor_) {
        return;
    }
    const Shape& shape = network_.architecture().output_shape();
    std::vector<float> target(shape.size());
    for (Index i = 0; i < shown.size(); ++i) {
        samples.targets.read(shown.begin + i, shape, target.data());
        visitor_(shown.begin + i, outputs + i * shape.size(), target.data());
    }
}

}  // namespace dusknet
