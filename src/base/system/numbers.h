#pragma once

// std::from_chars(), which the C++ libraries of macOS and Emscripten have only for integers.

#include <charconv>

#include "base/index.h"

#ifndef __cpp_lib_to_chars
#include <locale>
#include <string>
#endif

namespace dusknet {

inline std::from_chars_result read_number(const char* begin, const char* end, Index& value) {
    return std::from_chars(begin, end, value);
}

inline std::from_chars_result read_number(const char* begin, const char* end, double& value) {
#ifdef __cpp_lib_to_chars
    return std::from_chars(begin, end, value);
#else
    // strtod() would also take spaces, a plus sign and hexadecimal.
    const std::string text(begin, end);
    if (text.empty() || text[0] == '+' || text.find_first_not_of("0123456789.eE+-") != text.npos) {
        return {begin, std::errc::invalid_argument};
    }
    static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
    char* stop = nullptr;
    value = strtod_l(text.c_str(), &stop, plain);
    return {begin + (stop - text.c_str()), std::errc{}};
#endif
}

}  // namespace dusknet
