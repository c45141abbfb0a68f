#include "convert/hub/hub_settings.h"

#include <algorithm>
#include <cctype>

#include "base/files.h"
#include "base/system/process.h"
#include "base/text.h"

namespace dusknet {
namespace {

std::string variable_or(const char* name, const std::string& fallback) {
    const std::string value = environment_variable(name);
    return value.empty() ? fallback : value;
}

/// Replaces a leading ~ or ~USER. No shell has done that to a value from a Dockerfile or a service.
std::string expand_home(const std::string& path) {
    if (!path.starts_with('~')) {
        return path;
    }
    const std::string tilde = path.substr(0, with_forward_slashes(path).find('/'));
    return home_folder(tilde) + path.substr(tilde.size());
}

/// Replaces each $NAME and ${NAME} that is set.
std::string expand_variables(std::string path) {
    const auto is_of_name = [](unsigned char letter) {
        return std::isalnum(letter) != 0 || letter == '_';
    };
    for (size_t at = 0; (at = path.find('$', at)) != std::string::npos;) {
        const bool has_braces = path[at + 1] == '{';
        const auto begin = path.begin() + at + (has_braces ? 2 : 1);
        const std::string name(begin, std::find_if_not(begin, path.end(), is_of_name));
        const std::string mention = has_braces ? "${" + name + "}" : "$" + name;
        const std::optional<std::string> value = find_variable(name);
        if (value && path.compare(at, mention.size(), mention) == 0) {
            path.replace(at, mention.size(), *value);
            at += value->size();
        } else {
            ++at;
        }
    }
    return path;
}

std::string path_variable_or(const char* name, const std::string& fallback) {
    return expand_variables(expand_home(variable_or(name, fallback)));
}

std::string hub_home() {
    return path_variable_or("HF_HOME", variable_or("XDG_CACHE_HOME", "~/.cache") + "/huggingface");
}

}  // namespace

std::string hub_endpoint() {
    const std::string endpoint = variable_or("HF_ENDPOINT", "https://huggingface.co");
    return endpoint.substr(0, endpoint.find_last_not_of('/') + 1);
}

std::string hub_cache_folder() {
    return path_variable_or("HF_HUB_CACHE",
                            variable_or("HUGGINGFACE_HUB_CACHE", hub_home() + "/hub"));
}

std::string hub_token() {
    std::string token = variable_or("HF_TOKEN", environment_variable("HUGGING_FACE_HUB_TOKEN"));
    const std::string path = path_variable_or("HF_TOKEN_PATH", hub_home() + "/token");
    if (token.empty() && is_file(path)) {
        token = read_text(path, "token");
    }
    std::erase_if(token, [](char letter) { return letter == '\r' || letter == '\n'; });
    return std::string(trim(token));
}

std::string hub_offline_variable() {
    const char* name =
        environment_variable("HF_HUB_OFFLINE").empty() ? "TRANSFORMERS_OFFLINE" : "HF_HUB_OFFLINE";
    const std::string value = lower_case(environment_variable(name));
    return value == "1" || value == "true" || value == "yes" || value == "on" ? name : "";
}

}  // namespace dusknet
