#pragma once

// A thin face on ICU. Inside Dusknet, all text is UTF-8.

#include <string>
#include <string_view>

#include "base/index.h"

namespace dusknet {

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

/// Text in UTF-8, UTF-16 or Windows-1252, as UTF-8 without a byte-order mark. Damaged UTF-8 stays
/// as it is, for valid_utf8_length() to find.
std::string decode_text(std::string bytes);

/// The number of bytes before the first that is not UTF-8.
Index valid_utf8_length(std::string_view bytes);

/// One spelling for names that look the same: accents are composed (NFC), no-break spaces are plain
/// ones, and there are none at the ends. Classes are the same if their normal names are.
std::string normal_name(std::string_view name);

/// The normal name without differences of case, in any alphabet. It is only for comparing.
std::string caseless_name(std::string_view name);

/// The number of code points in UTF-8.
Index count_characters(std::string_view text);

/// Whether the text is one sign such as $ or €.
bool is_currency_sign(std::string_view text);

}  // namespace dusknet
