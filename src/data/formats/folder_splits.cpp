#include "data/formats/folder_splits.h"

#include <set>

#include "base/fail.h"
#include "base/files.h"
#include "base/spelling.h"
#include "base/text.h"
#include "data/formats/split_names.h"
#include "image/image.h"

namespace dusknet {
namespace {

/// Links to folders are followed, and may form a loop, so searches stop at this depth.
constexpr Index deepest_folder = 8;

/// What macOS adds to a zip file. It mirrors the other folders, with hidden files for images.
constexpr std::string_view zip_litter = "__MACOSX";

bool has_images(const std::string& folder, Index depth = 0) {
    return std::ranges::any_of(list_names(folder), [&](const std::string& name) {
        const std::string path = join_path(folder, name);
        return is_folder(path) ? depth < deepest_folder && has_images(path, depth + 1)
                               : is_file(path) && seems_to_be_image(path);
    });
}

/// What lies directly in a folder.
struct FolderListing {
    std::string path;
    Index images = 0;
    std::vector<std::string> folders;  // the names of those with images in or below them
    std::vector<std::string> empty_folders;

    explicit FolderListing(std::string folder) : path(std::move(folder)) {
        for (const std::string& name : list_names(path)) {
            const std::string entry = path_of(name);
            if (!is_folder(entry)) {
                images += is_file(entry) && seems_to_be_image(entry) ? 1 : 0;
            } else if (name != zip_litter) {
                (has_images(entry) ? folders : empty_folders).push_back(name);
            }
        }
    }

    std::string path_of(const std::string& name) const {
        return join_path(path, name);
    }

    /// Whether it could itself be a split or a whole data set.
    bool holds_class_folders() const {
        return folders.size() >= 2 && images == 0;
    }
};

class SplitFinder {
public:
    explicit SplitFinder(const DataRequest& request) : request_(request) {
        for (const std::string& name : request.options.names.names) {
            known_classes_.insert(lower_case(name));
        }
    }

    FolderSplits find() {
        FolderListing top(request_.path);
        for (Index depth = 0; depth < deepest_folder && named_splits(top).empty(); ++depth) {
            if (!enter_only_folder(top)) {
                break;
            }
        }
        const std::vector<NamedSplit> splits = named_splits(top);
        FolderSplits found{top.path};
        found.train = find_training(top, splits);
        found.valid = find_validation(top, splits, found.train);
        if (found.train || found.valid) {
            report_unused(top);
        } else {
            found.train = take_as_classes(top, splits);
        }
        return found;
    }

private:
    /// A network that is to be fitted tells nothing.
    Index expected_classes() const {
        return request_.spec.targets.fits_data ? 0 : request_.spec.targets.classes;
    }

    bool is_known_class(const std::string& name) const {
        return known_classes_.contains(lower_case(name));
    }

    void leave_out(const std::string& path, std::string_view reason) const {
        request_.options.warn(fmt::format("left out {}, {}", path, reason));
    }

    void report_loose_images(const FolderListing& folder) const {
        if (folder.images > 0) {
            request_.options.warn(
                fmt::format("ignoring {} directly in {}; images belong in a class's folder",
                            count_of(folder.images, "image"), folder.path));
        }
    }

    /// Steps into a folder's only subfolder, if that has folders of its own and is not a class.
    bool enter_only_folder(FolderListing& folder) const {
        if (folder.folders.size() != 1 || is_known_class(folder.folders[0])) {
            return false;
        }
        FolderListing inner(folder.path_of(folder.folders[0]));
        if (inner.folders.empty()) {
            return false;
        }
        report_loose_images(folder);
        folder = std::move(inner);
        return true;
    }

    FolderListing open_split(const FolderListing& top, const NamedSplit& split) const {
        FolderListing folder(top.path_of(split.name));
        Index depth = 0;
        while (depth < deepest_folder && enter_only_folder(folder)) {
            ++depth;
        }
        return folder;
    }

    /// In order of preference. A name such as "bullet_train" counts only beside another split.
    std::vector<NamedSplit> named_splits(const FolderListing& top) const {
        std::vector<NamedSplit> splits;
        for (const std::string& name : top.folders) {
            // A set with a class "train" may also have a split "train", which holds that class.
            const bool is_class =
                is_known_class(name) && !is_folder(join_path(top.path_of(name), name));
            if (const std::optional<NamedSplit> split = as_split(name); split && !is_class) {
                splits.push_back(*split);
            }
        }
        if (splits.size() == 1 && !splits[0].is_plain) {
            return {};
        }
        std::ranges::stable_sort(splits, {}, [](const NamedSplit& split) {
            const std::string name = lower_case(split.name);
            return std::tuple(split.role, !split.is_plain, name != "valid", name.size());
        });
        return splits;
    }

    SplitFolder take(const FolderListing& folder) const {
        report_loose_images(folder);
        for (const std::string& name : folder.empty_folders) {
            leave_out(folder.path_of(name), "which has no images");
        }
        return {folder.path, folder.folders};
    }

