#pragma once

#include <functional>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/index.h"
#include "base/lists.h"

namespace dusknet {

/// The values that a key accepts, both ends included.
template <class Number>
struct Bounds {
    Number least;
    Number most;
};

constexpr Index largest_count = 1'000'000'000;
constexpr Bounds<Index> positive{1, largest_count};
constexpr Bounds<Index> not_negative{0, largest_count};
constexpr Bounds<Index> any_integer{-largest_count, largest_count};
constexpr Bounds<double> any_number{-1e30, 1e30};
constexpr Bounds<double> at_least_zero{0, 1e30};

/// A word that a key accepts, and its meaning.
template <class Value>
struct Named {
    std::string_view name;
    Value value;
};

using Keys = std::initializer_list<std::string_view>;

/// One section of a cfg. Reading a key checks its value, with errors that give the file and line.
/// It also marks the key as known, so that the others can be reported as likely misspellings.
/// Keys are remembered by reference: pass string literals.
class Section {
public:
    /// `place` is where the text came from: "file:line", or command_line.
    Section(std::string type, std::string place)
        : type_(std::move(type)), place_(std::move(place)) {}

    /// Adds a key. If it is there already, the first value stays and a warning is noted.
    void add(std::string key, std::string value, std::string place);

    /// Adds a key, or replaces its value.
    void set(std::string key, std::string value, std::string place);

    void remove(std::string_view key);

    /// In lower case, without the brackets.
    const std::string& type() const {
        return type_;
    }

    bool has(std::string_view key);

    /// Whether the key's value comes from the command line.
    bool is_overridden(std::string_view key) const;

    /// The section in a form that does not depend on order, case or comments.
    std::string settings(Keys left_out) const;

    /// As a cfg would have it.
    std::string text() const;

    Index integer(std::string_view key, Index fallback, Bounds<Index> bounds = positive);
    double number(std::string_view key, double fallback, Bounds<double> bounds = any_number);
    float real(std::string_view key, double fallback, Bounds<double> bounds = any_number) {
        return static_cast<float>(number(key, fallback, bounds));
    }
    bool flag(std::string_view key);

    /// Lists are separated by commas, and are empty if the key is absent.
    std::vector<Index> integers(std::string_view key, Bounds<Index> bounds);
    std::vector<double> numbers(std::string_view key, Bounds<double> bounds);

    /// In lower case.
    std::string word(std::string_view key, std::string_view fallback);
    std::vector<std::string> words(std::string_view key);

    /// Kept as written, with no trailing comment. If written in a file, it starts from `folder`.
    std::string path(std::string_view key, const std::string& folder);

    /// One of `choices`. Darknet's other words for the key are refused as `unsupported`.
    template <class Value>
    Value choice(std::string_view key, Value fallback, const std::vector<Named<Value>>& choices,
                 Keys unsupported = {}) {
        const std::vector<std::string_view> names = transformed(choices, &Named<Value>::name);
        return has(key) ? choices[choose(key, names, unsupported)].value : fallback;
    }

    /// Darknet's keys that make no difference to results here.
    void ignore(Keys keys);

    /// Darknet's keys that we lack: an error unless they have the value that turns them off.
    void refuse(Keys keys, std::string_view off = "0");

    /// Refuses keys that only affect training. The error waits in training_obstacles().
    void refuse_in_training(Keys keys, std::string_view off = "0");

    /// Warns of keys that we lack and training can do without. The warning waits in
    /// training_warnings().
    void skip_in_training(Keys keys, std::string_view off = "0");

    /// Calls `read`, which reads keys that matter only to training. Any error that it throws waits
    /// in training_obstacles().
    void read_for_training(const std::function<void()>& read);

    /// Throws an error about the section, or about one of its keys.
    [[noreturn]] void reject(std::string_view reason) const;
    [[noreturn]] void reject(std::string_view key, std::string_view reason) const;

    /// Rejects a value that is well formed but unsuitable, unless it is among TrainingKeys.
    void object_to(std::string_view key, std::string_view reason);

    /// While one of these lives, the keys that are read matter only to training. An unsuitable
    /// value must then not keep a model from running, so it is brought within bounds, and its error
    /// waits in training_obstacles().
    struct TrainingKeys {
        Section& section;

        explicit TrainingKeys(Section& section) : section(section) {
            section.reads_training_keys_ = true;
        }

        ~TrainingKeys() {
            section.reads_training_keys_ = false;
        }
    };

    /// Throws if the command line has set a key that nothing has asked for.
    void reject_unknown_overrides() const;

    /// For the end of an error about missing keys: points at one that looks like any of them.
    std::string misspelling_of(Keys missing) const;

    /// Repeated keys, and keys that nothing has asked for.
    std::vector<std::string> warnings() const;

    const std::vector<std::string>& training_obstacles() const {
        return training_obstacles_;
    }

    const std::vector<std::string>& training_warnings() const {
        return training_warnings_;
    }

    /// The place of a key that the caller has overridden.
    static constexpr std::string_view command_line = "the options";

private:
    struct Entry {
        std::string key;
        std::string value;
        std::string place;
    };

    const Entry* find(std::string_view key) const;
    std::string_view without_comment(std::string_view key) const;
    std::vector<std::string_view> list(std::string_view key);
    std::string naming_item(std::string_view key, std::string_view item) const;
    Index parse_integer_in(std::string_view key, std::string_view text, Bounds<Index> bounds);
    double parse_number_in(std::string_view key, std::string_view text, Bounds<double> bounds);
    size_t choose(std::string_view key, const std::vector<std::string_view>& names,
                  Keys unsupported);
    std::optional<std::string> objection(std::string_view key, std::string_view off);
    std::string about(std::string_view key, std::string_view reason) const;

    std::string type_;
    std::string place_;
    std::vector<Entry> entries_;
    std::vector<std::string_view> known_keys_;
    std::vector<std::string> repeats_;
    std::vector<std::string> training_obstacles_;
    std::vector<std::string> training_warnings_;
    bool reads_training_keys_ = false;
};

}  // namespace dusknet
