#pragma once

#include <unordered_map>

#include "data/samples.h"
#include "data/table/columns.h"

namespace dusknet {

/// Finds the category that a cell spells, among those of one of an encoding's columns.
class CategoryFinder {
public:
    CategoryFinder(const ColumnEncoding& column, const Encoding& encoding);

    /// A mark for a missing cell, such as NA, finds only a category that is written just so.
    std::optional<Index> find(std::string_view cell) const;

private:
    struct Spelling {
        std::string (*key_of)(std::string_view);
        std::unordered_map<std::string, Index> numbers{};  // of the categories, by their keys
    };

    std::vector<Spelling> spellings_;  // the strictest first
};

/// Turns a table's rows into samples by an encoding, which may come from another table.
class RowEncoder {
public:
    /// Matches columns by name. Throws if the table lacks an input's column, or if the network
    /// takes another number of inputs.
    RowEncoder(const Table& table, const Encoding& encoding, const DataSpec& spec);

    /// Samples without targets.
    std::unique_ptr<Samples> inputs(std::span<const Index> rows);

    /// Samples with targets, if the encoding has a target. Each row must then have one.
    std::unique_ptr<Samples> labelled(std::span<const Index> rows);

    /// Tells of the cells so far that were missing, or of an unknown category.
    void report(const Warn& warn) const;

private:
    struct Column {
        const ColumnEncoding& encoding;
        Index place;  // in the table
        CategoryFinder categories;
        Index missing = 0;
        Index unknown = 0;
        Index first_unknown_row = 0;
    };

    Column match(const ColumnEncoding& encoding) const;
    float encode(Index row, Column& column) const;

    const Table& table_;
    const Encoding& encoding_;
    const DataSpec& spec_;
    std::vector<Column> columns_;
};

/// Table::find(), which throws if there is no such column. `role` says why it is wanted.
Index require_column(const Table& table, std::string_view name, std::string_view role);

/// The rows of a table that train, and those that validate.
struct RowSplit {
    std::vector<Index> train;
    std::vector<Index> valid;
};

/// Picks a tenth by their content, so that a row stays on its side when others are added or sorted,
/// or when its cells are spelt another way. `trained` is the model's encoding, if it has one yet.
RowSplit hold_out_rows(const Table& table, const std::vector<Index>& rows, const Encoding& trained);

}  // namespace dusknet
