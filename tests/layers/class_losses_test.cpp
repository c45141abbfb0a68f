// The losses of [segment] and [multilabel], against plain twins in double precision.

#include <cmath>

#include "layers/losses/class_losses.h"
#include "support/testing.h"

namespace dusknet {
namespace {

using PlainLoss = std::function<double(const Doubles& logits)>;

/// Compares the summed loss, and its gradient by finite differences. Both add to what is there.
void check_class_loss(const Loss& loss, Index batch, const Floats& logits, const Floats& targets,
                      const Floats& class_weights, const PlainLoss& plain) {
    constexpr double step = 1e-5;
    constexpr float weight = 0.5F;
    Doubles exact(logits.begin(), logits.end());
    Doubles slopes;
    for (size_t i = 0; i < exact.size(); i += 1 + exact.size() / 200) {
        exact[i] = logits[i] + step;
        const double above = plain(exact);
        exact[i] = logits[i] - step;
        slopes.push_back(weight * (above - plain(exact)) / (2 * step));
        exact[i] = logits[i];
    }
    on_every_device([&](Device& device) {
        TestBuffer x(logits, device);
        TestBuffer wanted(targets, device);
        TestBuffer weights(class_weights, device);
        TestBuffer gradient(std::ssize(logits), device);
        TestBuffer total(Floats{1}, device);
        TestBuffer workspace(loss.workspace_size(batch), device);
        const LossSource source{x.span(), {gradient.span()}};
        loss.measure({.batch = batch,
                      .sources = {&source, 1},
                      .targets = wanted.span(),
                      .target_form = {},
                      .step_state = {},
                      .total = {total.span(), true},
                      .weight = weight,
                      .workspace = workspace.span(),
                      .class_weights = weights.span()});
        EXPECT_TRUE(all_close(total.values(), Doubles{1 + plain(exact)}, 1e-5));
        const Floats all = gradient.values();
        Floats found;
        for (size_t i = 0; i < all.size(); i += 1 + all.size() / 200) {
            found.push_back(all[i]);
        }
        EXPECT_TRUE(all_close(found, slopes, 1e-4));
    });
}

double plain_mask_loss(const Doubles& logits, const Floats& targets, const Floats& weights,
                       double dice_weight) {
    const size_t classes = weights.size();
    Doubles cells(classes);
    Doubles predicted(classes);
    Doubles shared(classes);
    double entropy = 0;
    double counted = 0;
    for (size_t cell = 0; cell < targets.size(); ++cell) {
        const auto truth = static_cast<size_t>(targets[cell]);
        if (truth >= classes) {
            continue;
        }
        const auto own = std::span(logits).subspan(cell * classes, classes);
        const double sum = sum_of(own, [](double logit) { return std::exp(logit); });
        for (size_t c = 0; c < classes; ++c) {
            predicted[c] += std::exp(own[c]) / sum;
        }
        shared[truth] += std::exp(own[truth]) / sum;
        entropy += weights[truth] * (std::log(sum) - own[truth]);
        ++cells[truth];
        ++counted;
    }
    double missed = 0;
    double present = 0;
    for (size_t c = 0; c < classes; ++c) {
        missed += cells[c] > 0 ? 1 - (2 * shared[c] + 1) / (cells[c] + predicted[c] + 1) : 0;
        present += cells[c] > 0 ? 1 : 0;
    }
    return counted > 0 ? entropy / counted + dice_weight * missed / present : 0;
}

TEST(MaskLoss, AgreesWithItsPlainTwin) {
    constexpr Index batch = 2;
    for (const Shape& grid : {Shape{2, 1, 3}, Shape{5, 17, 19}}) {
        const Floats logits =
            transformed(random_floats(batch * grid.size(), 1), [](float x) { return 3 * x; });
        const Floats weights =
            transformed(random_floats(grid.channels, 2), [](float x) { return 1.5F + x; });
        // Some cells are ignored, and of five classes the last has none.
        const Floats targets = transformed(indices_below(batch * grid.pixels()), [&](Index i) {
            return static_cast<float>(i % 7 == 3 ? 255
                                                 : i * i % 11 % std::min<Index>(grid.channels, 4));
        });
        check_class_loss(
            *make_mask_loss(grid, 0.7F), batch, logits, targets, weights,
            [&](const Doubles& x) { return batch * plain_mask_loss(x, targets, weights, 0.7F); });
    }
}

TEST(MaskLoss, IsZeroIfEveryCellIsIgnored) {
    check_class_loss(*make_mask_loss({2, 1, 2}, 1), 1, {1, 2, 3, 4}, {255, 255}, {1, 1},
                     [](const Doubles&) { return 0; });
}

TEST(BinaryLoss, AgreesWithItsPlainTwinEvenForHugeLogits) {
    const Floats logits{0.3F, -2, 4, 0, 200, -200};
    const Floats targets{1, 0, 0.25F, 1, 0, 1};
    check_class_loss(*make_binary_cross_entropy_loss({3, 1, 1}), 2, logits, targets, {1},
                     [&](const Doubles& x) {
                         return sum_of(indices_below(6), [&](Index i) {
                             return targets[i] * std::log1p(std::exp(-x[i])) +
                                    (1 - targets[i]) * std::log1p(std::exp(x[i]));
                         });
                     });
}

}  // namespace
}  // namespace dusknet
