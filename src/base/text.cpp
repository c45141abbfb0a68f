#include "base/text.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "base/lists.h"
#include "base/system/numbers.h"

namespace dusknet {
namespace {

template <class Number>
std::optional<Number> parse(std::string_view text) {
    if (text.starts_with('+') && !text.starts_with("+-")) {
        text.remove_prefix(1);
    }
    Number value{};
    const char* end = text.data() + text.size();
    const auto [stop, error] = read_number(text.data(), end, value);
    if (error != std::errc{} || stop != end) {
        return std::nullopt;
    }
    return value;
}

/// The fewest insertions, deletions, replacements and swaps of neighbours that turn a into b.
size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
    for (size_t i = 0; i <= a.size(); ++i) {
        for (size_t j = 0; j <= b.size(); ++j) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            const size_t replace = cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
            cost[i][j] = std::min({replace, cost[i - 1][j] + 1, cost[i][j - 1] + 1});
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
                cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
            }
        }
    }
    return cost[a.size()][b.size()];
}

std::string in_single_quotes(std::string_view text) {
    std::string quoted = "'";
    for (const char letter : text) {
        quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
    }
    return quoted + "'";
}

/// On Windows, backslashes are doubled only before a quote.
std::string in_double_quotes(std::string_view text) {
    std::string quoted = "\"";
    size_t backslashes = 0;
    for (const char letter : text) {
        quoted.append(letter == '"' ? backslashes + 1 : 0, '\\') += letter;
        backslashes = letter == '\\' ? backslashes + 1 : 0;
    }
    return quoted.append(backslashes, '\\') + '"';
}

}  // namespace

std::string_view trim(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    const size_t first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos) {
        return {};
    }
    return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower) {
        if (letter >= 'A' && letter <= 'Z') {
            letter = static_cast<char>(letter - 'A' + 'a');
        }
    }
    return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> pieces;
    for (size_t start = 0; start <= text.size();) {
        const size_t end = std::min(text.find(separator, start), text.size());
        pieces.push_back(trim(text.substr(start, end - start)));
        start = end + 1;
    }
    return pieces;
}

std::string_view take_word(std::string_view& text) {
    const auto is_blank = [](char byte) {
        return byte == ' ' || byte == '\t';
    };
    text.remove_prefix(std::find_if_not(text.begin(), text.end(), is_blank) - text.begin());
    const std::string_view word =
        text.substr(0, std::find_if(text.begin(), text.end(), is_blank) - text.begin());
    text.remove_prefix(word.size());
    return word;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
    std::string text;
    for (size_t i = 0; i < pieces.size(); ++i) {
        text.append(i > 0 ? separator : "").append(pieces[i]);
    }
    return text;
}

std::string join(const std::vector<Index>& numbers, std::string_view separator) {
    return join(transformed(numbers, [](Index one) { return std::to_string(one); }), separator);
}

std::optional<Index> parse_integer(std::string_view text) {
    return parse<Index>(text);
}

std::optional<double> parse_finite(std::string_view text) {
    const std::optional<double> value = parse<double>(text);
    return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<double> parse_plain_number(std::string_view cell) {
    const size_t comma = cell.find(',');
    if (comma == std::string_view::npos) {
        return parse_finite(cell);
    }
    std::string with_point(cell);
    with_point[comma] = '.';
    return parse_finite(with_point);
}

std::optional<std::string_view> nearest_name(std::string_view word,
                                             const std::vector<std::string_view>& candidates) {
    constexpr size_t longest_name = 40;
    word = word.substr(0, longest_name);
    std::optional<std::string_view> nearest;
    size_t least = word.size() / 3 + 2;
    for (const std::string_view candidate : candidates) {
        const size_t distance = edit_distance(word, candidate);
        if (distance < least) {
            least = distance;
            nearest = candidate;
        }
    }
    return nearest;
}

std::string suggest_choices(std::string_view word, const std::vector<std::string_view>& choices) {
    std::string text;
    if (const auto nearest = nearest_name(word, choices); nearest && !word.empty()) {
        text = fmt::format("Did you mean {}? ", *nearest);
    }
    text += "The choices are ";
    for (size_t i = 0; i < choices.size(); ++i) {
        if (i > 0) {
            text += i + 1 == choices.size() ? " and " : ", ";
        }
        text += choices[i];
    }
    return text + ".";
}

std::string excerpt(std::string_view text) {
    constexpr size_t longest = 60;
    std::string shown;
    // Cfg syntax is ASCII, so escaping the rest exposes look-alikes such as a no-break space.
    for (const char byte : text.substr(0, longest)) {
        const bool printable = byte >= ' ' && byte <= '~';
        shown += printable ? std::string(1, byte)
                           : fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    }
    return text.size() > longest ? shown + "..." : shown;
}

std::string describe_bytes(double bytes) {
    constexpr std::array units{"bytes", "kB", "MB", "GB", "TB", "PB"};
    size_t unit = 0;
    while (bytes >= 999.5 && unit + 1 < units.size()) {
        bytes /= 1000;
        ++unit;
    }
    return fmt::format("{:.3g} {}", bytes, units[unit]);
}

std::string describe_duration(double seconds) {
    constexpr double longest = 1e12;
    const Index whole = std::llround(std::min(seconds, longest));
    if (whole < 60) {
        return fmt::format("{} s", whole);
    }
    if (whole < 3600) {
        return fmt::format("{} min {} s", whole / 60, whole % 60);
    }
    constexpr Index day = 86'400;
    if (whole >= 2 * day) {
        return fmt::format("{} days", (whole + day / 2) / day);
    }
    return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

std::string count_of(Index count, std::string_view noun) {
    const std::string_view plural = noun.ends_with("ss") ? "es" : "s";
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : plural);
}

std::string shell_word(std::string_view text, Shell shell) {
    const std::string plain =
        fmt::format("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.:/{}",
                    shell == Shell::windows ? "\\" : ",@%");
    if (!text.empty() && text.find_first_not_of(plain) == std::string_view::npos) {
        return std::string(text);
    }
    return shell == Shell::windows ? in_double_quotes(text) : in_single_quotes(text);
}

std::string shell_line(const std::vector<std::string>& words, Shell shell) {
    return join(
        transformed(words, [&](const std::string& word) { return shell_word(word, shell); }), " ");
}

std::string as_csv_cell(std::string_view text) {
    const bool is_formula = text.find_first_of("=+-@") == 0 && !parse_plain_number(text);
    std::string cell = is_formula ? "'" : "";
    for (const char byte : text) {
        cell.append(byte == '"' ? 2 : 1, byte);
    }
    return cell.find_first_of(",;\t\"\r\n") == std::string::npos ? cell : '"' + cell + '"';
}

}  // namespace dusknet
