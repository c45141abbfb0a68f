#pragma once

#include "spec/data_spec.h"

namespace dusknet {

enum class DateOrder { year_first, day_first, month_first };

constexpr std::array<DateOrder, 3> date_orders{DateOrder::year_first, DateOrder::day_first,
                                               DateOrder::month_first};

/// The order in words, such as "day first".
std::string_view name_of(DateOrder order);

/// A column of numbers or dates is one input, (number - mean) / deviation. A column of text is an
/// input for each category, which is 1 for the row's own and 0 for the others.
struct ColumnEncoding {
    std::string name;
    double mean = 0;
    double deviation = 1;

    /// None for numbers. An input's commonest comes first, and stands in for missing cells.
    std::vector<std::string> categories{};

    std::string unit{};                // that the numbers were written with, such as $ or %
    std::optional<DateOrder> dates{};  // if they are dates: the order that those were written in

    bool holds_numbers() const {
        return categories.empty();
    }

    Index width() const {
        return holds_numbers() ? 1 : std::ssize(categories);
    }

    /// From a network's output back to the column's own units.
    double restore(float output) const {
        return output * deviation + mean;
    }

    bool operator==(const ColumnEncoding&) const = default;
};

/// What training data has settled about how rows become inputs, and how outputs become values. The
/// weights mean nothing without it, so a model keeps it. It is empty for images and arrays.
struct Encoding {
    std::vector<ColumnEncoding> columns{};   // a table's, in the order of the inputs
    std::optional<ColumnEncoding> target{};  // the table's column that is predicted
    std::optional<Index> first_index{};      // of a LIBSVM file's features: 0 or 1

    /// A table's model from a file of version 1 matches categories and holds out rows as it was
    /// trained to.
    bool is_version_1 = false;

    bool empty() const {
        return columns.empty() && !first_index;
    }

    bool is_of_table() const {
        return !columns.empty();
    }

    /// Whether the output is a column's number, standardized.
    bool predicts_numbers() const {
        return target && target->holds_numbers();
    }

    /// How many inputs a table's row becomes.
    Index inputs() const;

    /// Throws unless a table's inputs and target suit the network. `source` is for the message.
    void require_fit(const DataSpec& spec, const std::string& source) const;

    /// Throws, saying where the encoding belongs, unless it is a table's.
    void require_table(const DataSpec& spec, const std::string& table) const;

    /// JSON, as NAME.encoding holds it.
    std::string text() const;

    bool operator==(const Encoding&) const = default;
};

Encoding read_encoding(const std::string& path);

/// `text` is the content of the file at `path`, which errors name.
Encoding parse_encoding(std::string_view text, const std::string& path);

}  // namespace dusknet