    [[noreturn]] void fail_as_ambiguous(const FolderListing& top,
                                        const std::vector<std::string>& sets) const {
        std::string choices;
        for (const std::string& path : sets) {
            choices += "\n  " + spell_option("data", shell_word(path));
        }
        fail(
            "{0} can be read in more than one way. Choose a folder that holds the classes' "
            "folders:{1}\nOr, if the folders directly in {0} are the classes, list them in a file, "
            "one to a line:\n  {2} {3}",
            top.path, choices, spell_option("data", shell_word(top.path)), spell_key("names=FILE"));
    }

    std::optional<SplitFolder> find_training(const FolderListing& top,
                                             const std::vector<NamedSplit>& splits) {
        std::vector<std::pair<NamedSplit, FolderListing>> candidates;
        std::vector<std::string> paths;
        for (const NamedSplit& split : splits) {
            if (split.role != SplitRole::training) {
                continue;
            }
            if (FolderListing folder = open_split(top, split); !folder.folders.empty()) {
                paths.push_back(folder.path);
                candidates.emplace_back(split, std::move(folder));
            }
        }
        if (candidates.empty()) {
            return std::nullopt;
        }
        const auto& [split, folder] = candidates.front();
        const std::string name = lower_case(split.name);
        if (candidates.size() > 1 && name != "train" && name != "training") {
            fail_as_ambiguous(top, paths);
        }
        used_.insert(split.name);
        for (const std::string& one : folder.folders) {
            known_classes_.insert(lower_case(one));
        }
        return take(folder);
    }

    /// One folder of a name that is no class, as in test/images, holds images without labels.
    bool is_labelled(const FolderListing& folder) const {
        return folder.folders.size() >= 2 ||
               (folder.folders.size() == 1 && is_known_class(folder.folders[0]));
    }

    std::optional<SplitFolder> find_validation(const FolderListing& top,
                                               const std::vector<NamedSplit>& splits,
                                               const std::optional<SplitFolder>& train) {
        for (const NamedSplit& split : splits) {
            const bool validates =
                split.role == SplitRole::validation || split.role == SplitRole::testing;
            // With no training split, the other folders are the classes to train on, and taking
            // this one would leave them all out.
            const bool is_stray =
                !train && request_.for_training && splits.size() < top.folders.size();
            if (!validates || is_stray) {
                continue;
            }
            if (const FolderListing folder = open_split(top, split); is_labelled(folder)) {
                used_.insert(split.name);
                return take(folder);
            }
        }
        return std::nullopt;
    }

    void report_unused(const FolderListing& top) const {
        report_loose_images(top);
        for (const std::string& name : top.folders) {
            if (used_.contains(name)) {
                continue;
            }
            const std::string path = top.path_of(name);
            leave_out(path, is_labelled(FolderListing(path))
                                ? "since other folders are the splits"
                                : "whose images are not in class folders");
        }
    }

    /// A class's folder may have subfolders. But if they look like classes too, the data could be
    /// either, and a guess could train on the wrong thing.
    void refuse_folders_of_classes(const FolderListing& top) const {
        const Index outputs = expected_classes();
        bool is_ambiguous = std::ssize(top.folders) != outputs;
        std::vector<std::string> sets;
        std::set<std::vector<std::string>> layouts;
        for (const std::string& name : top.folders) {
            const FolderListing inner(top.path_of(name));
            if (inner.holds_class_folders() && !is_known_class(name)) {
                sets.push_back(inner.path);
                is_ambiguous |= std::ssize(inner.folders) == outputs;
                is_ambiguous |= !layouts.insert(inner.folders).second;
            }
        }
        if (is_ambiguous && !sets.empty()) {
            fail_as_ambiguous(top, sets);
        }
    }

    /// For a folder without splits that have labels.
    std::optional<SplitFolder> take_as_classes(FolderListing top,
                                               const std::vector<NamedSplit>& splits) const {
        if (top.folders.empty()) {
            report_loose_images(top);
            return std::nullopt;
        }
        const bool has_training =
            std::ranges::count(splits, SplitRole::training, &NamedSplit::role) > 0;
        if (splits.size() == top.folders.size() && has_training) {
            fail(
                "{} is a split, but its images are not in class folders; give each class a folder "
                "in it",
                top.path_of(splits[0].name));
        }
        // Classes may have such names too. The network's outputs tell whether they were counted.
        const Index outputs = expected_classes();
        const bool are_counted = std::ssize(top.folders) == outputs;
        for (const NamedSplit& split : splits) {
            if (!split.is_plain || split.role == SplitRole::training) {  // as among vehicles
                continue;
            }
            const std::string path = top.path_of(split.name);
            if (are_counted) {
                request_.options.warn(fmt::format(
                    "{} is named as a split, but is taken as a class to make up the {} outputs",
                    path, outputs));
            } else {
                leave_out(path, "which is named as a split; if it is a class, give it an output");
                std::erase(top.folders, split.name);
            }
        }
        refuse_folders_of_classes(top);
        return take(top);
    }

    const DataRequest& request_;
    std::set<std::string> known_classes_;  // in lower case
    std::set<std::string> used_;           // of the top folders
};

}  // namespace

FolderSplits find_splits(const DataRequest& request) {
    return SplitFinder(request).find();
}

}  // namespace dusknet
