#include "tasks/segment/training/formats/mask_classes.h"

#include <fmt/format.h>

#include <set>

#include "base/fail.h"
#include "base/spelling.h"
#include "base/text.h"

namespace dusknet {
namespace {

constexpr Index white = packed_grey(255);
constexpr Index voc_void = 0xe0e0c0;  // the colour of 255 in VOC's palette

const std::vector<std::string> binary_names{"background", "foreground"};

/// Whether the places in the palettes are the classes. They are not if the files disagree on them,
/// as when an optimizer has given each its own palette, or if the colours are the numbers.
bool are_places_classes(const std::vector<MaskFile>& files) {
    std::map<Index, Index> colours;
    for (const MaskFile& file : files) {
        for (const auto& [value, use] : file.uses) {
            const Index colour = file.palette.empty() ? 0 : file.palette[value];
            if ((file.palette.empty() && value != 0) ||
                colours.try_emplace(value, colour).first->second != colour) {
                return false;
            }
        }
    }
    std::set<Index> greys;
    for (const auto& [place, colour] : colours) {
        greys.insert(is_grey(colour) ? colour : -1);
    }
    return greys.contains(-1) || greys.size() < colours.size();
}

/// Afterwards every value is a colour, and a class's number is a level of grey.
void drop_palettes(std::vector<MaskFile>& files, const MaskLegend& legend) {
    const bool takes_places =
        std::ranges::all_of(legend.colours, is_grey) && are_places_classes(files);
    const std::vector<Index> greys = transformed(indices_below(256), packed_grey);
    for (MaskFile& file : files) {
        if (!file.palette.empty()) {
            file.take_colours(takes_places ? greys : std::vector(file.palette));
        }
    }
}

Index colour_distance(Index a, Index b) {
    const auto apart = [&](int shift) {
        return std::abs((a >> shift & 255) - (b >> shift & 255));
    };
    return std::max({apart(0), apart(8), apart(16)});
}

/// The set's own classes, before they are matched with the model's.
class MaskSurvey {
public:
    std::map<Index, Index> classes;  // for each colour in the masks; it may be Mask::ignored
    std::vector<std::string> names;
    bool are_names_made_up = true;

    MaskSurvey(const std::vector<MaskFile>& files, const MaskLegend& legend,
               const DataRequest& request)
        : files_(files), legend_(legend), request_(request) {
        for (const MaskFile& file : files) {
            for (const auto& [colour, use] : file.uses) {
                MaskFile::Use& all = uses_[colour];
                all = {all.pixels + use.pixels, all.is_solid || use.is_solid};
            }
        }
        const bool is_blurred = seems_blurred();
        colours_ = is_blurred ? find_main_colours()
                              : transformed(uses_, [](auto& use) { return use.first; });
        const std::vector<Index> all_colours = colours_;
        // Among levels of grey, `ignore` is a level. Otherwise it is a class's number.
        const bool ignores_level = request.spec.ignored && legend.colours.empty() &&
                                   colours_.size() > 1 && std::ranges::all_of(colours_, is_grey);
        if (ignores_level) {
            std::erase(colours_, packed_grey(*request.spec.ignored));
        }
        const std::vector<Index> numbers = number_colours();
        for (const auto& [colour, use] : uses_) {
            const Index main =
                is_blurred
                    ? std::ranges::min(all_colours, {}, std::bind_front(colour_distance, colour))
                    : colour;
            const auto place = std::ranges::find(colours_, main);
            const Index number =
                place != colours_.end() ? numbers[place - colours_.begin()] : Mask::ignored;
            classes[colour] =
                number == request.spec.ignored && !ignores_level ? Mask::ignored : number;
        }
        if (is_blurred && legend.colours.empty() && colours_.size() > 2) {
            request.options.warn(
                fmt::format("the masks, such as {}, are blurred, so only their {} main colours are "
                            "classes; if thin or rare "
                            "things have others, list all in class_dict.csv",
                            files[0].path, colours_.size()));
        }
    }

    std::string first_file_with(Index colour) const {
        return std::ranges::find_if(files_, [&](auto& file) { return file.uses.contains(colour); })
            ->path;
    }

private:
    /// Black and white, with many levels between them that together cover less than white does.
    bool has_soft_edges() const {
        constexpr size_t many_levels = 6;
        Index between = 0;
        bool has_middle = false;
        for (const auto& [colour, use] : uses_) {
            between += colour != 0 && colour != white ? use.pixels : 0;
            has_middle = has_middle || (colour > packed_grey(64) && colour < packed_grey(192));
        }
        return uses_.size() >= many_levels && has_middle && uses_.contains(0) &&
               uses_.contains(white) && between < uses_.at(white).pixels &&
               std::ranges::all_of(uses_, [](auto& use) { return is_grey(use.first); });
    }

