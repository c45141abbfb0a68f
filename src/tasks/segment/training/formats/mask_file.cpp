#include "tasks/segment/training/formats/mask_file.h"

#include <cmath>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "data/formats/set_files.h"
#include "image/image_formats.h"

namespace dusknet {
namespace {

/// A deep mask holds the numbers themselves, or has the greatest level for white.
Index colour_in_mask(const ImageView& image, Index y, Index x, const std::string& path) {
    Index colour = 0;
    for (Index c = 0; c < image.shape.channels; ++c) {
        const std::uint8_t* place = image.place_of(y, x, c);
        const float level = image.is_deep ? level_at<float>(place) : *place;
        if (!(level >= 0 && level == std::floor(level) && (level <= 255 || level == 65'535))) {
            fail("{} holds {}, but a mask's classes are whole numbers from 0 to 254", path, level);
        }
        colour = colour << 8 | std::min<Index>(static_cast<Index>(level), 255);
    }
    return colour;
}

Mask values_in(const ImageView& image, const std::string& path) {
    const Index bytes = image.shape.channels * image.channel_stride;
    Mask mask(image.shape.width);
    for (Index y = 0; y < image.shape.height; ++y) {
        for (Index x = 0; x < image.shape.width;) {
            const Index colour = colour_in_mask(image, y, x, path);
            const std::uint8_t* first = image.place_of(y, x, 0);
            while (++x < image.shape.width &&
                   std::equal(first, first + bytes, image.place_of(y, x, 0))) {
            }
            mask.extend(x, colour);
        }
    }
    return mask;
}

bool is_solid_around(const Mask& mask, Index y, const Mask::Run& run) {
    constexpr Index reach = 2;
    const Index x = (run.columns.begin + run.columns.end) / 2;
    if (run.columns.size() <= 2 * reach || y < reach || y + reach >= mask.shape().height) {
        return false;
    }
    for (Index row = y - reach; row <= y + reach; ++row) {
        const auto [columns, value] = mask.run_at(row, x);
        if (value != run.value || columns.begin > x - reach || columns.end <= x + reach) {
            return false;
        }
    }
    return true;
}

/// Takes "road,128,64,128", "128 64 128 road", CVAT's "road:128,64,128::" and Roboflow's "1, road".
/// Returns the colour, and leaves the name in `line`.
std::optional<Index> take_legend_colour(std::string& line) {
    const bool has_marks = line.find_first_of(",:") != std::string::npos;
    std::ranges::replace_if(
        line, [](char one) { return one == ',' || one == ':' || one == '\t'; }, ' ');
    std::vector<std::string> words;
    std::vector<Index> levels;
    for (const std::string_view word : split(line, ' ')) {
        const Index level = parse_integer(word).value_or(-1);
        if (level >= 0 && level <= 255) {
            levels.push_back(level);
        } else if (!word.empty()) {
            words.emplace_back(word);
        }
    }
    line = join(words, " ");
    if (levels.size() == 3) {
        return levels[0] << 16 | levels[1] << 8 | levels[2];
    }
    return levels.size() == 1 && has_marks ? std::optional(packed_grey(levels[0])) : std::nullopt;
}

}  // namespace

MaskFile::MaskFile(const std::string& file) : path(file) {
    const std::string bytes = read_file(path, most_image_bytes);
    const std::optional<IndexedPng> indexed = split_off_palette(path, bytes);
    const Image image = load_unscaled({path, indexed ? indexed->places : bytes}, indexed ? 1 : 3);
    is_lossy =
        format_by_content(bytes) != nullptr && format_by_content(bytes)->decode == decode_jpeg;
    values = values_in(image.view, path);
    for (size_t i = 0; indexed && i < indexed->palette.size(); i += 3) {
        const std::uint8_t* levels = as_unsigned(indexed->palette) + i;
        palette.push_back(levels[0] << 16 | levels[1] << 8 | levels[2]);
    }
    values.for_each_run([&](Index y, const Mask::Run& run) {
        Use& use = uses[run.value];
        use.pixels += run.columns.size();
        use.is_solid = use.is_solid || is_solid_around(values, y, run);
    });
}

void MaskFile::take_colours(const std::vector<Index>& colours) {
    values = values.changed([&](Index place) { return colours[place]; });
    for (const auto& [place, use] : std::exchange(uses, {})) {
        Use& merged = uses[colours[place]];
        merged = {merged.pixels + use.pixels, merged.is_solid || use.is_solid};
    }
    palette.clear();
}

/// A header, or a comment, is a line without a colour among lines that have one.
MaskLegend read_mask_legend(const std::string& path) {
    MaskLegend plain{path};
    MaskLegend coloured{path};
    for (const std::string& line : read_names(path)) {
        std::string name = line;
        const std::optional<Index> colour = take_legend_colour(name);
        if (colour && !name.empty() && !line.starts_with('#')) {
            coloured.names.push_back(as_class_name(name, path));
            coloured.colours.push_back(*colour);
        }
        if (line != "__ignore__") {
            plain.names.push_back(line);
        }
    }
    if (coloured.names.size() > 1 && coloured.names.size() + 1 >= plain.names.size()) {
        return coloured;
    }
    for (std::string& name : plain.names) {
        name = as_class_name(name, path);
    }
    return plain;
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
