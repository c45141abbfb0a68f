#include "cfg/section.h"

#include <numeric>
#include <set>

#include "base/fail.h"
#include "base/files.h"
#include "base/lists.h"
#include "base/spelling.h"
#include "base/text.h"

namespace dusknet {
namespace {

constexpr size_t most_keys = 1000;

}  // namespace

void Section::add(std::string key, std::string value, std::string place) {
    if (entries_.size() + repeats_.size() >= most_keys) {
        fail("{}: [{}] has more than {} keys", place, excerpt(type_), most_keys);
    }
    if (const Entry* first = find(key)) {
        repeats_.push_back(fmt::format("{}: {} is set twice; the first value, {}, is used", place,
                                       excerpt(key), excerpt(first->value)));
        return;
    }
    entries_.push_back({std::move(key), std::move(value), std::move(place)});
}

void Section::set(std::string key, std::string value, std::string place) {
    const auto found = std::ranges::find(entries_, key, &Entry::key);
    if (found != entries_.end()) {
        *found = {std::move(key), std::move(value), std::move(place)};
    } else {
        add(std::move(key), std::move(value), std::move(place));
    }
}

void Section::remove(std::string_view key) {
    std::erase_if(entries_, [&](const Entry& entry) { return entry.key == key; });
}

const Section::Entry* Section::find(std::string_view key) const {
    const auto found = std::ranges::find(entries_, key, &Entry::key);
    return found == entries_.end() ? nullptr : &*found;
}

bool Section::has(std::string_view key) {
    if (!contains(known_keys_, key)) {
        known_keys_.push_back(key);
    }
    return find(key) != nullptr;
}

bool Section::is_overridden(std::string_view key) const {
    return find(key) != nullptr && find(key)->place == command_line;
}

std::string Section::settings(Keys left_out) const {
    std::set<std::string> lines;
    for (const Entry& entry : entries_) {
        if (!contains(left_out, entry.key)) {
            lines.insert(fmt::format("{}={}\n", entry.key, lower_case(without_comment(entry.key))));
        }
    }
    return std::accumulate(lines.begin(), lines.end(), fmt::format("[{}]\n", type_));
}

std::string Section::text() const {
    std::string text = fmt::format("[{}]\n", type_);
    for (const Entry& entry : entries_) {
        text += fmt::format("{}={}\n", entry.key, entry.value);
    }
    return text;
}

std::string_view Section::without_comment(std::string_view key) const {
    const std::string_view value = find(key)->value;
    return trim(value.substr(0, value.find_first_of("#;")));
}

/// The end of an error about one item of a list.
std::string Section::naming_item(std::string_view key, std::string_view item) const {
    return item == without_comment(key) ? "" : fmt::format(", but one is \"{}\"", excerpt(item));
}

Index Section::parse_integer_in(std::string_view key, std::string_view text, Bounds<Index> bounds) {
    const auto expected = [&] {
        return fmt::format("expected a whole number from {} to {}{}", bounds.least, bounds.most,
                           naming_item(key, text));
    };
    // Scripts that write cfgs leave numbers such as 4800.0.
    const std::optional<double> value = parse_finite(text);
    if (!value) {
        reject(key, expected());
    }
    const auto whole = static_cast<Index>(
        std::clamp(*value, static_cast<double>(bounds.least), static_cast<double>(bounds.most)));
    if (static_cast<double>(whole) != *value) {
        object_to(key, expected());
    }
    return whole;
}

double Section::parse_number_in(std::string_view key, std::string_view text,
                                Bounds<double> bounds) {
    const std::optional<double> value = parse_finite(text);
    if (!value) {
        reject(key, text.find(',') == std::string_view::npos
                        ? "expected a number such as 0.5 or 1e-3" + naming_item(key, text)
                        : "expected one number, with a point for decimals as in 0.01");
    }
    if (*value < bounds.least || *value > bounds.most) {
        object_to(key, fmt::format("expected a number from {} to {}{}", bounds.least, bounds.most,
                                   naming_item(key, text)));
    }
    return std::clamp(*value, bounds.least, bounds.most);
}

Index Section::integer(std::string_view key, Index fallback, Bounds<Index> bounds) {
    return has(key) ? parse_integer_in(key, without_comment(key), bounds) : fallback;
}

double Section::number(std::string_view key, double fallback, Bounds<double> bounds) {
    return has(key) ? parse_number_in(key, without_comment(key), bounds) : fallback;
}

bool Section::flag(std::string_view key) {
    if (!has(key)) {
        return false;
    }
    const std::optional<Index> value = parse_integer(without_comment(key));
    if (!value || *value < 0) {
        reject(key, "expected 1 for on or 0 for off");
    }
    return *value != 0;
}

std::vector<std::string_view> Section::list(std::string_view key) {
    if (!has(key)) {
        return {};
    }
    std::vector<std::string_view> items = split(without_comment(key), ',');
    if (items.size() > 1 && items.back().empty()) {
        items.pop_back();
    }
    return items;
}

std::vector<Index> Section::integers(std::string_view key, Bounds<Index> bounds) {
    return transformed(list(key), [&](auto item) { return parse_integer_in(key, item, bounds); });
}

std::vector<double> Section::numbers(std::string_view key, Bounds<double> bounds) {
    return transformed(list(key), [&](auto item) { return parse_number_in(key, item, bounds); });
}

std::string Section::word(std::string_view key, std::string_view fallback) {
    return lower_case(has(key) ? without_comment(key) : fallback);
}

std::vector<std::string> Section::words(std::string_view key) {
    return transformed(list(key), lower_case);
}

std::string Section::path(std::string_view key, const std::string& folder) {
    if (!has(key) || find(key)->value.empty()) {
        return {};
    }
    const Entry& entry = *find(key);
    return entry.place == command_line ? entry.value : join_path(folder, entry.value);
}

size_t Section::choose(std::string_view key, const std::vector<std::string_view>& names,
                       Keys unsupported) {
    const std::string chosen = word(key, "");
    if (contains(unsupported, chosen)) {
        reject(key, "this is not supported. " + suggest_choices("", names));
    }
    if (!contains(names, chosen)) {
        reject(key, "unknown value. " + suggest_choices(chosen, names));
    }
    return std::find(names.begin(), names.end(), chosen) - names.begin();
}

void Section::ignore(Keys keys) {
    for (const std::string_view key : keys) {
        has(key);
    }
}

std::optional<std::string> Section::objection(std::string_view key, std::string_view off) {
    const std::string value = word(key, off);
    if (value == off || (parse_finite(off) && parse_finite(value) == parse_finite(off))) {
        return std::nullopt;
    }
    return off.empty() ? "remove it" : fmt::format("remove it or set it to {}", off);
}

void Section::refuse(Keys keys, std::string_view off) {
    for (const std::string_view key : keys) {
        if (const auto remedy = objection(key, off)) {
            reject(key, "this Darknet option is not supported; " + *remedy);
        }
    }
}

void Section::refuse_in_training(Keys keys, std::string_view off) {
    for (const std::string_view key : keys) {
        if (const auto remedy = objection(key, off)) {
            training_obstacles_.push_back(
                about(key, "this Darknet option is not supported in training; " + *remedy));
        }
    }
}

void Section::skip_in_training(Keys keys, std::string_view off) {
    for (const std::string_view key : keys) {
        if (objection(key, off)) {
            training_warnings_.push_back(about(key, "this network is trained without that option"));
        }
    }
}

void Section::read_for_training(const std::function<void()>& read) {
    try {
        read();
    } catch (const Error& error) {
        training_obstacles_.emplace_back(error.what());
    }
}

std::string Section::about(std::string_view key, std::string_view reason) const {
    const Entry* entry = find(key);
    if (entry == nullptr) {
        return fmt::format("{}: [{}] {}: {}{}", place_, type_, key, reason, misspelling_of({key}));
    }
    if (entry->place == command_line) {
        return fmt::format("{}={}: {}", spell_key(key), excerpt(entry->value), reason);
    }
    return fmt::format("{}: [{}] {}={}: {}", entry->place, type_, key, excerpt(entry->value),
                       reason);
}

void Section::reject(std::string_view reason) const {
    fail("{}: [{}]: {}", place_, excerpt(type_), reason);
}

void Section::reject(std::string_view key, std::string_view reason) const {
    throw Error(about(key, reason));
}

void Section::object_to(std::string_view key, std::string_view reason) {
    if (!reads_training_keys_) {
        reject(key, reason);
    }
    training_obstacles_.push_back(about(key, reason));
}

std::string Section::misspelling_of(Keys missing) const {
    for (const Entry& entry : entries_) {
        if (const auto nearest = nearest_name(entry.key, missing);
            nearest && find(*nearest) == nullptr) {
            return fmt::format(". There is {} in {}. Did you mean {}?", excerpt(entry.key),
                               entry.place, *nearest);
        }
    }
    return {};
}

void Section::reject_unknown_overrides() const {
    for (const Entry& entry : entries_) {
        if (entry.place == command_line && !contains(known_keys_, entry.key)) {
            const auto nearest = nearest_name(entry.key, known_keys_);
            reject(entry.key,
                   entry.key == "device"
                       ? "there is no such key; use " + spell_option("device")
                       : fmt::format("there is no such key.{} The keys of layers can be changed "
                                     "only in the cfg",
                                     nearest ? fmt::format(" Did you mean {}?", *nearest) : ""));
        }
    }
}

std::vector<std::string> Section::warnings() const {
    std::vector<std::string> warnings = repeats_;
    for (const Entry& entry : entries_) {
        if (!contains(known_keys_, entry.key)) {
            const auto nearest = nearest_name(entry.key, known_keys_);
            warnings.push_back(fmt::format(
                "{}: [{}] has no key {}, so it is ignored.{}", entry.place, type_,
                excerpt(entry.key), nearest ? fmt::format(" Did you mean {}?", *nearest) : ""));
        }
    }
    return warnings;
}

}  // namespace dusknet
