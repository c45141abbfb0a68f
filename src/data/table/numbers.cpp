#include "data/table/numbers.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/lists.h"
#include "base/text.h"
#include "base/unicode.h"

namespace dusknet {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

bool is_decimal_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

/// Such as 1,234,567, or 12,34,567 as India writes it.
bool is_grouped_by(std::string_view whole, char mark) {
    const std::vector<std::string_view> groups = split(whole, mark);
    const auto is_inner_group = [&](std::string_view group) {
        return (group.size() == 3 || (group.size() == 2 && mark == ',')) &&
               std::all_of(group.begin(), group.end(), is_decimal_digit);
    };
    return groups.size() > 1 && !groups[0].empty() && groups[0].size() <= 3 && whole[0] != '0' &&
           groups.back().size() == 3 &&
           std::all_of(groups.begin() + 1, groups.end(), is_inner_group);
}

/// Digits with that decimal mark, and with any other mark between thousands.
std::optional<double> parse_digits(std::string_view digits, char decimal_mark) {
    const size_t point = std::min(digits.find(decimal_mark), digits.size());
    std::string plain(digits.substr(0, point));
    if (const size_t at = plain.find_first_of(".,' "); at != std::string::npos) {
        const char thousands_mark = plain[at];
        if (!is_grouped_by(plain, thousands_mark)) {
            return std::nullopt;
        }
        std::erase(plain, thousands_mark);
    }
    if (point < digits.size()) {
        plain.append(".").append(digits.substr(point + 1));
    }
    return parse_finite(plain);
}

/// What parse_digits() would give with a decimal comma, for a cell that is already known to be
/// `value`. Most cells are such, and this is much quicker.
std::optional<double> by_comma_of_plain(std::string_view cell, double value) {
    cell.remove_prefix(cell.starts_with('-') || cell.starts_with('+') ? 1 : 0);
    const size_t point = cell.find('.');
    if (point == std::string_view::npos) {
        return value;
    }
    const bool may_group =
        point >= 1 && point <= 3 && cell.size() == point + 4 && cell[0] != '0' &&
        std::count_if(cell.begin(), cell.end(), is_decimal_digit) == std::ssize(cell) - 1;
    return may_group ? std::optional(std::round(value * 1000)) : std::nullopt;
}

/// The cell with ASCII in place of the minus signs, spaces and apostrophes of typesetting.
std::string with_ascii_marks(std::string_view cell) {
    constexpr std::array<std::pair<std::string_view, char>, 4> marks{
        {{"\u2212", '-'}, {"\u2013", '-'}, {"\u2009", ' '}, {"\u2019", '\''}}};
    std::string text = normal_name(cell);
    for (const auto& [typeset, ascii] : marks) {
        for (size_t at = 0; (at = text.find(typeset, at)) != std::string::npos;) {
            text.replace(at, typeset.size(), 1, ascii);
        }
    }
    return text;
}

/// Removes a sign from either end of the text around the digits, and gives -1, 1 or else 0.
int take_sign(std::string_view& affix) {
    for (const char sign : {'-', '+'}) {
        if (affix.starts_with(sign) || affix.ends_with(sign)) {
            affix = trim(affix.substr(affix.starts_with(sign) ? 1 : 0, affix.size() - 1));
            return sign == '-' ? -1 : 1;
        }
    }
    return 0;
}

/// One word, which must stand apart from the digits if it could be part of a code, as in 12b.
bool is_unit(std::string_view word, bool stands_apart) {
    constexpr std::array<std::string_view, 12> measures{"mm", "cm", "km",  "mg", "kg", "ml",
                                                        "ms", "lb", "lbs", "oz", "ft", "mph"};
    const bool is_word = word.find_first_of(" ,;:+-()<>") == std::string_view::npos;
    return is_word && (stands_apart || word.starts_with("°") || is_money_or_percent(word) ||
                       contains(measures, word));
}

/// The sign and the unit that stand around a number's digits.
struct Affixes {
    bool is_negative;
    std::string unit;
};

std::optional<Affixes> parse_affixes(std::string before, std::string after) {
    const bool stands_apart = after.starts_with(' ');
    // Accountants put a negative number in brackets.
    const size_t brackets = std::erase(before, '(');
    if (brackets > 1 || brackets != std::erase(after, ')')) {
        return std::nullopt;
    }
    std::string_view prefix = trim(before);
    std::string_view suffix = trim(after);
    int sign = brackets == 1 ? -1 : take_sign(prefix);
    if (sign == 0 && !stands_apart && suffix.starts_with('-')) {
        sign = take_sign(suffix);
    }
    const bool is_valid = prefix.empty() ? suffix.empty() || is_unit(suffix, stands_apart)
                                         : suffix.empty() && is_money_or_percent(prefix);
    if (!is_valid) {
        return std::nullopt;
    }
    std::string_view unit = prefix.empty() ? suffix : prefix;
    unit.remove_suffix(unit.size() > 3 && unit.ends_with('s') ? 1 : 0);  // 1 day, 2 days
    return Affixes{sign < 0, std::string(unit)};
}

std::optional<WrittenNumber> parse_decorated(std::string_view text) {
    size_t first = text.find_first_of(decimal_digits);
    if (first == std::string_view::npos) {
        // An accountant's zero is a dash beside the currency.
        const bool is_zero = take_sign(text) < 0 && is_currency(text);
        return is_zero ? std::optional(WrittenNumber{0, 0, std::string(text)}) : std::nullopt;
    }
    const bool follows_mark = first > 0 && (text[first - 1] == '.' || text[first - 1] == ',');
    first -= follows_mark && !is_currency(text.substr(0, first)) ? 1 : 0;
    const size_t end = text.find_last_of(decimal_digits) + 1;
    const std::optional<Affixes> affixes =
        parse_affixes(std::string(text.substr(0, first)), std::string(text.substr(end)));
    if (!affixes) {
        return std::nullopt;
    }
    const auto read = [&](char decimal_mark) {
        const auto value = parse_digits(text.substr(first, end - first), decimal_mark);
        return value && affixes->is_negative ? -*value : value;
    };
    WrittenNumber number{read('.'), read(','), affixes->unit};
    return number.by_point || number.by_comma ? std::optional(std::move(number)) : std::nullopt;
}

/// Whether points group thousands, if the marks show that.
std::optional<bool> do_points_group(const DecimalMarks& marks) {
    return marks.has_points != marks.has_commas ? std::optional(marks.has_commas) : std::nullopt;
}

std::optional<bool> opposite(std::optional<bool> answer) {
    return answer ? std::optional(!*answer) : std::nullopt;
}

}  // namespace

