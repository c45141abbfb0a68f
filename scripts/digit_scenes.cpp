// digit_scenes DIGITS FOLDER
// Makes the default data of detectors and segmenters: pictures of a few of MNIST's digits, with a
// box around each and a mask of their ink.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>

#include "base/array.h"
#include "base/output_files.h"
#include "base/random.h"
#include "image/image.h"

namespace dusknet {
namespace {

/// Detectors train on mirror images too, and in a mirror only these digits stay what they are.
constexpr std::array numerals{0, 1, 8};

constexpr Index digit_side = 28;
constexpr Shape scene_shape{3, 240, 320};

using Colour = std::array<float, 3>;

struct Digit {
    Index class_number;
    const std::uint8_t* pixels;

    /// From 0 to 1, at a point between pixels.
    float ink(float x, float y) const {
        const auto at = [&](float column, float row) {
            const bool is_inside = std::min(column, row) >= 0 && std::max(column, row) < digit_side;
            return is_inside ? pixels[std::lround(row * digit_side + column)] / 255.0F : 0;
        };
        const float left = std::floor(x);
        const float top = std::floor(y);
        return std::lerp(std::lerp(at(left, top), at(left + 1, top), x - left),
                         std::lerp(at(left, top + 1), at(left + 1, top + 1), x - left), y - top);
    }
};

struct Area {
    Range columns;
    Range rows;

    bool overlaps(const Area& other) const {
        return columns.begin < other.columns.end && other.columns.begin < columns.end &&
               rows.begin < other.rows.end && other.rows.begin < rows.end;
    }
};

/// Dark digits on pale patches, or pale digits on dark ones.
class Scene {
public:
    Scene(Random random, const std::vector<Digit>& digits) : random_(random) {
        const bool is_pale = below(2) == 0;
        fill({{0, scene_shape.width}, {0, scene_shape.height}}, draw_colour(is_pale));
        for (int patch = 0; patch < 12; ++patch) {
            const Area area = draw_area(8 + below(150), /*most_extra_height=*/80);
            fill(area, draw_colour(is_pale));
        }
        std::vector<Area> taken;
        for (int attempt = 0; attempt < 12; ++attempt) {
            const Area square = draw_area(32 + below(80));
            if (std::ranges::none_of(taken, [&](const Area& a) { return a.overlaps(square); })) {
                taken.push_back(square);
                const Digit& digit = digits[below(std::ssize(digits))];
                add_label(digit, paint(digit, square, draw_colour(!is_pale)));
            }
        }
    }

    void save(const std::string& stem, const std::string& mask) const {
        save_image(ImageView::interleaved(scene_shape, pixels_.data()), stem + ".jpg");
        write_file(stem + ".txt", labels_);
        save_image(
            ImageView::interleaved({1, scene_shape.height, scene_shape.width}, classes_.data()),
            mask);
    }

private:
    Index below(Index count) {
        return random_.below(count, draws_++);
    }

    Colour draw_colour(bool is_pale) {
        Colour colour{};
        for (float& level : colour) {
            level = static_cast<float>((is_pale ? 136 : 0) + below(120));
        }
        return colour;
    }

    Area draw_area(Index width, Index most_extra_height = 0) {
        const Index height = width + below(most_extra_height + 1);
        const Index left = below(scene_shape.width - width + 1);
        const Index top = below(scene_shape.height - height + 1);
        return {{left, left + width}, {top, top + height}};
    }

    void blend(Index x, Index y, const Colour& colour, float share) {
        std::uint8_t* pixel = &pixels_[(y * scene_shape.width + x) * scene_shape.channels];
        for (Index c = 0; c < scene_shape.channels; ++c) {
            pixel[c] = std::lround(std::lerp(static_cast<float>(pixel[c]), colour[c], share));
        }
    }

    void fill(const Area& area, const Colour& colour) {
        for (Index y = area.rows.begin; y < area.rows.end; ++y) {
            for (Index x = area.columns.begin; x < area.columns.end; ++x) {
                blend(x, y, colour, 1);
            }
        }
    }

    /// Returns the box around its ink.
    Area paint(const Digit& digit, const Area& square, const Colour& colour) {
        const auto in_digit = [](Index at, Range side) {
            return (static_cast<float>(at - side.begin) + 0.5F) * digit_side / side.size() - 0.5F;
        };
        const auto widen = [](Range& side, Index at) {
            side = {std::min(side.begin, at), std::max(side.end, at + 1)};
        };
        Area box{{square.columns.end, 0}, {square.rows.end, 0}};
        for (Index y = square.rows.begin; y < square.rows.end; ++y) {
            for (Index x = square.columns.begin; x < square.columns.end; ++x) {
                const float ink = digit.ink(in_digit(x, square.columns), in_digit(y, square.rows));
                blend(x, y, colour, ink);
                classes_[y * scene_shape.width + x] = ink > 0.5F ? digit.class_number + 1 : 0;
                if (ink > 0.25F) {
                    widen(box.columns, x);
                    widen(box.rows, y);
                }
            }
        }
        return box;
    }

    void add_label(const Digit& digit, const Area& box) {
        const auto width = static_cast<double>(scene_shape.width);
        const auto height = static_cast<double>(scene_shape.height);
        labels_ += fmt::format("{} {:.5f} {:.5f} {:.5f} {:.5f}\n", digit.class_number,
                               (box.columns.begin + box.columns.end) / (2 * width),
                               (box.rows.begin + box.rows.end) / (2 * height),
                               box.columns.size() / width, box.rows.size() / height);
    }

    Random random_;
    Index draws_ = 0;
    std::vector<std::uint8_t> pixels_ = std::vector<std::uint8_t>(scene_shape.size());
    std::vector<std::uint8_t> classes_ = std::vector<std::uint8_t>(scene_shape.pixels());
    std::string labels_;  // in Darknet's format
};

/// Saves the scenes of those numbers, from the digits in the files whose paths start with `source`.
void make_split(const std::string& source, Range numbers, const std::string& set,
                const char* split) {
    const Array images = read_idx(source + "-images-idx3-ubyte.gz");
    const Array labels = read_idx(source + "-labels-idx1-ubyte.gz");
    std::vector<Digit> digits;
    for (Index row = 0; row < images.rows(); ++row) {
        const auto numeral = std::ranges::find(numerals, *labels.row_bytes(row));
        if (numeral != numerals.end()) {
            digits.push_back({numeral - numerals.begin(), images.row_bytes(row)});
        }
    }
    const std::string folder = fmt::format("{}/{}", set, split);
    const std::string masks = fmt::format("{}/masks/{}", set, split);
    prepare_output_folder(folder);
    prepare_output_folder(masks);
    for (Index number = numbers.begin; number < numbers.end; ++number) {
        Scene(Random{}.stream(number), digits)
            .save(fmt::format("{}/{:03}", folder, number),
                  fmt::format("{}/{:03}.png", masks, number));
    }
}

void make_set(const std::string& digits, const std::string& folder) {
    make_split(digits + "/t10k", {0, 50}, folder, "valid");
    make_split(digits + "/train", {50, 250}, folder, "train");
    write_file(folder + "/masks/classes.txt", "background\nzero\none\neight\n");
    write_file(folder + "/data.yaml", "train: train\nval: valid\nnames: [zero, one, eight]\n");
}

}  // namespace
}  // namespace dusknet

int main(int count, char** words) {
    if (count != 3) {
        std::fputs("usage: digit_scenes DIGITS FOLDER\n", stderr);
        return 2;
    }
    try {
        dusknet::make_set(words[1], words[2]);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "error: %s\n", error.what());
        return 1;
    }
    return 0;
}
