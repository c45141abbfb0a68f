#include "convert/quantize/histogram.h"

#include <bit>
#include <cmath>

namespace dusknet {
namespace {

constexpr int bin_shift = 18;  // which keeps the sign, the exponent and five more bits
constexpr Index bin_count = Index{1} << (32 - bin_shift);
constexpr Index first_negative_bin = bin_count / 2;
constexpr Index first_infinite_bin = 0x7F800000 >> bin_shift;

constexpr double clipping_weight = 4;
constexpr double coding_steps = 255;

/// The magnitude at which a bin of positive values starts.
double start_of_bin(Index bin) {
    return std::bit_cast<float>(static_cast<std::uint32_t>(bin) << bin_shift);
}

/// A place at which the values of one sign could be cut off.
struct Cutoff {
    double magnitude;
    double error;  // the sum of the squares of what is lost
};

/// From the greatest magnitude down, for the bins of one sign.
std::vector<Cutoff> list_cutoffs(std::span<const Index> counts) {
    constexpr size_t most_cutoffs = 256;  // eight octaves
    std::vector<Cutoff> cutoffs;
    double beyond = 0;
    double sum = 0;
    double squares = 0;
    for (Index bin = first_infinite_bin - 2; bin > 0 && cutoffs.size() < most_cutoffs; --bin) {
        const auto count = static_cast<double>(counts[bin]);
        const double end = start_of_bin(bin + 1);
        if (count + beyond > 0) {
            cutoffs.push_back({end, squares - 2 * end * sum + end * end * beyond});
        }
        const double middle = (start_of_bin(bin) + end) / 2;
        beyond += count;
        sum += count * middle;
        squares += count * middle * middle;
    }
    return cutoffs.empty() ? std::vector{Cutoff{0, 0}} : cutoffs;
}

}  // namespace

Histogram::Histogram() : counts_(bin_count) {}

void Histogram::add(std::span<const float> values) {
    for (const float value : values) {
        ++counts_[std::bit_cast<std::uint32_t>(value) >> bin_shift];
    }
}

void Histogram::add(const Histogram& other) {
    std::ranges::transform(counts_, other.counts_, counts_.begin(), std::plus{});
}

bool Histogram::is_finite() const {
    for (Index bin = first_infinite_bin; bin < first_negative_bin; ++bin) {
        if (counts_[bin] + counts_[first_negative_bin + bin] > 0) {
            return false;
        }
    }
    return true;
}

Coding Histogram::best_coding() const {
    double nonzeros = 0;  // since zero is coded exactly
    for (Index bin = 0; bin < bin_count; ++bin) {
        nonzeros += bin % first_negative_bin == 0 ? 0 : static_cast<double>(counts_[bin]);
    }
    const std::vector<Cutoff> lows = list_cutoffs(std::span(counts_).subspan(first_negative_bin));
    double least_error = INFINITY;
    Coding best;
    for (const Cutoff& high : list_cutoffs(counts_)) {
        for (const Cutoff& low : lows) {
            constexpr double least_step = 1e-12;
            const double step =
                std::max((high.magnitude + low.magnitude) / coding_steps, least_step);
            const double error =
                nonzeros * step * step / 12 + clipping_weight * (high.error + low.error);
            if (error < least_error) {
                least_error = error;
                best = {static_cast<float>(step),
                        static_cast<std::int32_t>(std::lround(low.magnitude / step))};
            }
        }
    }
    return best;
}

}  // namespace dusknet
