#include "metrics/accuracy.h"

#include <numeric>

#include <fmt/core.h>

#include "base/svg.h"

namespace dusknet {
namespace {

double fraction(Index part, Index whole) {
    return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : NAN;
}

/// From white at 0 to `red`, `green` and `blue` at 1.
std::string shade(double strength, int red, int green, int blue) {
    const auto mix = [&](int full) {
        return std::lround(std::lerp(255, full, strength));
    };
    return fmt::format(R"(fill="#{:02x}{:02x}{:02x}")", mix(red), mix(green), mix(blue));
}

}  // namespace

double Scoreboard::ClassScore::precision() const {
    return fraction(correct, predicted);
}

double Scoreboard::ClassScore::recall() const {
    return fraction(correct, samples);
}

void Scoreboard::add(Index sample, const float* outputs, const float* target) {
    const auto greatest = [&](const float* values) {
        Index best = 0;
        for (Index i = 1; i < outputs_.size(); ++i) {
            best = values[outputs_.position_of(i)] > values[outputs_.position_of(best)] ? i : best;
        }
        return best;
    };
    const auto output = [&](Index number) {
        return outputs[outputs_.position_of(number)];
    };
    const Index truth = greatest(target);
    const Index predicted = greatest(outputs);
    Index ahead = 0;
    for (Index i = 0; i < outputs_.size(); ++i) {
        ahead += output(i) > output(truth) || (output(i) == output(truth) && i < truth) ? 1 : 0;
    }
    ++samples_;
    ++by_rank_[ahead];
    ++confusion_[{truth, predicted}];
    ++scores_[truth].samples;
    ++scores_[predicted].predicted;
    if (predicted == truth) {
        ++scores_[truth].correct;
    } else {
        mistakes_.push_back({sample, truth, predicted, output(predicted)});
    }
}

double Scoreboard::top(Index count) const {
    const auto end = by_rank_.begin() + std::min(count, std::ssize(by_rank_));
    return fraction(std::accumulate(by_rank_.begin(), end, Index{0}), samples_);
}

Index Scoreboard::count(Index truth, Index predicted) const {
    const auto found = confusion_.find({truth, predicted});
    return found == confusion_.end() ? 0 : found->second;
}

std::vector<Scoreboard::Mistake> Scoreboard::worst_mistakes(Index most) const {
    std::vector<Mistake> worst = mistakes_;
    std::stable_sort(worst.begin(), worst.end(), [](const Mistake& a, const Mistake& b) {
        return a.probability > b.probability;
    });
    worst.resize(std::min(most, std::ssize(worst)));
    return worst;
}

std::string confusion_as_svg(const Scoreboard& board, const ClassNames& names,
                             const std::string& title) {
    const Index classes = std::ssize(board.scores());
    const double cell = std::clamp(1600.0 / static_cast<double>(classes), 1.0, 42.0);
    const bool has_names = cell >= 13;
    const bool has_counts = cell >= 32;
    size_t longest_name = 0;
    for (Index i = 0; has_names && i < classes; ++i) {
        longest_name = std::max(longest_name, names.of(i).size());
    }
    const bool names_fit_cells = longest_name <= 4 && has_counts;
    const double left = 52 + 7.2 * static_cast<double>(longest_name);
    const double top = 50;
    const double side = cell * static_cast<double>(classes);
    const double bottom = top + side + (names_fit_cells ? 60 : left);
    const auto middle = [&](Index i) {
        return cell * (static_cast<double>(i) + 0.5);
    };

    Svg svg(left + std::max(side, 8.5 * static_cast<double>(title.size())) + 24, bottom);
    svg.text(left, 30, title, R"(font-size="17")");
    svg.upright_text(22, top + side / 2, "True class",
                     R"(text-anchor="middle" font-weight="bold")");
    svg.text(left + side / 2, bottom - 14, "Predicted class",
             R"(text-anchor="middle" font-weight="bold")");
    for (Index i = 0; has_names && i < classes; ++i) {
        svg.text(left - 8, top + middle(i) + 4, names.of(i), R"(text-anchor="end")");
        if (names_fit_cells) {
            svg.text(left + middle(i), top + side + 20, names.of(i), R"(text-anchor="middle")");
        } else {
            svg.upright_text(left + middle(i) + 4, top + side + 8, names.of(i),
                             R"(text-anchor="end")");
        }
    }
    for (const auto& [pair, count] : board.confusion()) {
        const auto [truth, predicted] = pair;
        // The root lets rare mistakes show.
        const double strength = std::sqrt(fraction(count, board.scores()[truth].samples));
        svg.rectangle(left + middle(predicted) - cell / 2, top + middle(truth) - cell / 2, cell,
                      cell,
                      truth == predicted ? shade(strength, 0x55, 0x44, 0xa0)
                                         : shade(strength, 0xd9, 0x63, 0x00));
        if (has_counts) {
            svg.text(left + middle(predicted), top + middle(truth) + 4, std::to_string(count),
                     strength > 0.7 ? R"(text-anchor="middle" fill="white")"
                                    : R"(text-anchor="middle")");
        }
    }
    svg.rectangle(left, top, side, side, R"(fill="none" stroke="#999")");
    return svg.finish();
}

}  // namespace dusknet
