#include "cfg/cfg.h"

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"

namespace dusknet {
namespace {

constexpr size_t most_layers = 10'000;

bool is_blank_or_comment(std::string_view text) {
    return text.empty() || text.starts_with('#') || text.starts_with(';');
}

bool is_net(const std::string& type) {
    return type == "net" || type == "network";
}

std::string section_type(std::string_view line, const std::string& place) {
    const size_t close = line.find(']');
    if (close == std::string_view::npos || !is_blank_or_comment(trim(line.substr(close + 1)))) {
        fail("{}: expected a section such as [convolutional] alone on its line, but found \"{}\"",
             place, excerpt(line));
    }
    return lower_case(trim(line.substr(1, close - 1)));
}

std::pair<std::string, std::string> key_and_value(std::string_view line, const std::string& place) {
    const size_t equals = line.find('=');
    if (equals == std::string_view::npos || trim(line.substr(0, equals)).empty()) {
        fail("{}: expected key=value, but found \"{}\"", place, excerpt(line));
    }
    return {lower_case(trim(line.substr(0, equals))), std::string(trim(line.substr(equals + 1)))};
}

}  // namespace

void Cfg::set(std::string_view assignment) {
    const std::string place(Section::command_line);
    auto [key, value] = key_and_value(assignment, place);
    net.set(std::move(key), std::move(value), place);
}

std::string Cfg::text() const {
    std::string all = net.text();
    for (const Section& layer : layers) {
        all += '\n' + layer.text();
    }
    return all;
}

Cfg read_cfg(const std::string& path) {
    return parse_cfg(read_lines(path, "cfg"), path);
}

Section read_keys(const std::string& path, const std::string& type) {
    Section keys(type, path);
    for (Index number = 1;
         const std::string& line : read_lines(path, fmt::format(".{} file", type))) {
        const std::string place = fmt::format("{}:{}", path, number++);
        if (!is_blank_or_comment(line)) {
            auto [key, value] = key_and_value(line, place);
            keys.add(std::move(key), std::move(value), place);
        }
    }
    return keys;
}

Cfg parse_cfg(const std::vector<std::string>& lines, const std::string& path) {
    std::vector<Section> sections;
    for (size_t i = 0; i < lines.size(); ++i) {
        const std::string_view line = trim(lines[i]);
        if (is_blank_or_comment(line)) {
            continue;
        }
        const std::string place = fmt::format("{}:{}", path, i + 1);
        const std::string type = line.starts_with('[') ? section_type(line, place) : "";
        if (sections.empty() && !is_net(type)) {
            fail("{}: a cfg begins with [net], but this one begins with \"{}\"", place,
                 excerpt(line));
        }
        if (!line.starts_with('[')) {
            auto [key, value] = key_and_value(line, place);
            sections.back().add(std::move(key), std::move(value), place);
        } else if (!sections.empty() && is_net(type)) {
            fail("{}: a cfg has only one [net] section", place);
        } else if (sections.size() > most_layers) {
            fail("{}: more than {} layers, which is the limit", place, most_layers);
        } else {
            sections.emplace_back(type, place);
        }
    }
    if (sections.size() < 2) {
        fail("{} has no layers: a cfg is a [net] section, then a section for each layer", path);
    }
    Section net = std::move(sections.front());
    sections.erase(sections.begin());
    return {path, std::move(net), std::move(sections)};
}

}  // namespace dusknet
