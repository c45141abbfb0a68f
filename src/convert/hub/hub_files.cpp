#include "convert/hub/hub_files.h"

#include <cstdio>

#include "base/download.h"
#include "base/fail.h"
#include "base/files.h"
#include "base/output_files.h"
#include "base/text.h"

// In the hub's cache, a model's folder has refs/main, which holds a commit's hash, and that
// version's files in snapshots/COMMIT. An empty file in .no_exist/COMMIT notes one that it lacks.

namespace dusknet {
namespace {

std::string variable_or(const char* name, const std::string& fallback) {
    const std::string value = environment_variable(name);
    return value.empty() ? fallback : value;
}

std::string hub_home() {
    const std::string caches =
        variable_or("XDG_CACHE_HOME", environment_variable("HOME") + "/.cache");
    return variable_or("HF_HOME", caches + "/huggingface");
}

std::string first_word_of_file(const std::string& path) {
    const std::string text = is_file(path) ? read_file(path) : "";
    return text.substr(0, text.find_first_of(" \r\n"));
}

std::string hub_token() {
    const std::string token = variable_or("HF_TOKEN", first_word_of_file(hub_home() + "/token"));
    return token.substr(0, token.find_first_of("\r\n"));
}

std::string hub_endpoint() {
    const std::string endpoint = variable_or("HF_ENDPOINT", "https://huggingface.co");
    return endpoint.substr(0, endpoint.find_last_not_of('/') + 1);
}

/// The hash becomes part of paths, so anything else counts as none.
std::string if_commit(const std::string& text) {
    return text.size() == 40 && text.find_first_not_of("0123456789abcdef") == std::string::npos
               ? text
               : "";
}

}  // namespace

bool is_hub_name(std::string_view text) {
    const auto is_part = [](std::string_view part) {
        return !part.empty() && part[0] != '.' &&
               lower_case(part).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-") ==
                   std::string::npos;
    };
    const size_t slash = text.find('/');
    return slash != std::string_view::npos && is_part(text.substr(0, slash)) &&
           is_part(text.substr(slash + 1));
}

HubFiles HubFiles::in_folder(const std::string& folder) {
    HubFiles files;
    files.folder_ = folder;
    return files;
}

HubFiles HubFiles::on_hub(const std::string& name, DownloadProgress progress) {
    const size_t slash = name.find('/');
    const std::string offline = lower_case(environment_variable("HF_HUB_OFFLINE"));
    HubFiles files;
    files.folder_ =
        fmt::format("{}/models--{}--{}", variable_or("HF_HUB_CACHE", hub_home() + "/hub"),
                    name.substr(0, slash), name.substr(slash + 1));
    files.name_ = name;
    files.commit_ = if_commit(first_word_of_file(files.folder_ + "/refs/main"));
    files.is_offline_ = offline == "1" || offline == "true" || offline == "yes" || offline == "on";
    files.progress_ = std::move(progress);
    return files;
}

HubFiles HubFiles::other_model(const std::string& name) const {
    HubFiles other = on_hub(name, {});
    other.is_offline_ = is_offline_;
    return other;
}

std::string HubFiles::snapshot() const {
    return name_.empty() ? folder_ : fmt::format("{}/snapshots/{}", folder_, commit_);
}

std::string HubFiles::url_of(const std::string& file) const {
    return fmt::format("{}/{}/resolve/{}/{}", hub_endpoint(), name_,
                       commit_.empty() ? "main" : commit_, file);
}

std::optional<std::string> HubFiles::find(const std::string& file) {
    if (const std::string path = join_path(snapshot(), file); is_file(path)) {
        return read_file(path);
    }
    if (name_.empty() || is_file(fmt::format("{}/.no_exist/{}/{}", folder_, commit_, file))) {
        return std::nullopt;
    }
    if (is_offline_) {
        fail("its {} is not in {}, and HF_HUB_OFFLINE forbids downloading it", file, folder_);
    }
    std::optional<std::string> bytes = fetch(file);
    if (bytes) {
        keep(file, *bytes);
    }
    return bytes;
}

std::string HubFiles::read(const std::string& file) {
    std::optional<std::string> bytes = find(file);
    if (!bytes && !name_.empty() && commit_.empty()) {
        fail("there is no such file or folder, and {} has no such model with a {}", hub_endpoint(),
             file);
    }
    if (!bytes) {
        fail("it has no {}; a model needs config.json and model.safetensors", file);
    }
    return std::move(*bytes);
}

std::optional<std::string> HubFiles::fetch(const std::string& file) {
    constexpr Index most_bytes = 8'000'000'000;
    if (commit_.empty()) {
        commit_ = if_commit(download({url_of(file), hub_token()}).headers["x-repo-commit"]);
    }
    const std::string url = url_of(file);
    const auto show = [&](Index received, Index total) {
        if (progress_) {
            progress_(file, received, total);
        }
    };
    Download answer = download({url, hub_token(), most_bytes, show});
    if (answer.status == 404) {
        return std::nullopt;
    }
    if (answer.status == 401 || answer.status == 403) {
        fail(
            "{} was refused with status {}. Check the name; a private or gated model needs a token "
            "in HF_TOKEN",
            url, answer.status);
    }
    if (answer.status != 200) {
        fail("cannot download {}: the server answered with status {}", url, answer.status);
    }
    if (describe_content(answer.body) == "an HTML page") {
        fail("{} gave an HTML page in place of the file; check HF_ENDPOINT and any proxy", url);
    }
    return std::move(answer.body);
}

void HubFiles::discard_downloads() const {
    for (const std::string& path : added_to_cache_) {
        std::remove(path.c_str());
    }
}

void HubFiles::keep(const std::string& file, std::string_view bytes) {
    const auto write = [](const std::string& path, std::string_view contents) {
        prepare_output_folder(folder_of(path));
        write_file(path, contents);
    };
    if (commit_.empty()) {
        return;
    }
    try {
        write(join_path(snapshot(), file), bytes);
        added_to_cache_.push_back(join_path(snapshot(), file));
        write(folder_ + "/refs/main", commit_);
    } catch (const Error&) {
        return;  // a cache that is full or read-only costs only another download
    }
}

}  // namespace dusknet
