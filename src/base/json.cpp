#include "base/json.h"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <span>
#include <unordered_map>

#include "base/fail.h"
#include "base/text.h"
#include "base/unicode.h"

namespace dusknet {
namespace {

/// The library prints a few numbers with needless digits, such as 0.37043739999999997. This mends
/// one that ends a line.
std::string with_shortest_number(std::string_view line) {
    const std::string_view last = line.substr(line.rfind(' ') + 1);
    const std::optional<double> number = parse_finite(last);
    if (!number || last.find('.') == std::string_view::npos) {
        return std::string(line);
    }
    return fmt::format("{}{}", line.substr(0, line.size() - last.size()), *number);
}

using JsonValue = nlohmann::ordered_json;

/// Builds a value from the parser's events. The library's own builders search an object for each
/// new key, and a list for each new object, which takes quadratic time.
class JsonBuilder final : public nlohmann::json_sax<JsonValue> {
public:
    /// Is given each object in a list that is a field of the root, in place of that list.
    using RecordTaker = std::function<void(const std::string&, JsonValue)>;

    static JsonValue parse(std::string_view text, RecordTaker take_record = {}) {
        JsonBuilder builder(std::move(take_record));
        JsonValue::sax_parse(text, &builder);
        return std::move(builder.open_.front().items.front());
    }

    bool null() override {
        return add(nullptr);
    }

    bool boolean(bool value) override {
        return add(value);
    }

    bool number_integer(number_integer_t value) override {
        return add(value);
    }

    bool number_unsigned(number_unsigned_t value) override {
        return add(value);
    }

    bool number_float(number_float_t value, const string_t& /*text*/) override {
        return add(value);
    }

    bool string(string_t& value) override {
        return add(value);
    }

    bool binary(binary_t& value) override {
        return add(value);
    }

    bool key(string_t& name) override {
        open_.back().keys.push_back(name);
        return true;
    }

    bool start_object(size_t /*size*/) override {
        return open();
    }

    bool start_array(size_t /*size*/) override {
        if (take_record_ && open_.size() == 1) {
            fail("expected an object, but found an array");
        }
        return open();
    }

    bool end_object() override {
        Open ended = close();
        JsonValue object = JsonValue::object();
        auto& fields = object.get_ref<JsonValue::object_t&>();
        fields.reserve(ended.keys.size());
        for (size_t i = 0; i < ended.keys.size(); ++i) {
            fields.emplace_back(std::move(ended.keys[i]), std::move(ended.items[i]));
        }
        if (take_record_ && open_.size() == 3 && open_.back().keys.empty()) {
            take_record_(open_[1].keys.back(), std::move(object));
            return true;
        }
        return add(std::move(object));
    }

    bool end_array() override {
        return add(close().items);
    }

    bool parse_error(size_t /*position*/, const std::string& /*token*/,
                     const JsonValue::exception& error) override {
        fail("it is not JSON: {}", error.what());
    }

private:
    /// An array or object that has not ended.
    struct Open {
        std::vector<std::string> keys;
        JsonValue::array_t items;
    };

    explicit JsonBuilder(RecordTaker take_record) : take_record_(std::move(take_record)) {}

    bool add(JsonValue value) {
        open_.back().items.push_back(std::move(value));
        return true;
    }

    bool open() {
        constexpr size_t deepest = 100;  // copying recurses, so more could overflow the stack
        if (open_.size() > deepest) {
            fail("it is nested more than {} deep", deepest);
        }
        open_.emplace_back();
        return true;
    }

    Open close() {
        Open ended = std::move(open_.back());
        open_.pop_back();
        return ended;
    }

    RecordTaker take_record_;
    std::vector<Open> open_{1};  // the first holds the root
};

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): making a null value cannot throw
struct Json::Tree {
    static constexpr size_t few_fields = 16;

    JsonValue root;
    std::unordered_map<std::string, size_t> places;  // of the fields, if there are more than a few

    static Json holding(JsonValue value) {
        Json json;
        json.tree_->assign(std::move(value));
        return json;
    }

    void assign(JsonValue value) {
        root = std::move(value);
        for (size_t i = 0; root.is_object() && root.size() > few_fields && i < root.size(); ++i) {
            places[fields()[i].first] = i;
        }
    }

    std::span<const JsonValue::object_t::value_type> fields() const {
        require(root.is_object(), "an object");
        const auto& all = root.get_ref<const JsonValue::object_t&>();
        return {all.data(), all.size()};
    }

