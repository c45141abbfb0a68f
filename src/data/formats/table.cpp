// CSV and TSV tables: one file, or a folder with a file for each split.

#include <set>

#include "base/fail.h"
#include "base/files.h"
#include "base/spelling.h"
#include "base/text.h"
#include "data/formats/format.h"
#include "data/table/table_samples.h"

namespace dusknet {
namespace {

/// The column that the cfg names, or else the last. An autoencoder has one only if it is named.
std::optional<Index> choose_target(const Table& table, const DataSpec& spec) {
    std::string_view name = spec.column;
    if (name.empty()) {
        return spec.targets.is_input ? std::nullopt : std::optional(table.columns() - 1);
    }
    // A name may hold # or ;, so only the table can tell where a comment starts.
    while (!table.find(name) && name.find_last_of("#;") != std::string_view::npos) {
        name = trim(name.substr(0, name.find_last_of("#;")));
    }
    return require_column(table, name, fmt::format("column= in {} names", spec.cfg_path));
}

/// `keeps_na` says whether NA is one of the classes.
std::vector<Index> rows_with_target(const Table& table, std::optional<Index> target, bool keeps_na,
                                    const DataRequest& request) {
    std::vector<Index> rows = table.all_rows();
    if (!target || request.spec.targets.is_input) {
        return rows;
    }
    const std::string& name = table.names()[*target];
    const Index without = std::erase_if(rows, [&](Index row) {
        const std::string_view cell = table.cell(row, *target);
        return is_missing(cell) && !(keeps_na && cell == "NA");
    });
    if (rows.empty()) {
        fail("{} has no values in \"{}\", the column to predict", table.path(), name);
    }
    if (without > 0) {
        request.options.warn(fmt::format("{}: left out {} with no \"{}\"", table.path(),
                                         count_of(without, "row"), name));
    }
    return rows;
}

ColumnEncoding fit_target_values(const ColumnCells& cells, const DataRequest& request) {
    const auto is_number = [&](Index row) {
        return cells.table.number(row, cells.column).has_value();
    };
    if (std::none_of(cells.rows.begin(), cells.rows.end(), is_number)) {
        fail(
            "{} is not a number, but {} has one output, so it learns numbers; to learn classes, "
            "give it an output for each and [softmax], or name another column with column=",
            cells.table.describe_cell(cells.rows.front(), cells.column), request.spec.cfg_path);
    }
    const Encoding& given = request.options.encoding;
    const bool goes_on = given.target && given.predicts_numbers() &&
                         cells.table.find(given.target->name) == cells.column;
    return goes_on ? *given.target : fit_numbers(cells);
}

/// Whether a model whose encoding has version 1 goes on with the classes that it has, as it may
/// spell them otherwise than the table does.
bool keeps_version_1_classes(const ColumnCells& cells, const Encoding& given) {
    if (!given.is_version_1 || !given.target ||
        cells.table.find(given.target->name) != cells.column) {
        return false;
    }
    const CategoryFinder classes(*given.target, given);
    std::set<std::optional<Index>> found;
    for (const Index row : cells.rows) {
        found.insert(classes.find(cells.table.cell(row, cells.column)));
    }
    return !found.contains(std::nullopt) && std::ssize(found) == given.target->width();
}

ColumnEncoding fit_target_classes(const ColumnCells& cells, const DataRequest& request) {
    constexpr Index many_classes = 20;
    const Encoding& given = request.options.encoding;
    ColumnEncoding target = given.target && keeps_version_1_classes(cells, given)
                                ? *given.target
                                : fit_classes(cells, request.options.warn);
    const Index classes = target.width();
    if (classes != request.spec.targets.classes && classes > many_classes) {
        fail(
            "\"{}\", the column of {} to predict, has {} different values, but {} has {}. Name "
            "another with column=; or to learn numbers, end with output=1 and [cost]; or to learn "
            "classes, give it an output for each",
            target.name, cells.table.path(), classes, request.spec.cfg_path,
            count_of(request.spec.targets.classes, "output"));
    }
    for (const std::string& name : target.categories) {
        if (name.find('\n') != std::string::npos) {
            fail("{} has the class \"{}\", but a class's name must be one line", cells.table.path(),
                 excerpt(name));
        }
    }
    require_classes(request, classes);
    return target;
}

/// Weights that are trained further keep the inputs that they have learned.
std::vector<ColumnEncoding> fit_inputs(const Table& table, std::optional<Index> target,
                                       const RowSplit& split, const DataRequest& request) {
    std::vector<ColumnEncoding> columns = request.options.encoding.columns;
    for (const ColumnEncoding& column : columns) {
        if (target && table.find(column.name) == target) {
            fail("\"{}\" in {} is the column to predict, but the weights take it as an input",
                 column.name, table.path());
        }
    }
    for (Index i = 0; !request.options.encoding.is_of_table() && i < table.columns(); ++i) {
        if (i == target) {
            continue;
        }
        if (auto column = fit_input({table, i, split.train}, request.options.warn)) {
            columns.push_back(std::move(*column));
        }
    }
    if (columns.empty()) {
        fail("{} has no column to learn from; columns are separated by commas, semicolons or tabs",
             table.path());
    }
    return columns;
}

/// The files of a set. Either may be absent.
struct TableFiles {
    std::string train;
    std::optional<Table> valid{};
};

/// Null if there is none, or if it has no targets, as a competition's test.csv does not.
const Table* validation_table(const TableFiles& files, std::string_view target,
                              const DataRequest& request) {
    const Table* table = files.valid ? &*files.valid : nullptr;
    if (table == nullptr || request.spec.targets.is_input) {
        return table;
    }
    const std::optional<Index> column = table->find(target);
    for (Index row = 0; column && row < table->rows(); ++row) {
        if (!is_missing(table->cell(row, *column))) {
            return table;
        }
    }
    request.options.warn(
        fmt::format("{} is left out, as it has no \"{}\" to validate with", table->path(), target));
    return nullptr;
}

enum class RowChoice { all, held_out };

std::unique_ptr<Samples> encode_validation_rows(const Table& table, const Encoding& encoding,
                                                const DataRequest& request, RowChoice choice) {
    std::optional<Index> target;
    bool keeps_na = false;
    if (encoding.target) {
        target = require_column(table, encoding.target->name, "the model predicts");
        keeps_na = CategoryFinder(*encoding.target, encoding).find("NA").has_value();
    }
    std::vector<Index> rows = rows_with_target(table, target, keeps_na, request);
    if (choice == RowChoice::held_out) {
        rows = hold_out_rows(table, rows, encoding).valid;
        request.options.warn(
            fmt::format("taking only the tenth of {} that train keeps out; "
                        "if it was not trained on, add {}",
                        table.path(), spell_flag("all")));
    }
    RowEncoder encoder(table, encoding, request.spec);
    std::unique_ptr<Samples> samples = rows.empty() ? nullptr : encoder.labelled(rows);
    encoder.report(request.options.warn);
    return samples;
}

DataSet load_training_tables(const TableFiles& files, const DataRequest& request) {
    const DataSpec& spec = request.spec;
    const Table table(files.train);
    const std::optional<Index> target = choose_target(table, spec);
    const Encoding& given = request.options.encoding;
    const bool keeps_na =
        target && !given.is_version_1 && is_na_a_code({table, *target, table.all_rows()});
    const std::vector<Index> rows = rows_with_target(table, target, keeps_na, request);
    const Table* valid = validation_table(files, target ? table.names()[*target] : "", request);
    const RowSplit split =
        valid != nullptr ? RowSplit{rows, {}} : hold_out_rows(table, rows, given);

    DataSet data;
    Encoding& encoding = data.encoding;
    encoding.is_version_1 = given.is_version_1;
    if (target && !spec.targets.is_input) {
        encoding.target = spec.targets.takes_classes()
                              ? fit_target_classes({table, *target, rows}, request)
                              : fit_target_values({table, *target, split.train}, request);
    }
    encoding.columns = fit_inputs(table, target, split, request);
    RowEncoder encoder(table, encoding, spec);
    data.train = encoder.labelled(split.train);
    if (!split.valid.empty()) {
        data.valid = encoder.labelled(split.valid);
        data.valid->source = "a tenth of " + table.path();
    }
    encoder.report(request.options.warn);
    if (valid != nullptr) {
        data.valid = encode_validation_rows(*valid, encoding, request, RowChoice::all);
    }
    return data;
}

/// Always by the model's encoding, and never by statistics of the rows themselves.
DataSet load_validation_table(const TableFiles& files, const DataRequest& request) {
    DataSet data{.encoding = request.options.encoding};
    const Encoding& encoding = data.encoding;
    encoding.require_table(request.spec, request.path);
    const std::string target = encoding.target ? encoding.target->name : "";
    if (const Table* valid = validation_table(files, target, request)) {
        data.valid = encode_validation_rows(*valid, encoding, request, RowChoice::all);
    } else if (!files.train.empty()) {
        const RowChoice choice =
            request.options.validates_all ? RowChoice::all : RowChoice::held_out;
        data.valid = encode_validation_rows(Table(files.train), encoding, request, choice);
    }
    return data;
}

DataSet load_tables(const TableFiles& files, const DataRequest& request) {
    DataSet data = request.for_training ? load_training_tables(files, request)
                                        : load_validation_table(files, request);
    if (data.encoding.target) {
        data.names.names = data.encoding.target->categories;
    }
    return data;
}

std::optional<DataSet> load_table_file(const DataRequest& request) {
    const bool needs_table =
        request.spec.input.is_unsized || request.options.encoding.is_of_table();
    if (!is_named_as_table(request.path, needs_table) || !is_file(request.path)) {
        return std::nullopt;
    }
    return load_tables({request.path}, request);
}

/// The folder's table with the first of these names, in any case, or nothing.
std::string find_table(const std::string& folder, Keys stems) {
    const std::vector<std::string> names = list_names(folder);
    for (const std::string_view stem : stems) {
        for (const std::string& name : names) {
            if (is_named_as_table(name) && lower_case(stem_of(name)) == stem) {
                return join_path(folder, name);
            }
        }
    }
    return {};
}

std::optional<DataSet> load_table_folder(const DataRequest& request) {
    if (!is_folder(request.path)) {
        return std::nullopt;
    }
    TableFiles files{find_table(request.path, {"train", "training"})};
    const std::string valid = find_table(request.path, {"valid", "val", "validation", "test"});
    if (files.train.empty() && (request.for_training || valid.empty())) {
        return std::nullopt;
    }
    if (!valid.empty()) {
        files.valid.emplace(valid);
    }
    return load_tables(files, request);
}

}  // namespace

DataFormat table_file_format() {
    return {.description = "a table with a header, as a .csv or .tsv file",
            .load = load_table_file,
            .sizes_input = true};
}

DataFormat table_folder_format() {
    return {.description = "a folder with a table, train.csv",
            .load = load_table_folder,
            .sizes_input = true};
}

}  // namespace dusknet
