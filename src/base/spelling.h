#pragma once

// How a message names an option. The library gives the bare name, such as "max_drop", and these
// spell it as the reader would type it. A finished message is never rewritten.

#include <string>
#include <string_view>

namespace dusknet {

/// How options are typed. The defaults are the C API's.
struct Spelling {
    std::string_view before_option{};
    char between_words = '_';
    std::string_view before_value = "=";
    std::string_view after_flag = "=1";
    std::string_view before_key{};  // of [net]
    std::string_view before_build = "make ";
    std::string_view after_build{};
};

inline constexpr Spelling in_c{};
inline constexpr Spelling in_commands{"--", '-', " ", "", "--set "};
inline constexpr Spelling in_python{
    .after_flag = "=True", .before_build = "", .after_build = " pip install ."};

/// Like a locale, it is chosen once for the whole process. At first it is C's.
void use_spelling(const Spelling& chosen);
const Spelling& spelling();

/// `--max-drop` or `max_drop`; and with a value, `--max-drop 2` or `max_drop=2`.
std::string spell_option(std::string_view name, std::string_view value = {},
                         const Spelling& how = spelling());

/// `--fit`, `fit=1` or `fit=True`.
std::string spell_flag(std::string_view name);

/// An override of [net]: `--set epochs=5` or `epochs=5`.
std::string spell_key(std::string_view assignment);

/// `make GPU=1` or `GPU=1 pip install .`
std::string spell_build(std::string_view settings);

}  // namespace dusknet
