#pragma once

// Dates as tables show them: 2024-03-15, 15.03.2024, 3/15/24 2:30 PM or 15 March 2024.

#include <array>
#include <optional>
#include <string_view>

#include "spec/encoding.h"

namespace dusknet {

/// Days since the start of 1970, in UTC if the cell has a time zone. A cell that shows its own
/// order, by a month's name or by starting with a year of four digits, is the same in every order.
std::optional<double> parse_date(std::string_view cell, DateOrder order);

/// Whether the cell is a date in any order.
bool is_date(std::string_view cell);

/// How a column writes its dates. It sees every cell before it reads any.
class DateStyle {
public:
    void see(std::string_view cell);

    /// Whether all of the dates can be read in this order.
    bool allows(DateOrder order) const {
        return fitting_[static_cast<size_t>(order)] == dates_;
    }

    /// The first of the orders that fit the most dates.
    DateOrder likeliest() const;

    Index count() const {
        return dates_;
    }

private:
    Index dates_ = 0;
    std::array<Index, date_orders.size()> fitting_{};  // how many of them each order fits
};

}  // namespace dusknet
