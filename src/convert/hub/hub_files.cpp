#include "convert/hub/hub_files.h"

#include <cstdio>
#include <utility>

#include "base/download.h"
#include "base/fail.h"
#include "base/files.h"
#include "base/output_files.h"
#include "base/text.h"
#include "base/yaml.h"
#include "convert/hub/hub_settings.h"

// In the hub's cache, a model's folder has refs/main, which holds a commit's hash, and that
// version's files in snapshots/COMMIT. An empty file in .no_exist/COMMIT notes one that it lacks.

namespace dusknet {
namespace {

bool is_hash(std::string_view text, size_t digits) {
    return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

/// The hash becomes part of paths, so anything else counts as none.
std::string if_commit(const std::string& text) {
    return is_hash(text, 40) ? text : "";
}

/// A large file's tag is its SHA-256. When the hub passes a request on to its storage, which has
/// tags of its own, that is the linked tag. Empty for a small file, whose tag is Git's.
std::string promised_sha256(Download& answer) {
    std::string tag =
        answer.headers[answer.headers.contains("x-linked-etag") ? "x-linked-etag" : "etag"];
    std::erase(tag, '"');
    tag = lower_case(tag.starts_with("W/") ? tag.substr(2) : tag);
    return is_hash(tag, 64) ? tag : "";
}

/// Throws unless the answer is the file.
void require_file(const std::string& url, Download& answer) {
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
    const std::string promised = promised_sha256(answer);
    if (const std::string found = promised.empty() ? "" : sha256(answer.body); found != promised) {
        fail("{} arrived damaged: its SHA-256 is {}, but the hub gives {}. Try again", url, found,
             promised);
    }
}

/// A card starts with YAML between two lines of dashes. It may list several licences, and gives one
/// that the hub does not know as "other", with its name beside it.
std::string licence_in_card(const std::string& card) {
    const YamlNode header =
        parse_yaml(card.substr(0, card.find("\n---", card.find("---"))), "README.md");
    const YamlNode* licence = header.find("license");
    if (licence == nullptr) {
        return "";
    }
    const YamlNode* name = header.find("license_name");
    std::string text = licence->text == "other" && name != nullptr ? name->text : licence->text;
    for (const YamlNode& item : licence->items) {
        text += (text.empty() ? "" : ", ") + item.text;
    }
    return text;
}

void write_to_cache(const std::string& path, std::string_view bytes) {
    try {
        prepare_output_folder(folder_of(path));
        write_file(path, bytes);
    } catch (const Error&) {
        return;  // a cache that is full or read-only costs only another download
    }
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

bool has_ending_of_a_file(const std::string& text) {
    constexpr std::string_view endings =
        ".bin .cfg .data .h5 .int8 .jpg .json .keras .names .onnx .png .pt .pth .safetensors "
        ".weights";
    return std::ranges::count(split(endings, ' '), lower_case(extension_of(text))) > 0;
}

HubFiles HubFiles::in_folder(const std::string& folder) {
    HubFiles files;
    files.folder_ = folder;
    files.forbidder_ = "importing a folder";
    return files;
}

HubFiles HubFiles::on_hub(const std::string& name, DownloadProgress progress) {
    const size_t slash = name.find('/');
    HubFiles files;
    files.folder_ = fmt::format("{}/models--{}--{}", hub_cache_folder(), name.substr(0, slash),
                                name.substr(slash + 1));
    files.name_ = name;
    if (const std::string main = files.folder_ + "/refs/main"; is_file(main)) {
        const std::string text = read_file(main);
        files.commit_ = files.cached_commit_ =
            if_commit(text.substr(0, text.find_first_of(" \r\n")));
    }
    files.forbidder_ = hub_offline_variable();
    files.progress_ = std::move(progress);
    return files;
}

HubFiles HubFiles::other_model(const std::string& name) const {
    HubFiles other = on_hub(name, {});
    other.forbidder_ = forbidder_;
    return other;
}

std::string HubFiles::snapshot() const {
    return name_.empty() ? folder_ : fmt::format("{}/snapshots/{}", folder_, commit_);
}

std::string HubFiles::url_of(const std::string& file, const std::string& version) const {
    return fmt::format("{}/{}/resolve/{}/{}", hub_endpoint(), name_, version, file);
}

/// Empty if the server does not tell.
std::string HubFiles::newest_commit() const {
    return if_commit(
        download({url_of("config.json", "main"), hub_token()}).headers["x-repo-commit"]);
}

bool HubFiles::move_to_newer_commit() {
    if (!forbidder_.empty() || commit_.empty() || commit_ != cached_commit_) {
        return false;
    }
    try {
        commit_ = newest_commit();
    } catch (const Error&) {
        return false;  // the failure that led here says more
    }
    return !commit_.empty() && commit_ != cached_commit_;
}

void HubFiles::settle_on(const std::function<void()>& use) {
    if (commit_.empty() && forbidder_.empty()) {
        commit_ = newest_commit();
    }
    for (bool is_done = false; !is_done;) {
        try {
            use();
            is_done = true;
        } catch (const Error&) {
            for (const std::string& path : std::exchange(unchecked_downloads_, {})) {
                remove_file(path);
            }
            if (!move_to_newer_commit()) {
                throw;
            }
        }
    }
    if (commit_ != cached_commit_) {
        write_to_cache(folder_ + "/refs/main", commit_);
    }
}

std::optional<std::string> HubFiles::find(const std::string& file) {
    if (const std::string path = join_path(snapshot(), file); is_file(path)) {
        return read_file(path);
    }
    if (name_.empty() || is_file(fmt::format("{}/.no_exist/{}/{}", folder_, commit_, file))) {
        return std::nullopt;
    }
    if (!forbidder_.empty()) {
        fail("its {} is not in {}, and {} forbids downloading it", file, folder_, forbidder_);
    }
    return fetch(file);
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

std::string HubFiles::licence() {
    if (commit_ == cached_commit_ && !is_file(join_path(snapshot(), "README.md"))) {
        return "";
    }
    try {
        return licence_in_card(find("README.md").value_or(""));
    } catch (const Error&) {
        return "";  // the model is of use without its card
    }
}

std::optional<std::string> HubFiles::fetch(const std::string& file) {
    constexpr Index most_bytes = 8'000'000'000;
    const std::string url = url_of(file, commit_.empty() ? "main" : commit_);
    const auto show = [&](Index received, Index total) {
        if (progress_) {
            progress_(file, received, total);
        }
    };
    Download answer = download({url, hub_token(), most_bytes, show});
    if (answer.status == 404) {
        return std::nullopt;
    }
    require_file(url, answer);
    if (!commit_.empty()) {
        const std::string path = join_path(snapshot(), file);
        write_to_cache(path, answer.body);
        if (promised_sha256(answer).empty()) {
            unchecked_downloads_.push_back(path);
        }
    }
    return std::move(answer.body);
}

}  // namespace dusknet