std::optional<WrittenNumber> WrittenNumber::parse(std::string_view cell) {
    constexpr size_t longest_decorated = 64;
    if (const std::optional<double> plain = parse_finite(cell)) {
        return WrittenNumber{plain, by_comma_of_plain(cell, *plain)};
    }
    const bool may_be_number = std::any_of(cell.begin(), cell.end(), is_decimal_digit) ||
                               cell.starts_with('-') || cell.ends_with('-');
    if (!may_be_number || cell.size() > longest_decorated) {
        return std::nullopt;
    }
    return parse_decorated(with_ascii_marks(cell));
}

bool is_currency(std::string_view unit) {
    constexpr std::array<std::string_view, 20> names{
        "USD", "EUR", "GBP", "JPY", "CNY", "INR", "CHF", "CAD", "AUD", "BRL",
        "SEK", "NOK", "DKK", "PLN", "Rs",  "Rs.", "kr",  "kr.", "zł",  "Kč"};
    // Capitals may say whose sign it is, as in US$.
    const size_t capitals = unit.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    return (capitals <= 2 && is_currency_sign(unit.substr(capitals))) || contains(names, unit);
}

bool is_money_or_percent(std::string_view unit) {
    return unit == "%" || is_currency(unit);
}

bool NumberStyle::see(std::string_view cell) {
    if (const std::optional<double> plain = parse_finite(cell)) {
        note(plain, marks_.has_points ? std::nullopt : by_comma_of_plain(cell, *plain));
        return true;
    }
    const std::optional<WrittenNumber> number = WrittenNumber::parse(cell);
    if (!number) {
        return false;
    }
    note(number->by_point, number->by_comma);
    has_decorated_ = true;
    if (!number->unit.empty()) {
        ++unit_counts_[number->unit];
    }
    return true;
}

