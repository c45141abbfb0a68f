// The curves and constants are those of ITU-R BT.2100.

#include "image/hdr.h"

#include <algorithm>
#include <cmath>

namespace dusknet {
namespace {

constexpr Index bt2020_primaries = 9;
constexpr Index p3_primaries = 12;
constexpr Index pq_transfer = 16;
constexpr Index hlg_transfer = 18;

constexpr double paper_white = 203;  // in cd/m2
constexpr int light_steps = 1 << 16;

double luminance_of_pq(double signal) {
    const double root = std::pow(signal, 1 / 78.84375);
    const double ratio = std::max(root - 0.8359375, 0.0) / (18.8515625 - 18.6875 * root);
    return 10'000 * std::pow(ratio, 1 / 0.1593017578125);
}

/// On a screen of 1,000 cd/m2, whose gamma is applied to each colour by itself, as in ffmpeg.
double luminance_of_hlg(double signal) {
    const double scene = signal <= 0.5
                             ? signal * signal / 3
                             : (std::exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12;
    return 1000 * std::pow(scene, 1.2);
}

bool is_hdr(const ColourCoding& coding) {
    return coding.transfer == pq_transfer || coding.transfer == hlg_transfer;
}

}  // namespace

bool ColourCoding::needs_mapping() const {
    return is_hdr(*this) || primaries == bt2020_primaries;
}

ToneMap::ToneMap(const ColourCoding& coding, int bits, double gamma)
    : light_of_level_(size_t{1} << bits),
      byte_of_light_(light_steps + 1),
      knee_(is_hdr(coding) ? 0.8F : 1) {
    const auto luminance = coding.transfer == pq_transfer ? luminance_of_pq : luminance_of_hlg;
    for (size_t level = 0; level < light_of_level_.size(); ++level) {
        const double signal = static_cast<double>(level) / ((1 << bits) - 1);
        light_of_level_[level] = static_cast<float>(is_hdr(coding) ? luminance(signal) / paper_white
                                                                   : std::pow(signal, gamma));
    }
    for (int step = 0; step <= light_steps; ++step) {
        byte_of_light_[step] = std::lround(255 * std::pow(1.0 * step / light_steps, 1 / gamma));
    }
    if (coding.primaries == ColourCoding{}.primaries) {
        to_bt709_ = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    } else if (coding.primaries == p3_primaries) {
        to_bt709_ = {
            {{1.2249F, -0.2249F, 0}, {-0.0421F, 1.0421F, 0}, {-0.0196F, -0.0786F, 1.0982F}}};
    } else {
        to_bt709_ = {{{1.6605F, -0.5876F, -0.0729F},
                      {-0.1246F, 1.1329F, -0.0083F},
                      {-0.0182F, -0.1006F, 1.1188F}}};
    }
}

void ToneMap::map(const std::array<unsigned, 3>& levels, std::uint8_t* rgb) const {
    std::array<float, 3> light{};
    for (int from = 0; from < 3; ++from) {
        const float given = light_of_level_[levels[from] & (light_of_level_.size() - 1)];
        for (int to = 0; to < 3; ++to) {
            light[to] += to_bt709_[to][from] * given;
        }
    }
    // All three are dimmed alike, which keeps the hue. The curve nears 1, and never reaches it.
    const float most = std::max({light[0], light[1], light[2]});
    const float room = 1 - knee_;
    const float dimming = most > knee_ ? (1 - room * room / (most - knee_ + room)) / most : 1;
    for (int c = 0; c < 3; ++c) {
        rgb[c] = byte_of_light_[static_cast<size_t>(std::clamp(light[c] * dimming, 0.0F, 1.0F) *
                                                    light_steps)];
    }
}

}  // namespace dusknet
