#include <cmath>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "tasks/detect/training/formats/class_match.h"
#include "tasks/detect/training/formats/shapes.h"
#include "tasks/detect/training/formats/text_labels.h"

namespace dusknet {
namespace {

/// One line of a file of labels.
class LabelRow {
public:
    std::vector<double> numbers;  // those after the class, with NaN for a word that is none

    LabelRow(std::string_view text, const std::string& path, Index line)
        : text_(text), path_(path), line_(line) {
        while (!text.empty()) {
            words_.push_back(take_word(text));
        }
        for (size_t column = 1; column < words_.size(); ++column) {
            numbers.push_back(parse_finite(words_[column]).value_or(NAN));
        }
    }

    bool could_be_polygon() const {
        return numbers.size() >= 6 && numbers.size() % 2 == 0;
    }

    /// Four corners whose diagonals halve each other, and then a confidence.
    bool is_scored_turned_box() const {
        const auto is_even = [&](size_t axis) {
            return std::abs(numbers[axis] + numbers[axis + 4] - numbers[axis + 2] -
                            numbers[axis + 6]) < 0.003;
        };
        return numbers.size() == 9 && numbers[8] >= 0 && numbers[8] <= 1 && is_even(0) &&
               is_even(1);
    }

    Annotation parse(bool has_keypoints, Index in_point) const {
        const bool is_box = has_keypoints || numbers.size() == 4 || numbers.size() == 5;
        if (!is_box && !could_be_polygon() && !is_scored_turned_box()) {
            fail(
                "{}:{}: expected five numbers with spaces between them, \"class x y width "
                "height\", which keypoints may follow, or a class and a polygon's corners, but "
                "found \"{}\"",
                path_, line_, excerpt(text_));
        }
        const Index number = class_number();
        Annotation object = is_box ? box() : polygon_bounds();
        object.number = number;
        object.line = line_;
        if (has_keypoints) {
            object.keypoints = keypoints(in_point);
        }
        return object;
    }

private:
    static constexpr double furthest = 10;  // beyond this, the numbers must be pixels

    /// Arrays of floats get saved with classes such as 3.0.
    Index class_number() const {
        const double number = parse_finite(words_[0]).value_or(-1);
        if (number < 0 || number >= most_box_classes || number != std::floor(number)) {
            fail("{}:{}: the class is {}, but it must be a whole number from 0 to {}", path_, line_,
                 excerpt(words_[0]), most_box_classes - 1);
        }
        return static_cast<Index>(number);
    }

    double fraction(std::string_view name, size_t place, double least, double most) const {
        const double value = numbers[place];
        if (std::isnan(value) || value < least || value > most) {
            fail(
                "{}:{}: {} is {}, but it must be a fraction of the image from 0 to 1, such as 0.25",
                path_, line_, name, excerpt(words_[place + 1]));
        }
        return value;
    }

    /// A size is negative if it was worked out from corners in the wrong order.
    Annotation box() const {
        constexpr double allowance = 0.01;  // rounding at the image's edge gives such as 1.0004
        constexpr double most = 1 + allowance;
        const double x = std::clamp(fraction("x", 0, -allowance, most), 0.0, 1.0);
        const double y = std::clamp(fraction("y", 1, -allowance, most), 0.0, 1.0);
        const double width = std::clamp(fraction("width", 2, -most, most), -1.0, 1.0);
        const double height = std::clamp(fraction("height", 3, -most, most), -1.0, 1.0);
        if (numbers.size() == 5 && std::isnan(numbers[4])) {
            fail(
                "{}:{}: the sixth column is {}, but only a number, the confidence, may follow a "
                "box",
                path_, line_, excerpt(words_[5]));
        }
        return box_from_corners({x - width / 2, y - height / 2}, {x + width / 2, y + height / 2});
    }

    /// A point has two numbers or three. If that is not known, a third must be a visibility.
    std::vector<LabelledPoint> keypoints(Index in_point) const {
        constexpr Index first = 4;
        const Index count = std::ssize(numbers);
        bool has_flags = count % 3 == first % 3;
        for (Index i = first + 2; i < count && count % 2 == 0; i += 3) {
            has_flags = has_flags && numbers[i] == std::floor(numbers[i]);
        }
        in_point = in_point > 0 ? in_point : (has_flags ? 3 : 2);
        std::vector<LabelledPoint> points;
        for (Index i = first; i + in_point <= count; i += in_point) {
            const Vertex place{numbers[i], numbers[i + 1]};
            const bool is_absent =
                in_point == 3 ? numbers[i + 2] < 0.5 : place.x <= 0 && place.y <= 0;
            const bool is_in_pixels = std::max(place.x, place.y) > furthest;
            points.push_back({is_in_pixels ? Vertex{NAN, NAN} : place, !is_absent});
        }
        return points;
    }

    Annotation polygon_bounds() const {
        if (numbers.size() == 6 && parse_integer(words_.back()).value_or(0) > 1) {
            fail(
                "{}:{}: a corner's y is {}, which is far outside the image. If the row is a box "
                "with its confidence and track, remove the last column",
                path_, line_, excerpt(words_.back()));
        }
        std::vector<Vertex> corners;
        for (size_t place = 0; place + 1 < numbers.size(); place += 2) {
            corners.push_back({fraction("a corner's x", place, -furthest, furthest),
                               fraction("a corner's y", place + 1, -furthest, furthest)});
        }
        return outlined_by(corners);
    }

    std::string_view text_;
    const std::string& path_;
    Index line_;
    std::vector<std::string_view> words_;
};

/// Returns what the rows that were taken for polygons suggest.
KeypointSurvey read_rows_of(BoxSplit& split, const RowLengths& keypoint_lengths, Index in_point) {
    KeypointSurvey survey;
    for (AnnotatedImage& image : split.images) {
        if (image.labels.empty()) {
            continue;
        }
        image.objects.clear();
        for_each_line(image.labels, "file of labels", [&](std::string_view line, Index number) {
            if (line.empty()) {
                return;
            }
            const LabelRow row(line, image.labels, number);
            const bool is_known = keypoint_lengths.contains(std::ssize(row.numbers));
            const bool has_keypoints = is_known || has_visibilities(row.numbers);
            image.objects.push_back(row.parse(has_keypoints, is_known ? in_point : 0));
            split.has_keypoints = split.has_keypoints || has_keypoints;
            if (!is_known && row.could_be_polygon()) {
                survey.add(row.numbers);
            }
        });
    }
    return survey;
}

}  // namespace

void read_label_rows(BoxSplit& split, RowLengths keypoint_lengths, Index in_point) {
    RowLengths found = read_rows_of(split, keypoint_lengths, in_point).keypoint_lengths();
    if (!found.empty()) {
        keypoint_lengths.merge(found);
        read_rows_of(split, keypoint_lengths, in_point);
    }
}

std::vector<Annotation> read_box_labels(const std::string& path) {
    BoxSplit split{.images = {{.path = "", .labels = path}}};
    read_label_rows(split);
    return std::move(split.images[0].objects);
}

bool holds_boxes(const std::string& path) {
    try {
        return !read_box_labels(path).empty();
    } catch (const Error&) {
        return false;
    }
}

}  // namespace dusknet
