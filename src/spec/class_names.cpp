#include "spec/class_names.h"

#include <unordered_map>

#include "base/fail.h"
#include "base/files.h"
#include "base/output_files.h"
#include "base/text.h"
#include "base/unicode.h"

namespace dusknet {
namespace {

/// The caseless name, as COCO spells it if it is one that Darknet's coco.names has from Pascal VOC.
std::string newer_name(std::string_view name) {
    static const std::unordered_map<std::string, std::string> newer{
        {"aeroplane", "airplane"},   {"diningtable", "dining table"},
        {"motorbike", "motorcycle"}, {"pottedplant", "potted plant"},
        {"sofa", "couch"},           {"tvmonitor", "tv"}};
    std::string caseless = caseless_name(name);
    const auto found = newer.find(caseless);
    return found != newer.end() ? found->second : caseless;
}

}  // namespace

std::vector<std::string> read_names(const std::string& path) {
    std::vector<std::string> names = read_lines(path, "names file");
    std::erase(names, "");
    return names;
}

ClassNames parse_class_names(std::vector<std::string> lines, const std::string& path,
                             const DataSpec& spec, const Warn& warn) {
    const Index first_blank = std::find(lines.begin(), lines.end(), "") - lines.begin();
    std::erase(lines, "");
    const Index classes = spec.targets.fits_data ? std::ssize(lines) : spec.targets.classes;
    const std::string wanted = count_of(classes, spec.targets.class_noun);
    if (std::ssize(lines) < classes) {
        fail("{} has {}, but {} has {}; it needs a name for each, one to a line", path,
             count_of(std::ssize(lines), "name"), spec.cfg_path, wanted);
    }
    if (std::ssize(lines) > classes) {
        warn(fmt::format("{} has {} names for {}; only the first are used", path, lines.size(),
                         wanted));
    }
    if (first_blank < std::ssize(lines)) {
        warn(
            fmt::format("{}:{}: this blank line is skipped, but Darknet counts it as a class; if "
                        "it is one, give it a name",
                        path, first_blank + 1));
    }
    return {path, std::move(lines)};
}

ClassNames read_class_names(const std::string& path, const DataSpec& spec, const Warn& warn) {
    return parse_class_names(read_lines(path, "names file"), path, spec, warn);
}

std::vector<Index> find_classes(const std::vector<std::string>& own,
                                const std::vector<std::string>& names) {
    // Each spelling tells fewer names apart than the one before.
    using Spelling = std::string (*)(std::string_view);
    const Spelling as_typed = [](std::string_view name) {
        return std::string(name);
    };
    std::vector<Index> numbers(own.size(), -1);
    for (const Spelling spell : {as_typed, &normal_name, &caseless_name, &newer_name}) {
        std::unordered_map<std::string, Index> places;
        for (Index i = 0; i < std::ssize(names); ++i) {
            places.emplace(spell(names[i]), i);
        }
        for (Index i = 0; i < std::ssize(own); ++i) {
            const auto found = numbers[i] < 0 ? places.find(spell(own[i])) : places.end();
            if (found != places.end()) {
                // A name that comes twice stays put.
                numbers[i] =
                    i < std::ssize(names) && spell(names[i]) == found->first ? i : found->second;
            }
        }
    }
    return numbers;
}

std::vector<Index> choose_classes(const std::string& list, const ClassNames& names, Index classes) {
    const bool is_one_name = find_classes({list}, names.names)[0] >= 0;
    std::vector<Index> chosen;
    for (const std::string_view item :
         is_one_name ? std::vector<std::string_view>{list} : split(list, ',')) {
        const std::string word(trim(item));
        const Index named = find_classes({word}, names.names)[0];
        const Index number = named >= 0 ? named : parse_integer(word).value_or(-1);
        if (number < 0 || number >= classes) {
            fail("the model has no class \"{}\"; its classes are numbered from 0 to {}. {}",
                 excerpt(word), classes - 1,
                 names.names.empty()
                     ? "They have no names."
                     : suggest_choices(word, {names.names.begin(), names.names.end()}));
        }
        for (Index other = 0; other < classes; ++other) {
            if (other == number || (named >= 0 && names.of(other) == names.of(named))) {
                chosen.push_back(other);
            }
        }
    }
    return chosen;
}

void require_same_order(const ClassNames& given, const std::vector<std::string>& own,
                        std::string_view source) {
    const std::vector<Index> numbers = find_classes(own, given.names);
    const bool has_all =
        own.size() == given.names.size() && std::count(numbers.begin(), numbers.end(), -1) == 0;
    if (has_all && !std::is_sorted(numbers.begin(), numbers.end())) {
        fail("{} has the classes of {} in another order; put them in the same one", given.path,
             source);
    }
}

void write_class_names(const ClassNames& names, Index classes, const std::string& path) {
    // Names that someone wrote there are worth more than numbers, or than a tidied copy.
    if (is_file(path)) {
        const std::vector<std::string> present = read_names(path);
        if (present == names.names || (names.names.empty() && std::ssize(present) == classes)) {
            return;
        }
    }
    std::string text;
    for (Index i = 0; i < classes; ++i) {
        text += names.of(i) + '\n';
    }
    write_file(path, text);
}

}  // namespace dusknet
