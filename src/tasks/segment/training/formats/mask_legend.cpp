// The file beside a set's masks that names their classes. Each tool has its own form of it.

#include <charconv>
#include <cmath>

#include "base/fail.h"
#include "base/text.h"
#include "data/formats/set_files.h"
#include "tasks/segment/training/formats/mask_file.h"

namespace dusknet {
namespace {

std::optional<Index> as_level(std::string_view word) {
    const double level = parse_finite(word).value_or(-1);
    return level >= 0 && level <= 255 && level == std::floor(level)
               ? std::optional(static_cast<Index>(level))
               : std::nullopt;
}

std::optional<Index> as_hex_colour(std::string_view word) {
    Index colour = 0;
    const char* end = word.data() + word.size();
    return word.size() == 7 && word[0] == '#' &&
                   std::from_chars(word.data() + 1, end, colour, 16).ptr == end && colour >= 0
               ? std::optional(colour)
               : std::nullopt;
}

/// A name, and its colour or its level of grey if the line has one.
struct LegendLine {
    std::string name;
    std::optional<Index> colour;
    bool has_marks;  // that part it into fields

    explicit LegendLine(std::string line)
        : has_marks(line.find_first_of(",;:\t") != std::string::npos) {
        std::erase(line, '"');
        std::ranges::replace_if(
            line, [](char one) { return contains(std::string_view(";:\t()[]"), one); }, ',');
        for (const std::string_view field : split(line, ',')) {
            take_field(field);
        }
        if (levels_.size() >= 3) {  // a fourth is an id before the name, or else an opacity
            const size_t first = levels_.size() > 3 && levels_before_name_ == 1 ? 1 : 0;
            colour = levels_[first] << 16 | levels_[first + 1] << 8 | levels_[first + 2];
        } else if (!colour && levels_.size() == 1) {
            colour = packed_grey(levels_[0]);
        }
        colour = name.empty() ? std::nullopt : colour;
    }

private:
    /// Without marks, levels are the first words, or else the last three.
    void take_field(std::string_view field) {
        std::vector<std::string_view> words = split(field, ' ');
        std::erase(words, "");
        auto first =
            std::ranges::find_if_not(words, [](auto word) { return as_level(word).has_value(); });
        auto last = words.end();
        if (has_marks && first != last) {
            first = words.begin();
        } else if (last - first > 3 && std::all_of(last - 3, last, [](auto word) {
                       return as_level(word).has_value();
                   })) {
            last -= 3;
        }
        for (auto word = words.begin(); word != words.end(); ++word) {
            if (word < first || word >= last) {
                levels_.push_back(as_level(*word).value_or(0));
            }
        }
        const std::string text = join(std::vector<std::string>(first, last), " ");
        if (as_hex_colour(text)) {
            colour = as_hex_colour(text);
        } else if (name.empty()) {
            name = text;
            levels_before_name_ = levels_.size();
        }
    }

    std::vector<Index> levels_;
    size_t levels_before_name_ = 0;
};

}  // namespace

/// The lines before the first that has a colour are its title or header.
MaskLegend read_mask_legend(const std::string& path) {
    std::vector<std::string> written = read_names(path);
    std::erase_if(written, [](const std::string& line) {
        return line == "__ignore__" || line.starts_with("# ");
    });
    std::vector<LegendLine> lines =
        transformed(written, [](const std::string& line) { return LegendLine(line); });
    const auto has_colour = [](const LegendLine& line) {
        return line.colour.has_value();
    };
    const auto first = std::ranges::find_if(lines, has_colour);
    const auto odd = std::find_if(first, lines.end(), [](const LegendLine& line) {
        return !line.colour && !line.name.empty();
    });
    MaskLegend legend{path};
    if (std::ranges::count_if(lines, has_colour) > 1 &&
        (first->has_marks || (odd == lines.end() && first - lines.begin() < 2))) {
        if (odd != lines.end()) {
            fail("{}: \"{}\" needs a colour, as the lines before it have", path,
                 excerpt(written[odd - lines.begin()]));
        }
        for (const LegendLine& line : lines) {
            if (line.colour) {
                legend.names.push_back(as_class_name(line.name, path));
                legend.colours.push_back(*line.colour);
            }
        }
        return legend;
    }
    if (!written.empty() && contains(Keys{"name", "names", "class", "classes", "label", "labels"},
                                     lower_case(written[0]))) {
        written.erase(written.begin());
    }
    legend.names =
        transformed(written, [&](const std::string& name) { return as_class_name(name, path); });
    return legend;
}

MaskLegend find_mask_legend(const std::vector<std::string>& folders) {
    for (const std::string& folder : folders) {
        for (const char* name :
             {"class_dict.csv", "labelmap.txt", "label_colors.txt", "_classes.csv", "classes.txt",
              "classes.names", "class_names.txt"}) {
            if (const std::string path = join_path(folder, name); is_file(path)) {
                return read_mask_legend(path);
            }
        }
    }
    return {};
}

}  // namespace dusknet