    /// The last field of that name, or null. Those that were set are not in `places`.
    const JsonValue* find(std::string_view key) const {
        if (const auto found = places.find(std::string(key)); found != places.end()) {
            return &fields()[found->second].second;
        }
        for (size_t i = root.is_object() ? root.size() : 0; i > places.size(); --i) {
            if (fields()[i - 1].first == key) {
                return &fields()[i - 1].second;
            }
        }
        return nullptr;
    }

    void require(bool is_of_type, std::string_view type) const {
        if (!is_of_type) {
            fail("expected {}, but found a value of type {}", type, root.type_name());
        }
    }
};

Json::Json() : tree_(std::make_unique<Tree>()) {}

Json::Json(std::string_view text) : Json() {
    tree_->root = text;
}

Json::Json(Index number) : Json() {
    tree_->root = number;
}

Json::Json(double number) : Json() {
    if (std::isfinite(number)) {
        tree_->root = JsonValue::parse(fmt::format("{:.7g}", number));
    }
}

Json::Json(const Json& other) : tree_(std::make_unique<Tree>(*other.tree_)) {}

Json& Json::operator=(const Json& other) {
    tree_ = std::make_unique<Tree>(*other.tree_);
    return *this;
}

Json::~Json() = default;

Json Json::object(std::initializer_list<std::pair<std::string_view, Json>> fields) {
    Json object = Tree::holding(JsonValue::object());
    for (const auto& [key, value] : fields) {
        object.set(key, value);
    }
    return object;
}

Json Json::array(std::initializer_list<Json> items) {
    Json array = Tree::holding(JsonValue::array());
    for (const Json& item : items) {
        array.push_back(item);
    }
    return array;
}

Json Json::boolean(bool value) {
    return Tree::holding(value);
}

Json Json::exact(double number) {
    return Tree::holding(number);
}

Json Json::parse(std::string_view text) {
    return Tree::holding(JsonBuilder::parse(decode_text(std::string(text))));
}

void Json::for_each_record(std::string_view text, const RecordVisitor& visit) {
    JsonBuilder::parse(text, [&](const std::string& list, JsonValue value) {
        visit(list, Tree::holding(std::move(value)));
    });
}

bool Json::is_list() const {
    return tree_->root.is_array();
}

bool Json::has(std::string_view key) const {
    return tree_->find(key) != nullptr;
}

Json Json::field(std::string_view key) const {
    const JsonValue* value = tree_->find(key);
    if (value == nullptr) {
        fail("\"{}\" is missing", key);
    }
    return Tree::holding(*value);
}

std::vector<std::string> Json::keys() const {
    std::vector<std::string> all;
    for (const auto& [key, value] : tree_->fields()) {
        if (tree_->find(key) == &value) {
            all.push_back(key);
        }
    }
    return all;
}

std::vector<Json> Json::items() const {
    tree_->require(tree_->root.is_array(), "an array");
    std::vector<Json> all(tree_->root.size());
    for (size_t i = 0; i < all.size(); ++i) {
        all[i].tree_->assign(tree_->root[i]);
    }
    return all;
}

std::string Json::as_string() const {
    tree_->require(tree_->root.is_string(), "a string");
    return tree_->root.get<std::string>();
}

double Json::as_number() const {
    tree_->require(tree_->root.is_number(), "a number");
    return tree_->root.get<double>();
}

std::string Json::as_word() const {
    const JsonValue& value = tree_->root;
    tree_->require(value.is_primitive(), "a string or a number");
    if (value.is_number_float()) {
        return fmt::to_string(value.get<double>());
    }
    if (value.is_string()) {
        return value.get<std::string>();
    }
    return value.is_null() ? "" : value.dump();
}

void Json::set(std::string_view key, const Json& value) {
    tree_->root[std::string(key)] = value.tree_->root;
}

void Json::push_back(const Json& item) {
    tree_->root.push_back(item.tree_->root);
}

/// The library puts spaces after colons only in its layout of many lines, so those lines are
/// joined. A line break within a string is escaped, and so stays.
std::string Json::text() const {
    const std::string lines = tree_->root.dump(0, ' ', false, JsonValue::error_handler_t::replace);
    std::string line;
    for (std::string_view piece : split(lines, '\n')) {
        const bool has_comma = piece.ends_with(',');
        piece.remove_suffix(has_comma ? 1 : 0);
        line += with_shortest_number(piece) + (has_comma ? ", " : "");
    }
    return line;
}

std::string valid_utf8(std::string_view text) {
    if (valid_utf8_length(text) == std::ssize(text)) {
        return std::string(text);
    }
    return JsonValue::parse(Json(text).text()).get<std::string>();
}

}  // namespace dusknet
