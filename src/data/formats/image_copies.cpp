#include "data/formats/image_copies.h"

#include <fmt/format.h>

#include <map>
#include <numeric>

#include "base/files.h"
#include "base/lists.h"
#include "base/text.h"
#include "data/formats/set_files.h"
#include "image/parallel_files.h"
#include "image/resize.h"

namespace dusknet {
namespace {

/// Places in a list of images.
using ImageGroup = std::vector<Index>;

/// Divides groups further by key_of(place), and drops the images that are left alone or for which
/// it throws.
template <class KeyOf>
std::vector<ImageGroup> divide_groups(const std::vector<ImageGroup>& groups, const KeyOf& key_of) {
    std::vector<std::tuple<size_t, std::invoke_result_t<KeyOf, Index>, Index>> members;
    for (size_t i = 0; i < groups.size(); ++i) {
        for (const Index place : groups[i]) {
            members.push_back({i, {}, place});
        }
    }
    const std::vector<std::string> errors = try_in_parallel(std::ssize(members), [&](Index i) {
        std::get<1>(members[i]) = key_of(std::get<2>(members[i]));
    });
    std::map<std::pair<size_t, std::invoke_result_t<KeyOf, Index>>, ImageGroup> by_key;
    for (size_t i = 0; i < members.size(); ++i) {
        if (auto& [group, key, place] = members[i]; errors[i].empty()) {
            by_key[{group, std::move(key)}].push_back(place);
        }
    }
    std::vector<ImageGroup> divided;
    for (auto& [key, group] : by_key) {
        if (group.size() > 1) {
            divided.push_back(std::move(group));
        }
    }
    return divided;
}

/// Only files of equal size are opened, and only those that also begin alike are read through.
std::vector<ImageGroup> group_by_bytes(const std::vector<std::string>& paths,
                                       const ImageGroup& all) {
    std::vector<ImageGroup> groups = divide_groups({all}, [&](Index i) {
        const Index size = info_of(paths[i]).size;
        return size == 0 ? -i : size;  // a file that is missing or empty is like no other
    });
    for (const Index length : {Index{4096}, no_size_limit}) {
        groups = divide_groups(
            groups, [&](Index i) { return std::hash<std::string>{}(read_file(paths[i], length)); });
    }
    return groups;
}

/// Roboflow calls each augmented copy of a.jpg "a_jpg.rf.HASH.jpg".
std::vector<ImageGroup> group_by_roboflow_source(const std::vector<std::string>& paths,
                                                 const ImageGroup& all) {
    std::vector<ImageGroup> groups = divide_groups({all}, [&](Index i) {
        const std::string_view name = file_name_of(paths[i]);
        const size_t mark = name.rfind(".rf.");
        return std::string_view(paths[i]).substr(
            0, mark == std::string_view::npos ? mark : paths[i].size() - name.size() + mark + 1);
    });
    // It makes no more than this, so a larger group is of photos that were uploaded under one name.
    std::erase_if(groups, [](const ImageGroup& group) { return group.size() > 50; });
    return groups;
}

/// A path without its ending, and without what marks a copy in "a (2)", "a - Copy" or "a copy 2".
std::string without_marks_of_copying(const std::string& path) {
    const std::string name = lower_case(stem_of(path));
    std::string_view rest = name;
    if (const size_t copy = rest.find("copy", 1); copy != std::string_view::npos) {
        rest = rest.substr(0, copy);
    }
    if (const size_t open = rest.rfind('(');
        rest.ends_with(')') && open != std::string_view::npos) {
        rest = rest.substr(0, open);
    }
    return fmt::format("{}/{}", folder_of(path), rest.substr(0, rest.find_last_not_of(" -_(") + 1));
}

/// Small and grey, so that saving again or resizing hardly changes it.
std::vector<float> thumbnail_of(const std::string& path) {
    const Shape shape{1, 16, 16};
    std::vector<float> pixels(shape.size());
    load_fitted(path, shape, Resize::stretch, pixels.data(), ResizeFilter::antialiased);
    return pixels;
}

/// Whether they differ by little, compared with the contrast of the first.
bool thumbnails_match(const std::vector<float>& a, const std::vector<float>& b) {
    const double mean = std::accumulate(a.begin(), a.end(), 0.0) / static_cast<double>(a.size());
    double contrast = 0;
    double difference = 0;
    for (size_t i = 0; i < a.size(); ++i) {
        contrast += (a[i] - mean) * (a[i] - mean);
        difference += (a[i] - b[i]) * (a[i] - b[i]);
    }
    return difference <= 0.02 * contrast;
}

/// Pairs that were saved again in another format, quality or size. To look at every image would
/// double the time of loading, so only those are decoded whose names suggest it.
std::vector<ImageGroup> pair_by_looks(const std::vector<std::string>& paths,
                                      const ImageGroup& all) {
    std::vector<ImageGroup> groups =
        divide_groups({all}, [&](Index i) { return without_marks_of_copying(paths[i]); });
    // Windows renames a whole series of photos to "a (1)", "a (2)" and so on.
    std::erase_if(groups, [](const ImageGroup& group) { return group.size() > 8; });
    std::vector<std::vector<ImageGroup>> pairs_in(groups.size());
    try_in_parallel(std::ssize(groups), [&](Index g) {
        std::vector<std::vector<float>> thumbnails;
        for (const Index place : groups[g]) {
            thumbnails.push_back(thumbnail_of(paths[place]));
            for (size_t i = 0; i + 1 < thumbnails.size(); ++i) {
                if (thumbnails_match(thumbnails[i], thumbnails.back())) {
                    pairs_in[g].push_back({groups[g][i], place});
                }
            }
        }
    });
    std::vector<ImageGroup> pairs;
    for (std::vector<ImageGroup>& some : pairs_in) {
        std::ranges::move(some, std::back_inserter(pairs));
    }
    return pairs;
}

/// Joins groups that share an image.
class CopyForest {
public:
    explicit CopyForest(const std::vector<std::string>& paths)
        : paths_(paths), parents_(indices_below(std::ssize(paths))) {}

