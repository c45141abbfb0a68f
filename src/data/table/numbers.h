#pragma once

// Numbers as tables show them: 1.5, 1,5, $88,782, (1 200 €), 12% or 39 mm.

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/index.h"

namespace dusknet {

/// What a cell means in its column, where that may leave a doubt.
struct CellNumber {
    double value = 0;
    std::optional<double> other{};  // what it may mean instead
    std::string unit{};             // such as $, % or mm
};

/// A cell by itself. It has a value for each decimal mark that it can have.
struct WrittenNumber {
    std::optional<double> by_point;
    std::optional<double> by_comma;
    std::string unit{};

    /// Nothing if the cell is not a number.
    static std::optional<WrittenNumber> parse(std::string_view cell);
};

bool is_currency(std::string_view unit);
bool is_money_or_percent(std::string_view unit);

/// The decimal marks that some cells have beyond doubt.
struct DecimalMarks {
    bool has_points = false;
    bool has_commas = false;
};

/// How a column writes its numbers. It sees every cell before it reads any.
class NumberStyle {
public:
    /// Returns whether the cell is a number.
    bool see(std::string_view cell);

    Index count() const {
        return numbers_;
    }

    const DecimalMarks& marks() const {
        return marks_;
    }

    /// Decides what 1,234 and 1.234 mean. Where the column does not show that, the separator
    /// between cells and the marks in the whole file may.
    void settle(char separator, const DecimalMarks& file);

    /// The commonest, if it is a currency or most of the numbers have it.
    const std::string& unit() const {
        return unit_;
    }

    /// The greatest magnitude.
    double largest() const {
        return largest_;
    }

    /// Nothing for a word, or for a number that has another word than the unit beside it.
    std::optional<CellNumber> read(std::string_view cell) const;

private:
    void note(std::optional<double> by_point, std::optional<double> by_comma);

    DecimalMarks marks_;
    bool has_marks_ = false;      // whether any number has a point or a comma
    bool has_decorated_ = false;  // whether any is more than parse_finite() reads
    Index numbers_ = 0;
    double largest_ = 0;
    double largest_unmarked_ = 0;  // of the numbers without a point or comma
    std::map<std::string, Index> unit_counts_;

    std::string unit_;
    std::optional<bool> comma_groups_;  // whether 1,234 is 1234, if that is known
    std::optional<bool> point_groups_;  // the same for 1.234
};

}  // namespace dusknet
