#include "base/json.h"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

namespace dusknet {

/// With floats for its numbers, so that it prints no more digits than those have.
using JsonTree = nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool,
                                      std::int64_t, std::uint64_t, float>;

struct Json::Tree {
    JsonTree root;
};

Json::Json() : tree_(std::make_unique<Tree>()) {}

Json::Json(std::string_view text) : Json() {
    tree_->root = text;
}

Json::Json(Index number) : Json() {
    tree_->root = number;
}

Json::Json(double number) : Json() {
    if (std::abs(number) < std::numeric_limits<float>::max()) {
        tree_->root = JsonTree::parse(fmt::format("{:.7g}", number));
    }
}

Json::Json(const Json& other) : tree_(std::make_unique<Tree>(*other.tree_)) {}

Json::~Json() = default;

Json Json::object(std::initializer_list<std::pair<std::string_view, Json>> fields) {
    Json object;
    object.tree_->root = JsonTree::object();
    for (const auto& [key, value] : fields) {
        object.set(key, value);
    }
    return object;
}

Json Json::array(std::initializer_list<Json> items) {
    Json array;
    array.tree_->root = JsonTree::array();
    for (const Json& item : items) {
        array.push_back(item);
    }
    return array;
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
    std::string line;
    for (const char character :
         tree_->root.dump(0, ' ', false, JsonTree::error_handler_t::replace)) {
        if (character != '\n') {
            line += character;
        } else if (line.back() == ',') {
            line += ' ';
        }
    }
    return line;
}

std::string valid_utf8(std::string_view text) {
    return JsonTree::parse(Json(text).text()).get<std::string>();
}

}  // namespace dusknet
