#include "data/formats/set_files.h"

#include <map>
#include <set>
#include <utility>

#include "base/fail.h"
#include "base/lists.h"
#include "base/output_guard.h"
#include "base/spelling.h"
#include "base/text.h"
#include "base/unicode.h"

namespace dusknet {
namespace {

/// `seen` keeps links from leading in a circle.
void add_files_below(const std::string& folder, std::set<std::string>& seen, SetFiles& files) {
    if (!seen.insert(real_path(folder)).second) {
        return;
    }
    for (const std::string& name : list_names(folder)) {
        const std::string path = path_in(folder, name);
        const std::string extension = lower_case(extension_of(name));
        if (is_folder(path)) {
            add_files_below(path, seen, files);
        } else if (extension == ".xml") {
            files.xml.push_back(path);
        } else if (extension == ".json") {
            files.json.push_back(path);
        } else if (extension == ".txt" && is_dota_folder(file_name_of(folder))) {
            files.dota.push_back(path);
        } else if (extension != ".txt" && is_file(path) && seems_to_be_image(path)) {
            files.images.push_back(path);
        }
    }
}

/// Names may be in a file called labels.txt, but so may the boxes of one image or of all.
bool seems_to_be_row_of_boxes(std::string line) {
    std::ranges::replace_if(
        line, [](char one) { return one == ',' || one == '\t'; }, ' ');
    return std::ranges::count_if(split(line, ' '), [](std::string_view word) {
               return parse_finite(word).has_value();
           }) >= 4;
}

}  // namespace

SetFiles::SetFiles(const std::string& folder) {
    std::set<std::string> seen;
    add_files_below(folder, seen, *this);
}

std::string set_around(const std::string& labels) {
    const std::string folder = folder_of(labels).empty() ? "." : folder_of(labels);
    const std::string name = lower_case(file_name_of(real_path(folder)));
    return name.starts_with("annot") ? join_path(folder, "..") : folder;
}

bool is_dota_folder(std::string_view name) {
    return lower_case(name).starts_with("labeltxt");
}

bool is_our_drawing(const std::string& path) {
    constexpr Index end_of_comment = 100;
    return is_file(path) && read_file(path, end_of_comment).find(drawing_mark) != std::string::npos;
}

std::string text_to_recognize(const std::string& path, Index limit) {
    return lower_case(peek_text(path, limit));
}

bool has_xml_element(std::string_view text, std::string_view name) {
    return std::ranges::any_of(std::string_view("> /\t\r\n"), [&](char next) {
        return text.find(fmt::format("<{}{}", name, next)) != std::string_view::npos;
    });
}

bool has_json_key(std::string_view text, std::string_view name) {
    return text.find(fmt::format("\"{}\"", name)) != std::string_view::npos;
}

std::optional<SplitRole> split_named_in(const std::string& path) {
    std::optional<NamedSplit> best;
    for (const std::string_view name : split(path, '/')) {
        const std::optional<NamedSplit> named = as_split(std::string(name));
        if (named && (named->is_plain || !best || !best->is_plain)) {
            best = named;
        }
    }
    return best ? std::optional(best->role) : std::nullopt;
}

bool is_named_as_validation(const std::string& path) {
    const std::string whole = full_path(path);
    std::optional<NamedSplit> named = is_file(path) ? as_split(stem_of(whole)) : std::nullopt;
    if (!named) {
        const std::string folder = is_file(path) ? folder_of(whole) : whole;
        const bool is_within = lower_case(file_name_of(folder)) == "images";
        named = as_split(std::string(file_name_of(is_within ? folder_of(folder) : folder)));
        named = named && named->is_plain ? named : std::nullopt;
    }
    return named && (named->role == SplitRole::validation || named->role == SplitRole::testing);
}

FileSplits split_by_folders(const std::vector<std::string>& files, const std::string& root,
                            const std::function<bool(Index)>& is_labelled, const Warn& warn) {
    using enum SplitRole;
    std::map<std::optional<SplitRole>, std::vector<Index>> by_role;
    std::map<std::string, std::optional<SplitRole>> folders;
    for (Index i = 0; i < std::ssize(files); ++i) {
        const auto [folder, is_new] = folders.try_emplace(folder_of(files[i]));
        if (is_new) {
            folder->second = split_named_in(relative_path(folder->first, root));
        }
        by_role[folder->second].push_back(i);
    }
    if (!by_role.contains(training) ||
        !(by_role.contains(validation) || by_role.contains(testing))) {
        return {indices_below(std::ssize(files)), {}};
    }
    FileSplits splits{std::exchange(by_role[training], {}), {}, true};
    for (const SplitRole role : {validation, testing}) {
        std::vector<Index>& chosen = by_role[role];
        if (splits.valid.empty() && std::any_of(chosen.begin(), chosen.end(), is_labelled)) {
            splits.valid = std::exchange(chosen, {});
        }
    }
    for (const auto& [role, others] : by_role) {
        const bool is_spare_test = role == testing && !splits.valid.empty();
        if (!others.empty() && !is_spare_test) {
            warn(fmt::format("left out {} in {}, for want of {}",
                             count_of(std::ssize(others), "image"), common_folder(files, others),
                             role ? "labels" : "a split"));
        }
    }
    return splits;
}

std::string common_folder(const std::vector<std::string>& files, const std::vector<Index>& chosen) {
    std::string folder = chosen.empty() ? "" : folder_of(files[chosen[0]]);
    for (const Index i : chosen) {
        while (folder != folder_of(folder) && !files[i].starts_with(folder + '/')) {
            folder = folder_of(folder);
        }
    }
    return folder;
}

std::string as_class_name(std::string_view written, std::string_view place) {
    std::string name = normal_name(trim(written));
    if (name.empty() ||
        std::any_of(name.begin(), name.end(), [](unsigned char byte) { return byte < ' '; })) {
        fail("{}: the class is called \"{}\", but it needs a name, without control characters",
             place, excerpt(name));
    }
    return name;
}

bool names_no_object(std::string_view name) {
    return name == "_background_" || name == "__background__" || name == "__ignore__";
}

ClassNames find_names_in(const std::vector<std::string>& folders) {
    for (const std::string& folder : folders) {
        for (const char* name : {"obj.names", "classes.names", "classes.txt", "_darknet.labels"}) {
            if (const std::string path = join_path(folder, name); is_file(path)) {
                return {path, read_names(path)};
            }
        }
    }
    for (const std::string& folder : folders) {
        if (const std::string path = join_path(folder, "labels.txt"); is_file(path)) {
            std::vector<std::string> names = read_names(path);
            std::erase_if(names, names_no_object);
            if (std::ranges::none_of(names, seems_to_be_row_of_boxes)) {
                return {path, std::move(names)};
            }
        }
    }
    return {};
}

void fail_as_several_sets(const std::string& folder, const std::vector<std::string>& sets) {
    std::string choices;
    for (const std::string& path : sets) {
        choices += "\n  " + spell_option("data", shell_word(path));
    }
    fail("{} holds more than one data set. Choose one:{}", folder, choices);
}

}  // namespace dusknet
