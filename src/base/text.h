#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/index.h"
#include "base/system/shell.h"

namespace dusknet {

std::string_view trim(std::string_view text);

/// Lower-cases ASCII letters and leaves other bytes alone.
std::string lower_case(std::string_view text);

/// The trimmed pieces between separators.
std::vector<std::string_view> split(std::string_view text, char separator);

/// Removes and returns the first word, where words are parted by spaces and tabs. Empty at the end.
std::string_view take_word(std::string_view& text);

/// The pieces, with the separator between them.
std::string join(const std::vector<std::string>& pieces, std::string_view separator);
std::string join(const std::vector<Index>& numbers, std::string_view separator);

/// The whole text as a number, or nothing. Neither depends on the locale.
std::optional<Index> parse_integer(std::string_view text);
std::optional<double> parse_finite(std::string_view text);

/// Parses a number without a unit or thousands marks, and with either decimal mark.
std::optional<double> parse_plain_number(std::string_view cell);

/// The candidate that `word` is most likely a misspelling of, if one is close.
std::optional<std::string_view> nearest_name(std::string_view word,
                                             const std::vector<std::string_view>& candidates);

/// "Did you mean b? The choices are a, b and c."
std::string suggest_choices(std::string_view word, const std::vector<std::string_view>& choices);

/// A piece of a file made fit for a one-line message: shortened, with control bytes escaped.
std::string excerpt(std::string_view text);

/// "1.5 GB"
std::string describe_bytes(double bytes);

/// "45 s", "3 min 20 s", "2 h 5 min", "12 days"
std::string describe_duration(double seconds);

/// "1 image", "2 images"
std::string count_of(Index count, std::string_view noun);

/// One word of a shell command, quoted only if it needs to be.
std::string shell_word(std::string_view text, Shell shell = usual_shell());

/// The words of a command, each quoted like that.
std::string shell_line(const std::vector<std::string>& words, Shell shell = usual_shell());

/// A CSV cell, for writing between commas. Text that a spreadsheet would run as a formula gets an
/// apostrophe before it.
std::string as_csv_cell(std::string_view text);

}  // namespace dusknet