void NumberStyle::note(std::optional<double> by_point, std::optional<double> by_comma) {
    ++numbers_;
    marks_.has_points = marks_.has_points || !by_comma;
    marks_.has_commas = marks_.has_commas || !by_point;
    const double magnitude = std::abs(by_point.value_or(by_comma.value_or(0)));
    largest_ = std::max(largest_, magnitude);
    if (by_point == by_comma) {
        largest_unmarked_ = std::max(largest_unmarked_, magnitude);
    } else {
        has_marks_ = true;
    }
}

void NumberStyle::settle(char separator, const DecimalMarks& file) {
    Index most = 0;
    for (const auto& [unit, count] : unit_counts_) {
        if (count > most && (is_currency(unit) || 2 * count > numbers_)) {
            most = count;
            unit_ = unit;
        }
    }
    unit_counts_.clear();

    const bool shows_marks = marks_.has_points || marks_.has_commas;
    point_groups_ = do_points_group(shows_marks ? marks_ : file);
    comma_groups_ = opposite(point_groups_);
    if (shows_marks) {
        return;
    }
    // Spreadsheets write semicolons where commas are decimal, and commas where points are.
    if (separator == ';' && file.has_commas) {
        comma_groups_ = false;
    } else if (!comma_groups_ &&
               (unit_ == "$" || unit_ == "£" || (separator == ',' && unit_ != "%"))) {
        comma_groups_ = true;
    }
    if (separator != ';') {
        // Prices seldom have three decimals, and 606 beside 4.439 looks like a count.
        const bool may_group = point_groups_.value_or(false) || is_currency(unit_) ||
                               (largest_unmarked_ >= 10 && largest_unmarked_ < 1000);
        point_groups_ = may_group ? std::nullopt : std::optional(false);
    }
}

std::optional<CellNumber> NumberStyle::read(std::string_view cell) const {
    if (numbers_ == 0) {
        return std::nullopt;
    }
    if (!has_decorated_ && (!has_marks_ || point_groups_ == false)) {  // as in most columns
        const std::optional<double> plain = parse_finite(cell);
        return plain ? std::optional(CellNumber{*plain}) : std::nullopt;
    }
    std::optional<WrittenNumber> number = WrittenNumber::parse(cell);
    if (!number) {
        return std::nullopt;
    }
    auto& [by_point, by_comma, unit] = *number;
    if (!unit.empty() && unit != unit_ && !is_money_or_percent(unit)) {
        return std::nullopt;
    }
    if (!by_point || !by_comma || by_point == by_comma) {
        return CellNumber{by_point.value_or(by_comma.value_or(0)), std::nullopt, std::move(unit)};
    }
    const bool has_point = std::abs(*by_point) < std::abs(*by_comma);
    const double fraction = has_point ? *by_point : *by_comma;
    const double thousands = has_point ? *by_comma : *by_point;
    if (const std::optional<bool>& groups = has_point ? point_groups_ : comma_groups_) {
        return CellNumber{*groups ? thousands : fraction, std::nullopt, std::move(unit)};
    }
    return CellNumber{fraction, thousands, std::move(unit)};
}

}  // namespace dusknet
