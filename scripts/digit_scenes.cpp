// digit_scenes DIGITS FOLDER
// Makes the default data of detectors and segmenters: pictures of a few of MNIST's digits, with a
// box, a mask and four keypoints for each.

#include <fmt/ranges.h>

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

    /// Adds each digit's annotation in COCO's format.
    void annotate(Index image, std::vector<std::string>& annotations) const {
        for (const auto& [number, box] : digits_) {
            annotations.push_back(fmt::format(
                R"({{"id": {}, "image_id": {}, "category_id": {}, "bbox": [{}, {}, {}, {}], )"
                R"("keypoints": [{:.1f}], "segmentation": {{"size": [{}, {}], "counts": [{}]}}}})",
                annotations.size() + 1, image, number + 1, box.columns.begin, box.rows.begin,
                box.columns.size(), box.rows.size(), fmt::join(keypoints_in(box), ","),
                scene_shape.height, scene_shape.width, fmt::join(run_lengths_in(box), ",")));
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
    bool has_ink(Index x, Index y) const {
        return classes_[y * scene_shape.width + x] != 0;
    }

    /// Down the columns of the whole scene.
    std::vector<Index> run_lengths_in(const Area& box) const {
        std::vector<Index> counts{0};
        for (Index x = 0; x < scene_shape.width; ++x) {
            for (Index y = 0; y < scene_shape.height; ++y) {
                const bool is_own = box.overlaps({{x, x + 1}, {y, y + 1}}) && has_ink(x, y);
                if (is_own != (counts.size() % 2 == 0)) {
                    counts.push_back(0);
                }
                ++counts.back();
            }
        }
        return counts;
    }

    /// The middle of the ink in the top, left, bottom and right quarter of the box.
    std::vector<double> keypoints_in(const Area& box) const {
        const auto [columns, rows] = box;
        const Index across = divide_up(columns.size(), 4);
        const Index down = divide_up(rows.size(), 4);
        std::vector<double> numbers;
        for (const Area& part : {Area{columns, {rows.begin, rows.begin + down}},
                                 Area{{columns.begin, columns.begin + across}, rows},
                                 Area{columns, {rows.end - down, rows.end}},
                                 Area{{columns.end - across, columns.end}, rows}}) {
            double sum_x = 0;
            double sum_y = 0;
            double count = 0;
            for (Index y = part.rows.begin; y < part.rows.end; ++y) {
                for (Index x = part.columns.begin; x < part.columns.end; ++x) {
                    const double ink = has_ink(x, y) ? 1 : 0;
                    sum_x += ink * (static_cast<double>(x) + 0.5);
                    sum_y += ink * (static_cast<double>(y) + 0.5);
                    count += ink;
                }
            }
            numbers.insert(numbers.end(), {sum_x / std::max(count, 1.0),
                                           sum_y / std::max(count, 1.0), count > 0 ? 2.0 : 0});
        }
        return numbers;
    }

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
        digits_.emplace_back(digit.class_number, box);
        labels_ += fmt::format("{} {:.5f} {:.5f} {:.5f} {:.5f}\n", digit.class_number,
                               (box.columns.begin + box.columns.end) / (2 * width),
                               (box.rows.begin + box.rows.end) / (2 * height),
                               box.columns.size() / width, box.rows.size() / height);
    }

    Random random_;
    Index draws_ = 0;
    std::vector<std::uint8_t> pixels_ = std::vector<std::uint8_t>(scene_shape.size());
    std::vector<std::uint8_t> classes_ = std::vector<std::uint8_t>(scene_shape.pixels());
    std::vector<std::pair<Index, Area>> digits_;  // the class and the box of each
    std::string labels_;                          // in Darknet's format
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
    std::vector<std::string> listed;
    std::vector<std::string> annotations;
    for (Index number = numbers.begin; number < numbers.end; ++number) {
        const Scene scene(Random{}.stream(number), digits);
        scene.save(fmt::format("{}/{:03}", folder, number),
                   fmt::format("{}/{:03}.png", masks, number));
        scene.annotate(number, annotations);
        listed.push_back(fmt::format(
            R"({{"id": {0}, "file_name": "{1}/{0:03}.jpg", "width": {2}, "height": {3}}})", number,
            split, scene_shape.width, scene_shape.height));
    }
    std::vector<std::string> categories;
    for (const char* name : {"zero", "one", "eight"}) {
        categories.push_back(fmt::format(
            R"({{"id": {}, "name": "{}", "keypoints": ["top", "left", "bottom", "right"], )"
            R"("skeleton": [[1, 2], [2, 3], [3, 4], [4, 1]]}})",
            categories.size() + 1, name));
    }
    write_file(
        folder + ".json",
        fmt::format("{{\"categories\": [\n{}],\n\"images\": [\n{}],\n\"annotations\": [\n{}]}}\n",
                    fmt::join(categories, ",\n"), fmt::join(listed, ",\n"),
                    fmt::join(annotations, ",\n")));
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
