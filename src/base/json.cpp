#include "base/json.h"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

namespace dusknet {

struct Json::Tree {
    nlohmann::ordered_json root;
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
        tree_->root = nlohmann::ordered_json::parse(fmt::format("{:.7g}", number));
    }
}

Json::Json(const Json& other) : tree_(std::make_unique<Tree>(*other.tree_)) {}

Json::~Json() = default;

Json Json::object(std::initializer_list<std::pair<std::string_view, Json>> fields) {
    Json object;
    object.tree_->root = nlohmann::ordered_json::object();
    for (const auto& [key, value] : fields) {
        object.set(key, value);
    }
    return object;
}

Json Json::array(std::initializer_list<Json> items) {
    Json array;
    array.tree_->root = nlohmann::ordered_json::array();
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
         tree_->root.dump(0, ' ', false, nlohmann::ordered_json::error_handler_t::replace)) {
        if (character != '\n') {
            line += character;
        } else if (line.back() == ',') {
            line += ' ';
        }
    }
    return line;
}

std::string valid_utf8(std::string_view text) {
    return nlohmann::ordered_json::parse(Json(text).text()).get<std::string>();
}

}  // namespace dusknet
