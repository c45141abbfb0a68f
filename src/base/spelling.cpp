#include "base/spelling.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

namespace dusknet {
namespace {

std::atomic<const Spelling*> spelling_in_use = &in_c;

}  // namespace

void use_spelling(const Spelling& chosen) {
    spelling_in_use = &chosen;
}

const Spelling& spelling() {
    return *spelling_in_use;
}

std::string spell_option(std::string_view name, std::string_view value, const Spelling& how) {
    std::string words(name);
    std::ranges::replace(words, '_', how.between_words);
    return fmt::format("{}{}{}{}", how.before_option, words, value.empty() ? "" : how.before_value,
                       value);
}

std::string spell_flag(std::string_view name) {
    return spell_option(name).append(spelling().after_flag);
}

std::string spell_key(std::string_view assignment) {
    return std::string(spelling().before_key).append(assignment);
}

std::string spell_build(std::string_view settings) {
    return fmt::format("{}{}{}", spelling().before_build, settings, spelling().after_build);
}

}  // namespace dusknet
