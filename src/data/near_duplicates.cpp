#include "data/near_duplicates.h"

#include <numeric>
#include <unordered_map>

#include "base/random.h"
#include "image/parallel_files.h"
#include "image/resize.h"

namespace dusknet {
namespace {

constexpr Index thumbnail_side = 16;
using Thumbnail = std::array<float, thumbnail_side * thumbnail_side>;

/// Of the whole picture, however the network would crop it.
Thumbnail thumbnail_of(const Samples& samples, Index sample, const InputSpec& input,
                       bool needs_file) {
    const Shape shape{input.shape.channels, thumbnail_side, thumbnail_side};
    thread_local std::vector<float> levels;
    levels.resize(shape.size());
    if (const std::string file = samples.file_of(sample); needs_file && !file.empty()) {
        load_fitted(file, shape, Resize::stretch, levels.data(), ResizeFilter::antialiased,
                    input.levels);
    } else if (const std::optional<SharedImage> pixels = samples.pixels(sample)) {
        fit_image(pixels->view, shape, Resize::stretch, levels.data(), ResizeFilter::antialiased);
    } else {
        std::vector<float> values(input.shape.size());
        samples.read(sample, values.data());
        fit_image(ImageView::deep(input.shape, values.data()), shape, Resize::stretch,
                  levels.data(), ResizeFilter::antialiased);
    }
    Thumbnail cells{};
    for (Index i = 0; i < shape.size(); ++i) {
        cells[i / shape.channels] += levels[i];
    }
    return cells;
}

float dot_of(const Thumbnail& a, const Thumbnail& b) {
    return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0F);
}

/// Takes away what all have in common, such as margins or a fixed camera's background, and then
/// each one's brightness and contrast.
void keep_what_differs(std::vector<Thumbnail>& all) {
    Thumbnail common{};
    const auto count = static_cast<float>(all.size() + 1);  // so that equal images do not vanish
    for (const Thumbnail& one : all) {
        std::ranges::transform(common, one, common.begin(),
                               [&](float sum, float level) { return sum + level / count; });
    }
    for (Thumbnail& one : all) {
        std::ranges::transform(one, common, one.begin(), std::minus());
        const float mean = std::reduce(one.begin(), one.end()) / static_cast<float>(one.size());
        std::ranges::transform(one, one.begin(), [&](float level) { return level - mean; });
        const float length = std::max(std::sqrt(dot_of(one, one)), 1e-3F);
        std::ranges::transform(one, one.begin(), [&](float level) { return level / length; });
    }
}

/// Says for some pairs of cells which is brighter. Near duplicates agree in most such keys, so only
/// images that share one are compared.
class OrderKey {
public:
    explicit OrderKey(Index number) {
        const Random random = Random{default_seed}.stream(number);
        for (Index i = 0; Index & cell : cells_) {
            cell = random.below(Thumbnail().size(), i++);
        }
    }

    std::uint32_t of(const Thumbnail& thumbnail) const {
        std::uint32_t key = 0;
        for (size_t i = 0; i < cells_.size(); i += 2) {
            key = 2 * key + (thumbnail[cells_[i]] > thumbnail[cells_[i + 1]] ? 1 : 0);
        }
        return key;
    }

private:
    std::array<Index, 48> cells_{};
};

}  // namespace

std::vector<NearDuplicate> find_near_duplicates(const Samples& train, const Samples& valid,
                                                const InputSpec& input) {
    constexpr double least_similarity = 0.99;
    constexpr Index keys = 10;
    constexpr size_t most_with_one_key = 32;
    if (input.kind != InputKind::dense || std::min(input.shape.height, input.shape.width) < 8) {
        return {};
    }
    // Validation keeps only its inputs in memory. A file that has gone stays blank.
    std::vector<Thumbnail> all(train.size() + valid.size());
    try_in_parallel(std::ssize(all), [&](Index i) {
        all[i] = i < train.size() ? thumbnail_of(train, i, input, false)
                                  : thumbnail_of(valid, i - train.size(), input, true);
    });
    keep_what_differs(all);

    std::vector<NearDuplicate> nearest(valid.size());
    for (Index number = 0; number < keys; ++number) {
        const OrderKey key(number);
        std::unordered_map<std::uint32_t, std::vector<Index>> by_key;
        for (Index i = 0; i < train.size(); ++i) {
            if (std::vector<Index>& alike = by_key[key.of(all[i])];
                alike.size() < most_with_one_key) {
                alike.push_back(i);
            }
        }
        for (Index i = 0; i < valid.size(); ++i) {
            const Thumbnail& own = all[train.size() + i];
            for (const Index other : by_key[key.of(own)]) {
                const double similarity = std::min(dot_of(own, all[other]), 1.0F);
                nearest[i] = similarity > nearest[i].similarity
                                 ? NearDuplicate{i, other, similarity}
                                 : nearest[i];
            }
        }
    }
    std::erase_if(nearest,
                  [](const NearDuplicate& pair) { return pair.similarity < least_similarity; });
    std::ranges::stable_sort(nearest, std::greater(), &NearDuplicate::similarity);
    return nearest;
}

}  // namespace dusknet