    Index original_of(Index place) {
        while (parents_[place] != place) {
            place = parents_[place] = parents_[parents_[place]];
        }
        return place;
    }

    /// One of each set of copies that is known so far.
    ImageGroup originals() const {
        ImageGroup places;
        for (Index i = 0; i < std::ssize(parents_); ++i) {
            if (parents_[i] == i) {
                places.push_back(i);
            }
        }
        return places;
    }

    void join(const std::vector<ImageGroup>& groups) {
        for (const ImageGroup& group : groups) {
            for (const Index place : group) {
                const Index a = original_of(group[0]);
                const Index b = original_of(place);
                parents_[a] = parents_[b] = rank_of(a) < rank_of(b) ? a : b;
            }
        }
    }

private:
    /// The least is the original.
    std::tuple<size_t, std::string_view, Index> rank_of(Index place) const {
        const std::string_view name = file_name_of(paths_[place]);
        return {name.size(), name, place};
    }

    const std::vector<std::string>& paths_;
    std::vector<Index> parents_;
};

}  // namespace

ImageCopies::ImageCopies(const ImageList& train, const ImageList& valid) {
    std::vector<std::string> paths;
    for (const ImageList* list : {&train, &valid}) {
        std::ranges::transform(list->images, std::back_inserter(paths), &LabelledImage::path);
    }
    std::ranges::sort(paths);
    paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
    CopyForest forest(paths);
    const ImageGroup all = forest.originals();
    forest.join(group_by_bytes(paths, all));
    forest.join(pair_by_looks(paths, forest.originals()));
    forest.join(group_by_roboflow_source(paths, all));
    for (const Index place : all) {
        if (const Index original = forest.original_of(place); original != place) {
            originals_.emplace(paths[place], paths[original]);
        }
    }
}

const std::string& ImageCopies::original_of(const std::string& path) const {
    const auto found = originals_.find(path);
    return found != originals_.end() ? found->second : path;
}

void ImageCopies::report(const ImageList& train, const ImageList& valid, const Warn& warn) const {
    struct FirstSeen {
        const LabelledImage* image;
        bool trains;
    };
    using Pairs = std::vector<std::pair<const LabelledImage*, const LabelledImage*>>;
    std::unordered_map<std::string_view, FirstSeen> firsts;  // by the original
    Pairs across_splits;
    Pairs across_classes;
    for (const ImageList* list : {&train, &valid}) {
        for (const LabelledImage& image : list->images) {
            const FirstSeen first =
                firsts.try_emplace(original_of(image.path), FirstSeen{&image, list == &train})
                    .first->second;
            if (first.trains && list == &valid) {
                across_splits.emplace_back(&image, first.image);
            }
            if (first.image->label != image.label) {
                across_classes.emplace_back(&image, first.image);
            }
        }
    }
    const auto tell = [&](const Pairs& pairs, std::string_view where) {
        if (!pairs.empty()) {
            warn(fmt::format("found copies of {} {}; {} is the same as {}",
                             count_of(std::ssize(pairs), "image"), where, pairs[0].first->path,
                             pairs[0].second->path));
        }
    };
    tell(across_splits, "to validate with among those to train on, which flatters the scores");
    tell(across_classes, "in other classes");
}

}  // namespace dusknet
