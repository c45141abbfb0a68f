
#include <bit>
#include <unordered_map>

#include "base/checksum.h"
#include "base/files.h"
#include "base/random.h"
#include "base/text.h"
#include "base/unicode.h"
#include "data/table/table_samples.h"

namespace dusknet {
namespace {

std::uint64_t hash_number(double number) {
    return Random{std::bit_cast<std::uint64_t>(number)}.bits(0);
}

std::uint64_t hash_word(std::string_view word) {
    return Random{checksum(word)}.bits(0);
}

std::uint64_t hash_cell(const Table& table, Index row, Index column) {
    const std::string_view cell = table.cell(row, column);
    if (const std::optional<CellNumber> number = table.number(row, column)) {
        return hash_number(number->value);
    }
    const DateStyle& dates = table.date_style(column);
    if (const auto days = dates.count() > 0 ? parse_date(cell, dates.likeliest()) : std::nullopt) {
        return hash_number(*days);
    }
    return is_missing(cell) ? 0 : hash_word(caseless_name(cell));
}

/// A model whose encoding has version 1 was kept from the rows that this picks.
std::uint64_t hash_cell_for_version_1(const Table& table, Index row, Index column) {
    const std::string_view cell = table.cell(row, column);
    if (const std::optional<double> number = parse_plain_number(cell)) {
        return hash_number(*number);
    }
    return is_missing(cell) && cell == normal_name(cell) ? 0 : hash_word(lower_case(cell));
}

}  // namespace

RowSplit hold_out_rows(const Table& table, const std::vector<Index>& rows,
                       const Encoding& trained) {
    const auto hash_of = trained.is_version_1 ? hash_cell_for_version_1 : hash_cell;
    RowSplit split;
    std::unordered_map<std::uint64_t, Index> repeats(rows.size());
    for (const Index row : rows) {
        std::uint64_t hash = 0;  // a sum, so that the order of the columns does not matter
        for (Index column = 0; column < table.columns(); ++column) {
            hash += hash_of(table, row, column);
        }
        // Equal rows each have their own chance, or else a common one might never be trained on.
        const bool validates = Random{hash}.below(10, repeats[hash]++) == 0;
        (validates ? split.valid : split.train).push_back(row);
    }
    return split.train.empty() ? RowSplit{rows, {}} : split;
}

}  // namespace dusknet
