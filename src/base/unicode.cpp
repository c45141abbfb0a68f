#include "base/unicode.h"

#include <unicode/locid.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/ucsdet.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <span>

#include "base/fail.h"
#include "base/text.h"

namespace dusknet {
namespace {

void require_icu_success(UErrorCode status) {
    if (U_FAILURE(status)) {
        fail("ICU could not handle the text: {}", u_errorName(status));
    }
}

/// ICU counts in 32 bits, and UTF-8 may take three bytes for each one that it is made from.
std::int32_t icu_length(std::string_view bytes) {
    constexpr Index longest = Index{512} << 20;
    if (std::ssize(bytes) > longest) {
        fail("text of more than {} MB must be saved as UTF-8", longest >> 20);
    }
    return static_cast<std::int32_t>(bytes.size());
}

/// ICU knows Unicode's encodings by their structure. Others it guesses from how common letters are,
/// which a list of names or numbers does not show, so only a certain guess counts.
std::string detect_encoding(std::string_view bytes) {
    constexpr std::int32_t plausible = 20;
    constexpr std::int32_t certain = 100;
    UErrorCode status = U_ZERO_ERROR;
    const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
    ucsdet_setText(detector.getAlias(), bytes.data(), icu_length(bytes), &status);
    std::int32_t count = 0;
    const UCharsetMatch** matches = ucsdet_detectAll(detector.getAlias(), &count, &status);
    for (const UCharsetMatch* match : std::span(matches, count)) {
        std::string name = ucsdet_getName(match, &status);
        if (ucsdet_getConfidence(match, &status) >=
            (name.starts_with("UTF") ? plausible : certain)) {
            return name;
        }
    }
    return "windows-1252";
}

std::string as_utf8(const icu::UnicodeString& text) {
    if (text.isBogus() != 0) {
        throw std::bad_alloc();
    }
    std::string bytes;
    text.toUTF8String(bytes);
    return bytes;
}

bool is_ascii(std::string_view text) {
    return std::all_of(text.begin(), text.end(), [](unsigned char byte) { return byte < 0x80; });
}

std::string normalized(icu::UnicodeString name) {
    for (const char16_t no_break_space : {u'\u00a0', u'\u2007', u'\u202f'}) {
        name.findAndReplace(no_break_space, u' ');
    }
    UErrorCode status = U_ZERO_ERROR;
    const icu::Normalizer2* composer = icu::Normalizer2::getNFCInstance(status);
    require_icu_success(status);
    return std::string(trim(as_utf8(composer->normalize(name, status))));
}

}  // namespace

std::string decode_text(std::string bytes) {
    // The zero bytes of UTF-16 would pass as UTF-8.
    if (valid_utf8_length(bytes) < std::ssize(bytes) || bytes.find('\0') != std::string::npos) {
        if (const std::string encoding = detect_encoding(bytes); encoding != "UTF-8") {
            bytes = as_utf8({bytes.data(), icu_length(bytes), encoding.c_str()});
        }
    }
    bytes.erase(0, bytes.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
    return bytes;
}

std::string normal_name(std::string_view name) {
    if (is_ascii(name)) {
        return std::string(trim(name));
    }
    // A folder's name may be in another encoding than UTF-8.
    return normalized(icu::UnicodeString::fromUTF8(decode_text(std::string(name))));
}

std::string caseless_name(std::string_view name) {
    if (is_ascii(name)) {
        return lower_case(trim(name));
    }
    // Folding would also take "Maße" for "Masse".
    return normalized(
        icu::UnicodeString::fromUTF8(normal_name(name)).toLower(icu::Locale::getRoot()));
}

Index count_characters(std::string_view text) {
    return icu::UnicodeString::fromUTF8(text).countChar32();
}

bool is_currency_sign(std::string_view text) {
    const icu::UnicodeString sign = icu::UnicodeString::fromUTF8(text);
    return sign.length() == 1 && u_charType(sign[0]) == U_CURRENCY_SYMBOL;
}

}  // namespace dusknet