    /// Whether some masks have 1 for their foreground, and the others 255.
    bool mixes_one_and_white() const {
        const auto has_both = [](const MaskFile& file) {
            return file.uses.contains(packed_grey(1)) && file.uses.contains(white);
        };
        return colours_ == std::vector{Index{0}, packed_grey(1), white} &&
               std::ranges::none_of(files_, has_both);
    }

    /// By JPEG, or by resizing with a filter.
    bool seems_blurred() const {
        constexpr Index few_colours = 16;
        const Index solid =
            std::ranges::count_if(uses_, [](auto& use) { return use.second.is_solid; });
        return std::ranges::any_of(files_, &MaskFile::is_lossy) || has_soft_edges() ||
               (std::ssize(uses_) > few_colours && 3 * solid < std::ssize(uses_));
    }

    /// The solid ones that are not close to a commoner one. Thin lines have no solid colour, so
    /// black and white count wherever they are.
    std::vector<Index> find_main_colours() const {
        constexpr Index noise = 24;
        if (!legend_.colours.empty()) {
            return legend_.colours;
        }
        if (has_soft_edges()) {
            return {0, white};
        }
        std::vector<Index> commonest = transformed(uses_, [](auto& use) { return use.first; });
        std::ranges::stable_sort(commonest, std::greater(),
                                 [&](Index colour) { return uses_.at(colour).pixels; });
        const bool has_greys = std::ranges::all_of(commonest, is_grey);
        std::vector<Index> main;
        for (const Index colour : commonest) {
            const bool is_black = colour_distance(colour, 0) <= noise;
            const bool is_white = colour_distance(colour, white) <= noise;
            const auto is_close = [&](Index other) {
                return colour_distance(colour, other) <= noise;
            };
            if ((uses_.at(colour).is_solid || is_black || (is_white && has_greys)) &&
                std::ranges::none_of(main, is_close)) {
                main.push_back(is_black || is_white ? (is_black ? 0 : white) : colour);
            }
        }
        if (main.size() < 2) {
            fail(
                "the masks, such as {}, have been blurred by JPEG or by resizing, so their classes "
                "cannot be told apart; save them as PNGs, and resize only by the nearest pixel",
                files_[0].path);
        }
        std::ranges::sort(main);
        return main;
    }

    /// How many classes the caller or the legend says that there are, or 0.
    Index stated_classes() const {
        const TargetSpec& targets = request_.spec.targets;
        return std::max<Index>({targets.fits_data ? 0 : targets.classes, std::ssize(legend_.names),
                                std::ssize(request_.options.names.names)});
    }

    /// As opposed to levels that are spread out so that people can see them.
    bool are_greys_numbers() const {
        const Index bound = std::max<Index>(4 * std::ssize(colours_) + 8, stated_classes());
        return std::ranges::all_of(colours_, [&](Index colour) {
            return is_grey(colour) && (colour == white || (colour & 255) < bound ||
                                       (colour & 255) == request_.spec.ignored);
        });
    }

    /// Such masks count from 1 to as many objects as they have, which differs among them.
    bool seem_to_number_objects() const {
        constexpr Index telling_counts = 4;
        std::set<Index> counts;
        for (const MaskFile& file : files_) {
            const Index count = std::ssize(file.uses) - (file.uses.contains(white) ? 1 : 0);
            if (count > 0 &&
                std::next(file.uses.begin(), count - 1)->first != packed_grey(count - 1)) {
                return false;
            }
            counts.insert(count);
        }
        const Index stated = stated_classes();
        if (!legend_.names.empty() &&
            lower_case(legend_.names[0]).find("background") == std::string::npos) {
            return false;
        }
        return stated == 0 ? std::ssize(counts) >= telling_counts
                           : stated == 2 && *counts.rbegin() > 2 && !request_.spec.ignored;
    }

    /// A class for each of colours_.
    std::vector<Index> number_colours() {
        names = legend_.names;
        are_names_made_up = names.empty();
        const auto is_listed = [&](Index colour) {
            return contains(legend_.colours, colour);
        };
        const bool are_numbers = are_greys_numbers();
        if (!legend_.colours.empty() &&
            (!are_numbers || std::ranges::all_of(colours_, is_listed))) {
            return transformed(colours_, [&](Index colour) { return place_in_legend(colour); });
        }
        if (!are_numbers) {
            return number_unlisted_colours();
        }
        is_binary_ = stated_classes() <= 2 && request_.spec.ignored != Mask::ignored &&
                     colours_.back() == white &&
                     (colours_.size() == 1 || (colours_.size() == 2 && colours_[0] == 0) ||
                      mixes_one_and_white());
        const bool has_objects = !is_binary_ && seem_to_number_objects();
        if (has_objects) {
            request_.options.warn(fmt::format(
                "the masks, such as {}, seem to number objects, so all of those are taken as one "
                "class; if the numbers are classes, name them in classes.txt",
                files_[0].path));
        }
        std::vector<Index> numbers = transformed(colours_, [&](Index colour) {
            const Index level = colour & 255;
            return is_binary_ || (has_objects && colour != white) ? std::min<Index>(level, 1)
                                                                  : level;
        });
        if (names.empty() && std::ranges::all_of(numbers, [](Index one) {
                return one < 2 || one == Mask::ignored;
            })) {
            names = binary_names;
        }
        return numbers;
    }

