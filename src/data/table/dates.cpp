#include "data/table/dates.h"

#include <algorithm>
#include <chrono>
#include <span>
#include <tuple>

#include "base/text.h"
#include "base/unicode.h"

namespace dusknet {
namespace {

/// Takes the pieces of a date from the front of text in lower case.
struct DateScanner {
    std::string_view rest;

    /// The longest run of these characters.
    std::string_view take_any(std::string_view characters) {
        const std::string_view run = rest.substr(0, rest.find_first_not_of(characters));
        rest.remove_prefix(run.size());
        return run;
    }

    std::string_view take_digits() {
        return take_any("0123456789");
    }

    /// Digits, or else letters.
    std::string_view take_field() {
        const std::string_view digits = take_digits();
        if (digits.empty()) {
            return take_any("abcdefghijklmnopqrstuvwxyz");
        }
        std::ignore = take("st") || take("nd") || take("rd") || take("th");
        return digits;
    }

    bool take(std::string_view wanted) {
        const bool is_there = rest.starts_with(wanted);
        rest.remove_prefix(is_there ? wanted.size() : 0);
        return is_there;
    }
};

/// A field of one or two digits, or -1.
int small_field(std::string_view field) {
    return field.size() <= 2 ? static_cast<int>(parse_integer(field).value_or(-1)) : -1;
}

/// From 1, or 0 if the field is not the start of one of the names.
int place_among(std::span<const std::string_view> names, std::string_view field) {
    const auto found = std::find_if(names.begin(), names.end(), [&](std::string_view name) {
        return field.size() >= 3 && name.starts_with(field);
    });
    return found == names.end() ? 0 : static_cast<int>(found - names.begin()) + 1;
}

int named_month(std::string_view field) {
    constexpr std::array<std::string_view, 12> months{
        "january", "february", "march",     "april",   "may",      "june",
        "july",    "august",   "september", "october", "november", "december"};
    return place_among(months, field);
}

std::optional<double> days_of(std::string_view year, std::string_view month, std::string_view day) {
    constexpr Index first_of_1900s = 69;  // as POSIX reads years of two digits
    std::optional<Index> full_year = parse_integer(year);
    const int month_number = std::max(named_month(month), small_field(month));
    if (!full_year || month_number < 1 || (year.size() != 2 && year.size() != 4) ||
        small_field(day) < 1) {
        return std::nullopt;
    }
    if (year.size() == 2) {
        *full_year += *full_year < first_of_1900s ? 2000 : 1900;
    }
    const auto date =
        std::chrono::year(static_cast<int>(*full_year)) / month_number / small_field(day);
    if (!date.ok()) {
        return std::nullopt;
    }
    return static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count());
}

std::optional<double> take_days(DateScanner& text, DateOrder order) {
    constexpr std::string_view marks = "-/., ";
    constexpr std::array<std::string_view, 7> weekdays{
        "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};
    std::string_view first = text.take_field();
    if (place_among(weekdays, first) > 0) {
        text.take_any(marks);
        first = text.take_field();
    }
    const std::string_view mark = text.take_any(marks);
    const std::string_view second = text.take_field();
    if (text.rest.empty()) {  // a month
        if (named_month(first) > 0 || (mark == "/" && first.size() == 2)) {
            return second.size() == 4 ? days_of(second, first, "1") : std::nullopt;
        }
        const bool is_iso = first.size() == 4 && mark == "-" && second.size() == 2;
        return is_iso ? days_of(first, second, "1") : std::nullopt;
    }
    const std::string_view second_mark = text.take_any(marks);
    const std::string_view third = text.take_field();
    if (named_month(first) > 0) {
        return days_of(third, first, second);
    }
    if (named_month(second) == 0 && (mark != second_mark || trim(mark).empty() || mark == ",")) {
        return std::nullopt;
    }
    if (first.size() == 4) {
        return days_of(first, second, third);
    }
    if (named_month(second) > 0) {
        return days_of(third, second, first);
    }
    if (mark != "/" && first.size() + second.size() + third.size() < 6) {
        return std::nullopt;  // a version, such as 1.2.10
    }
    switch (order) {
        case DateOrder::year_first:
            return mark == "-" ? days_of(first, second, third) : std::nullopt;
        case DateOrder::day_first:
            return days_of(third, second, first);
        case DateOrder::month_first:
            return mark.starts_with('.') ? std::nullopt : days_of(third, first, second);
    }
    return std::nullopt;
}

/// The minutes by which a time zone, if there is one, is ahead of UTC.
std::optional<int> take_zone(DateScanner& text) {
    text.take_any(" ");
    std::ignore = text.take("z") || text.take("utc") || text.take("gmt");
    const int sign = text.take("+") ? 1 : text.take("-") ? -1 : 0;
    if (sign == 0) {
        return 0;
    }
    const std::string_view digits = text.take_digits();
    const int hours = small_field(digits.substr(0, 2));
    const int minutes = text.take(":")      ? small_field(text.take_digits())
                        : digits.size() > 2 ? small_field(digits.substr(2))
                                            : 0;
    return hours < 0 || minutes < 0 ? std::nullopt : std::optional(sign * (60 * hours + minutes));
}

/// As a fraction of a day.
std::optional<double> take_time(DateScanner& text) {
    text.take_any("t, ");
    int hour = small_field(text.take_digits());
    const int minute = text.take(":") ? small_field(text.take_digits()) : -1;
    const std::optional<double> second =
        text.take(":") ? parse_finite(text.take_any("0123456789.")) : 0;
    if (hour < 0 || hour > 24 || minute < 0 || minute > 59 || !second || *second >= 61) {
        return std::nullopt;
    }
    text.take_any(" ");
    if (const bool is_late = text.take("pm"); is_late || text.take("am")) {
        hour = hour % 12 + (is_late ? 12 : 0);
    }
    const std::optional<int> zone = take_zone(text);
    return zone ? std::optional((60 * (60 * hour + minute - *zone) + *second) / 86'400)
                : std::nullopt;
}

}  // namespace

std::optional<double> parse_date(std::string_view cell, DateOrder order) {
    constexpr size_t shortest = 6;
    constexpr size_t longest = 50;
    if (cell.size() < shortest || cell.size() > longest ||
        cell.find_first_of("0123456789") == std::string_view::npos) {
        return std::nullopt;
    }
    const std::string lower = caseless_name(cell);
    DateScanner text{lower};
    const std::optional<double> days = take_days(text, order);
    if (!days || text.rest.empty()) {
        return days;
    }
    const std::optional<double> time = take_time(text);
    return time && text.rest.empty() ? std::optional(*days + *time) : std::nullopt;
}

bool is_date(std::string_view cell) {
    return std::ranges::any_of(
        date_orders, [&](DateOrder order) { return parse_date(cell, order).has_value(); });
}

void DateStyle::see(std::string_view cell) {
    bool fits_any = false;
    for (const DateOrder order : date_orders) {
        if (parse_date(cell, order)) {
            fits_any = true;
            ++fitting_[static_cast<size_t>(order)];
        }
    }
    dates_ += fits_any ? 1 : 0;
}

DateOrder DateStyle::likeliest() const {
    return date_orders[std::max_element(fitting_.begin(), fitting_.end()) - fitting_.begin()];
}

}  // namespace dusknet
