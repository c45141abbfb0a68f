#include "api/options.h"

#include "base/fail.h"
#include "base/text.h"

namespace dusknet {

Options::Options(const char* const* list) {
    for (; list != nullptr && *list != nullptr; ++list) {
        rest_.emplace_back(*list);
    }
}

std::string Options::key_of(std::string_view option) {
    return lower_case(trim(option.substr(0, option.find('='))));
}

std::optional<std::string> Options::text(std::string_view key) {
    known_.push_back(key);
    std::optional<std::string> value;
    std::erase_if(rest_, [&](const std::string& option) {
        const size_t equals = option.find('=');
        const bool matches = equals != std::string::npos && key_of(option) == key;
        if (matches) {
            value = option.substr(equals + 1);
        }
        return matches;
    });
    return value;
}

std::optional<Index> Options::integer(std::string_view key, Bounds<Index> bounds) {
    const std::optional<std::string> given = text(key);
    const std::optional<Index> value = given ? parse_integer(trim(*given)) : std::nullopt;
    if (given && (!value || *value < bounds.least || *value > bounds.most)) {
        fail("{}={}: expected a whole number from {} {}", key, excerpt(*given), bounds.least,
             bounds.most < largest_count ? fmt::format("to {}", bounds.most) : "up");
    }
    return value;
}

std::optional<double> Options::number(std::string_view key, double most) {
    const std::optional<std::string> given = text(key);
    const std::optional<double> value = given ? parse_finite(trim(*given)) : std::nullopt;
    if (given && (!value || *value < 0 || *value > most)) {
        fail("{}={}: expected a number from 0 to {}", key, excerpt(*given), most);
    }
    return value;
}

bool Options::flag(std::string_view key) {
    return integer(key, {0, 1}) == 1;
}

void Options::reject_rest() const {
    if (!rest_.empty()) {
        fail("{}: there is no such option. {}", excerpt(rest_.front()),
             suggest_choices(key_of(rest_.front()), known_));
    }
}

}  // namespace dusknet
