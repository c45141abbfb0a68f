// A data set that is one table of labels, or one for each split.

#include <map>
#include <set>

#include "base/fail.h"
#include "base/spelling.h"
#include "base/text.h"
#include "data/formats/hold_out.h"
#include "data/formats/image_finder.h"
#include "data/formats/label_table.h"
#include "data/formats/set_files.h"

namespace dusknet {
namespace {

/// In the folder, or in one of a split within it. Kaggle's sample of answers is left out.
std::vector<std::string> list_tables(const std::string& folder, bool looks_deeper = true) {
    std::vector<std::string> tables;
    for (const std::string& name : list_names(folder)) {
        const std::string path = join_path(folder, name);
        if (is_named_as_table(name) && lower_case(name).find("submission") == std::string::npos) {
            tables.push_back(path);
        } else if (looks_deeper && as_split(name) && is_folder(path)) {
            std::ranges::copy(list_tables(path, false), std::back_inserter(tables));
        }
    }
    return tables;
}

/// Such folders give the classes, whatever tables lie beside them.
bool are_in_class_folders(const std::vector<std::string>& images) {
    std::set<std::string> folders;
    for (const std::string& image : images) {
        folders.emplace(file_name_of(folder_of(image)));
    }
    return std::ranges::count_if(folders, [](const std::string& name) { return !as_split(name); }) >
           1;
}

/// Roboflow has this column for the images that have no other.
void drop_unlabeled_class(LabelTable& table) {
    constexpr std::string_view name = "Unlabeled";
    if (file_name_of(table.path) == "_classes.csv") {
        std::erase(table.classes, name);
        for (ImageWithLabels& image : table.images) {
            std::erase(image.labels, name);
        }
    }
}

void find_listed_images(LabelTable& table, const ImageFinder& finder) {
    for (ImageWithLabels& image : table.images) {
        // A name may lack its ending, and still have a dot in it.
        const bool is_stem = finder.has(std::string(file_name_of(image.path)));
        image.path = finder.find_named_in(table.path, image.path + (is_stem ? ".jpg" : ""));
    }
}

/// A set's only table may tell each image's split.
void divide_by_column(std::map<std::optional<SplitRole>, LabelTable>& by_role) {
    if (by_role.size() == 1 && std::ranges::any_of(by_role.begin()->second.images, [](auto& one) {
            return one.split.has_value();
        })) {
        const LabelTable whole = std::exchange(by_role, {}).begin()->second;
        for (const ImageWithLabels& image : whole.images) {
            by_role
                .try_emplace(image.split.value_or(SplitRole::training),
                             LabelTable{whole.path, {}, whole.classes})
                .first->second.images.push_back(image);
        }
    }
}

/// The given names if there are any, and otherwise the tables' own.
std::vector<std::string> classes_to_number(const LabelTables& tables, const DataRequest& request) {
    if (!request.options.names.names.empty()) {
        return request.options.names.names;
    }
    std::vector<std::string> classes = tables.train.classes;
    const std::set<std::string> trained(classes.begin(), classes.end());
    std::ranges::copy_if(tables.valid.classes, std::back_inserter(classes),
                         [&](const std::string& name) { return !trained.contains(name); });
    std::ranges::stable_sort(classes, {}, [](const std::string& name) {
        return parse_integer(name).value_or(no_size_limit);
    });
    return classes;
}

/// A label that is a number, and no name of the model's, counts among its classes.
std::map<std::string, Index> number_labels(const LabelTable& table,
                                           const std::vector<std::string>& classes,
                                           const DataRequest& request) {
    std::map<std::string, Index> numbers;
    const std::vector<Index> places = find_classes(table.classes, classes);
    for (size_t i = 0; i < places.size(); ++i) {
        const std::string& name = table.classes[i];
        const Index number = places[i] >= 0 ? places[i] : parse_integer(name).value_or(-1);
        const auto has_it = [&](const ImageWithLabels& image) {
            return contains(image.labels, name);
        };
        if ((number < 0 || number >= std::ssize(classes)) &&
            std::ranges::any_of(table.images, has_it)) {
            fail("{} has the class \"{}\", which is not among the names in {}", table.path, name,
                 request.options.names.path);
        }
        numbers[name] = number;
    }
    return numbers;
}

std::optional<DataSet> load_one_label_each(const DataRequest& request) {
    const std::optional<LabelTables> tables = LabelTables::find(request.path, request.spec);
    if (!tables) {
        return std::nullopt;
    }
    if (const ImageWithLabels* image = tables->image_without_one_label()) {
        fail("{} has {}, but {} learns one class for each image; train with {}", image->path,
             count_of(std::ssize(image->labels), "label"), request.spec.cfg_path,
             spell_option("task", "multilabel"));
    }
    return tables->load(request, [](const std::vector<std::vector<Index>>& labels, Index) {
        return std::make_shared<ClassLabels>(transformed(labels, [](auto& one) { return one[0]; }));
    });
}

}  // namespace

std::optional<LabelTables> LabelTables::find(const std::string& path, const DataSpec& spec) {
    const bool is_one = is_named_as_table(path) && is_file(path);
    const std::vector<std::string> files =
        is_folder(path) ? list_tables(path) : std::vector<std::string>(is_one ? 1 : 0, path);
    if (files.empty() || spec.input.shape.pixels() == 1 || spec.input.is_sequence()) {
        return std::nullopt;
    }
    const std::string root = is_one ? set_around(path) : path;
    const std::vector<std::string> images = SetFiles(root).images;
    if (!is_one && (images.empty() || are_in_class_folders(images))) {
        return std::nullopt;
    }
    const ImageFinder finder(images);
    const auto is_image = [&](const std::string& cell) {
        return finder.has(std::string(file_name_of(cell)));
    };
    std::map<std::optional<SplitRole>, LabelTable> by_role;
    for (const std::string& file : files) {
        std::optional<LabelTable> table = read_label_table(Table(file), spec.column, is_image);
        if (!table || table->classes.empty()) {
            continue;
        }
        drop_unlabeled_class(*table);
        const auto role = is_one ? std::nullopt : split_named_in(relative_path(file, root));
        if (by_role.contains(role)) {
            fail_as_several_sets(root, {by_role[role].path, file});
        }
        by_role[role] = std::move(*table);
    }
    divide_by_column(by_role);
    const auto either = [&](std::optional<SplitRole> first, std::optional<SplitRole> second) {
        LabelTable table = std::move(by_role[by_role.contains(first) ? first : second]);
        find_listed_images(table, finder);
        return table;
    };
    LabelTables tables{either(SplitRole::training, std::nullopt),
                       either(SplitRole::validation, SplitRole::testing)};
    const bool is_empty = tables.train.images.empty() && tables.valid.images.empty();
    return is_empty ? std::nullopt : std::optional(std::move(tables));
}

const ImageWithLabels* LabelTables::image_without_one_label() const {
    for (const LabelTable* table : {&train, &valid}) {
        for (const ImageWithLabels& image : table->images) {
            if (image.labels.size() != 1) {
                return &image;
            }
        }
    }
    return nullptr;
}

DataSet LabelTables::load(const DataRequest& request, const TargetMaker& make_targets) const {
    const std::vector<std::string> classes = classes_to_number(*this, request);
    // Until the images are loaded, each one's label is a place in this list.
    std::map<std::vector<Index>, Index> places;
    std::vector<std::vector<Index>> combinations;
    const auto list = [&](const LabelTable& table) {
        const std::map<std::string, Index> numbers = number_labels(table, classes, request);
        ImageList images{table.path, {}};
        for (const auto& [path, labels, role] : table.images) {
            const auto [place, is_new] = places.try_emplace(
                transformed(labels, [&](const std::string& name) { return numbers.at(name); }),
                std::ssize(combinations));
            if (is_new) {
                combinations.push_back(place->first);
            }
            images.images.push_back({path, place->second});
        }
        return images;
    };
    DataSet data = load_or_hold_out(list(train), list(valid), request);
    for (Samples* samples : {data.train.get(), data.valid.get()}) {
        if (samples != nullptr) {
            const ClassLabels& listed = *samples->targets->as<ClassLabels>();
            samples->targets =
                make_targets(transformed(indices_below(samples->size()),
                                         [&](Index i) { return combinations[listed.id_of(i, 0)]; }),
                             std::ssize(classes));
        }
    }
    data.names.names = classes;
    return data;
}

DataFormat label_table_format() {
    return {"a table of image files and their labels, or a folder with those", load_one_label_each};
}

}  // namespace dusknet
