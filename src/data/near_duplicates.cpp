#include "data/near_duplicates.h"

#include <numeric>
#include <unordered_map>

#include "base/random.h"
#include "compute/cpu/threads.h"

namespace dusknet {
namespace {

constexpr Index thumbnail_side = 16;
using Thumbnail = std::array<float, thumbnail_side * thumbnail_side>;

/// The mean level of each cell of a grid over the input.
Thumbnail thumbnail_of(const float* input, const Shape& shape) {
    Thumbnail cells{};
    const auto span_of = [](Index cell, Index side) {
        const Index begin = cell * side / thumbnail_side;
        return Range{begin, std::max((cell + 1) * side / thumbnail_side, begin + 1)};
    };
    for (Index i = 0; i < std::ssize(cells); ++i) {
        const Range rows = span_of(i / thumbnail_side, shape.height);
        const Range columns = span_of(i % thumbnail_side, shape.width);
        for (Index y = rows.begin; y < rows.end; ++y) {
            const float* first = input + offset_of(shape, {0, y, columns.begin});
            cells[i] += std::reduce(first, first + columns.size() * shape.channels);
        }
        cells[i] /= static_cast<float>(rows.size() * columns.size());
    }
    return cells;
}

void add_thumbnails(const Samples& samples, const Shape& shape, std::vector<Thumbnail>& all) {
    const Index first = std::ssize(all);
    all.resize(first + samples.size());
    cpu::parallel_rows(samples.size(), shape.size(), [&](Range mine) {
        std::vector<float> input(shape.size());
        for (Index i = mine.begin; i < mine.end; ++i) {
            samples.read(i, input.data());
            all[first + i] = thumbnail_of(input.data(), shape);
        }
    });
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
        const Random random = Random(default_seed).stream(number);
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
    std::vector<Thumbnail> all;
    all.reserve(train.size() + valid.size());
    add_thumbnails(train, input.shape, all);
    add_thumbnails(valid, input.shape, all);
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
