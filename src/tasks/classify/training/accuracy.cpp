#include "tasks/classify/training/accuracy.h"

namespace dusknet {

Index Accuracy::greatest_of(const float* values) const {
    Index best = 0;
    for (Index i = 1; i < classes(); ++i) {
        best = values[outputs_.position_of(i)] > values[outputs_.position_of(best)] ? i : best;
    }
    return best;
}

void Accuracy::add(const EvaluatedSample& sample) {
    const auto output = [&](Index number) {
        return sample.outputs.back()[outputs_.position_of(number)];
    };
    const Index truth =
        labels_ != nullptr ? labels_->id_of(sample.index, 0) : greatest_of(sample.target);
    const Index predicted = greatest_of(sample.outputs.back());
    Index rank = std::isnan(output(truth)) ? classes() : 0;
    for (Index i = 0; i < classes(); ++i) {
        rank += output(i) > output(truth) || (output(i) == output(truth) && i < truth) ? 1 : 0;
    }
    answers_.push_back({sample.index, truth, predicted, rank, output(predicted)});
}

double Accuracy::top(Index count) const {
    const Index right = std::count_if(answers_.begin(), answers_.end(),
                                      [&](const Answer& answer) { return answer.rank < count; });
    return static_cast<double>(right) / static_cast<double>(answers_.size());
}

std::vector<Accuracy::Answer> Accuracy::worst_mistakes(Index most) const {
    std::vector<Answer> worst = answers_;
    std::erase_if(worst, [](const Answer& answer) { return answer.predicted == answer.truth; });
    return weightiest(std::move(worst), most, &Answer::probability);
}

}  // namespace dusknet
