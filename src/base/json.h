#pragma once

// A thin face on nlohmann-json, which is so slow to compile that only json.cpp includes it.

#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/index.h"

namespace dusknet {

/// A JSON value that is being put together or read. An object keeps its fields in the order they
/// are set.
class Json {
public:
    /// null
    Json();

    /// Bytes that are not UTF-8 are written as U+FFFD.
    Json(std::string_view text);
    Json(const std::string& text) : Json(std::string_view(text)) {}
    Json(const char* text) : Json(std::string_view(text)) {}

    Json(Index number);

    /// Rounded to the digits that a float has. JSON has no NaN or infinity, so those, and all
    /// beyond a float, are null.
    Json(double number);

    template <class Value>
    Json(const std::optional<Value>& value) : Json(value ? Json(*value) : Json()) {}

    template <class Value>
    Json(const std::vector<Value>& values) : Json(array()) {
        for (const Value& value : values) {
            push_back(value);
        }
    }
    Json(const Json& other);
    Json& operator=(const Json& other);
    ~Json();

    static Json object(std::initializer_list<std::pair<std::string_view, Json>> fields);
    static Json array(std::initializer_list<Json> items = {});

    static Json boolean(bool value);

    /// With all of a double's digits.
    static Json exact(double number);

    /// Takes text in any encoding that decode_text() does. Of two equal keys, the last counts.
    /// Parsing and reading throw if they find anything unexpected. The caller names the file.
    static Json parse(std::string_view text);

    /// Is given the name of a list, and an object in it.
    using RecordVisitor = std::function<void(const std::string&, const Json&)>;

    /// Parses an object whose fields are long lists of objects, holding only one of those at a
    /// time. The text is UTF-8.
    static void for_each_record(std::string_view text, const RecordVisitor& visit);

    bool is_list() const;
    bool has(std::string_view key) const;
    Json field(std::string_view key) const;
    std::vector<std::string> keys() const;
    std::vector<Json> items() const;
    std::string as_string() const;
    double as_number() const;

    /// A string, number, true or false as text, for files that mix them up. Empty for null.
    std::string as_word() const;

    /// Adds a field to an object, or replaces its value.
    void set(std::string_view key, const Json& value);

    void push_back(const Json& item);

    /// On one line.
    std::string text() const;

private:
    struct Tree;
    std::unique_ptr<Tree> tree_;
};

/// The text with U+FFFD in place of any bytes that are not UTF-8.
std::string valid_utf8(std::string_view text);

}  // namespace dusknet