    /// Sets that were painted by hand have a few stray pixels.
    Index place_in_legend(Index colour) const {
        const Index place = std::ranges::find(legend_.colours, colour) - legend_.colours.begin();
        if (place < std::ssize(legend_.colours)) {
            return place;
        }
        if (uses_.at(colour).is_solid && colour != voc_void) {
            fail("{} has the colour #{:06x}, which {} does not list", first_file_with(colour),
                 colour, legend_.path);
        }
        return Mask::ignored;
    }

    /// Each is a class, which goes by its colour unless the legend has names.
    std::vector<Index> number_unlisted_colours() {
        std::vector<Index> numbers;
        std::vector<std::string> own;
        for (const Index colour : colours_) {
            numbers.push_back(colour == voc_void ? Mask::ignored : std::ssize(own));
            if (colour != voc_void) {
                own.push_back(colour == 0 ? binary_names[0] : fmt::format("#{:06x}", colour));
            }
        }
        if (std::ssize(own) > Mask::ignored) {
            fail(
                "the masks have {} colours, as photos would, but there may be only 255 classes; "
                "see {}",
                own.size(), first_file_with(colours_.back()));
        }
        if (own.size() > 2 && !names.empty()) {
            fail(
                "{} names the classes, but does not say which colour each has in the masks; add "
                "that to each line, as in road,128,64,128",
                legend_.path);
        }
        names = names.empty() ? own : names;
        return numbers;
    }

    const std::vector<MaskFile>& files_;
    const MaskLegend& legend_;
    const DataRequest& request_;
    std::map<Index, MaskFile::Use> uses_;  // by colour
    std::vector<Index> colours_;           // that stand for something
    bool is_binary_ = false;
};

/// The model's class for each of the set's, or -1. Names decide, unless none of the set's is the
/// model's, or the set's only say that it has two classes.
std::vector<Index> match_mask_classes(const MaskSurvey& survey, const ClassNames& given) {
    std::vector<Index> places = find_classes(survey.names, given.names);
    const Index skipped =
        survey.are_names_made_up && !places.empty() && survey.names[0] == binary_names[0] ? 1 : 0;
    if (std::all_of(places.begin() + skipped, places.end(),
                    [](Index place) { return place < 0; })) {
        if (survey.are_names_made_up && survey.names.size() > 2 && !given.names.empty()) {
            fail(
                "the masks' colours, such as {}, do not say which of the model's classes they are; "
                "list them in "
                "class_dict.csv, as in road,128,64,128",
                survey.names[1]);
        }
        return indices_below(Mask::ignored);
    }
    places.resize(Mask::ignored, -1);
    return places;
}

}  // namespace

MaskClasses number_mask_classes(std::vector<MaskFile>& files, const MaskLegend& legend,
                                const DataRequest& request) {
    for (const MaskFile& file : files) {
        if (const Index most = file.uses.rbegin()->first; most >= MaskFile::large_number) {
            fail("{} holds {}, but a mask's classes are whole numbers from 0 to 254", file.path,
                 most - MaskFile::large_number);
        }
    }
    drop_palettes(files, legend);
    MaskSurvey survey(files, legend, request);
    const TargetSpec& targets = request.spec.targets;
    const ClassNames& given = request.options.names;
    ClassNames names = given.names.empty() ? ClassNames{legend.path, survey.names} : given;
    if (names.names.size() > 2 && request.spec.ignored == std::ssize(names.names) - 1 &&
        targets.fits_data) {
        names.names.pop_back();
    }
    const Index named = std::ssize(names.names);
    const Index stated = targets.fits_data ? named : targets.classes;
    const std::vector<Index> places = match_mask_classes(survey, given);
    Index count = stated;
    for (auto& [colour, number] : survey.classes) {
        if (number == Mask::ignored) {
            continue;
        }
        const Index own = std::exchange(number, places[std::min(number, Mask::ignored - 1)]);
        if (number < 0 || (stated > 0 && number >= stated)) {
            fail(
                "{} has the class {}, which is not among the {} of {}; to leave its pixels out, "
                "add {}. Names count from 0, so the background needs one too",
                survey.first_file_with(colour),
                own < std::ssize(survey.names) ? survey.names[own] : std::to_string(own), stated,
                targets.fits_data && !names.path.empty() ? names.path : request.spec.cfg_path,
                spell_key(fmt::format("ignore={}", own)));
        }
        count = std::max(count, number + 1);
    }
    for (MaskFile& file : files) {
        file.values = file.values.changed([&](Index colour) { return survey.classes.at(colour); });
    }
    return {named >= count ? names : ClassNames{}, count};
}

}  // namespace dusknet
