#include "tasks/training/confusion.h"

#include <fmt/format.h>

#include "base/svg.h"

namespace dusknet {
namespace {

/// From white at 0 to `red`, `green` and `blue` at 1.
std::string shade(double strength, int red, int green, int blue) {
    const auto mix = [&](int full) {
        return std::lround(std::lerp(255, full, strength));
    };
    return fmt::format(R"(fill="#{:02x}{:02x}{:02x}")", mix(red), mix(green), mix(blue));
}

}  // namespace

void ConfusionMatrix::add(Index truth, Index predicted, Index count) {
    cells[{truth, predicted}] += count;
    classes[truth].samples += count;
    classes[predicted].predicted += count;
    classes[truth].correct += predicted == truth ? count : 0;
}

Json ConfusionMatrix::as_json() const {
    const std::vector<Index> numbers = indices_below(std::ssize(classes));
    return transformed(numbers, [&](Index truth) {
        return transformed(numbers, [&](Index predicted) { return count(truth, predicted); });
    });
}

Index ConfusionMatrix::count(Index truth, Index predicted) const {
    const auto found = cells.find({truth, predicted});
    return found == cells.end() ? 0 : found->second;
}

std::string ConfusionMatrix::as_svg(const ClassNames& names, const std::string& title) const {
    const Index rows = std::ssize(classes);
    const double cell = std::clamp(1600.0 / static_cast<double>(rows), 1.0, 42.0);
    const bool has_names = cell >= 13;
    const bool has_counts = cell >= 32;
    const auto name_of = [&](Index i) {
        return ends_with_background && i + 1 == rows ? "nothing" : names.of(i);
    };
    size_t longest_name = 0;
    for (Index i = 0; has_names && i < rows; ++i) {
        longest_name = std::max(longest_name, name_of(i).size());
    }
    const bool names_fit_cells = longest_name <= 4 && has_counts;
    const double left = 52 + 7.2 * static_cast<double>(longest_name);
    const double top = 50;
    const double side = cell * static_cast<double>(rows);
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
    for (Index i = 0; has_names && i < rows; ++i) {
        svg.text(left - 8, top + middle(i) + 4, name_of(i), R"(text-anchor="end")");
        if (names_fit_cells) {
            svg.text(left + middle(i), top + side + 20, name_of(i), R"(text-anchor="middle")");
        } else {
            svg.upright_text(left + middle(i) + 4, top + side + 8, name_of(i),
                             R"(text-anchor="end")");
        }
    }
    for (const auto& [pair, count] : cells) {
        const auto [truth, predicted] = pair;
        const double share = static_cast<double>(count) / classes[truth].samples;
        const double strength = std::sqrt(share);  // which lets rare mistakes show
        svg.rectangle(left + middle(predicted) - cell / 2, top + middle(truth) - cell / 2, cell,
                      cell,
                      truth == predicted ? shade(strength, 0x55, 0x44, 0xa0)
                                         : shade(strength, 0xd9, 0x63, 0x00));
        if (has_counts) {
            const std::string shown =
                count < 100'000 ? std::to_string(count) : fmt::format("{:.0f}%", 100 * share);
            svg.text(left + middle(predicted), top + middle(truth) + 4, shown,
                     strength > 0.7 ? R"(text-anchor="middle" fill="white")"
                                    : R"(text-anchor="middle")");
        }
    }
    svg.rectangle(left, top, side, side, R"(fill="none" stroke="#999")");
    return svg.finish();
}

}  // namespace dusknet
