#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/index.h"

namespace dusknet {

/// Is given a file's name, the bytes so far, and the total or else 0.
using DownloadProgress = std::function<void(const std::string&, Index, Index)>;

/// Whether the text has the form OWNER/MODEL.
bool is_hub_name(std::string_view text);

/// Whether the text ends as the name of a file of ours, or of another framework's, does.
bool has_ending_of_a_file(const std::string& text);

/// The files of one model, in a folder or on the Hugging Face hub. The hub's are looked for in the
/// cache that its own client keeps, and are added to that cache when they are downloaded.
class HubFiles {
public:
    static HubFiles in_folder(const std::string& folder);
    static HubFiles on_hub(const std::string& name, DownloadProgress progress);

    /// Another model of the hub. If this one is in a folder, only the cache is looked in.
    HubFiles other_model(const std::string& name) const;

    /// Calls `use`, which reads files. Only if that succeeds does the cache take their version for
    /// the model's. If it fails on a cached version and the hub has a newer one, it gets that too.
    void settle_on(const std::function<void()>& use);

    /// A file's contents, or nothing if the model has no such file.
    std::optional<std::string> find(const std::string& file);

    /// The contents of a file that the model must have.
    std::string read(const std::string& file);

    /// What its model card says, or nothing. A card is downloaded only along with its model.
    std::string licence();

private:
    std::string snapshot() const;
    std::string url_of(const std::string& file, const std::string& version) const;
    std::string newest_commit() const;
    bool move_to_newer_commit();
    std::optional<std::string> fetch(const std::string& file);

    std::string folder_;         // the user's, or else the model's in the cache
    std::string name_;           // empty for a user's folder
    std::string commit_;         // once it is known, so that all files come from one version
    std::string cached_commit_;  // what the cache had as the model's version
    std::string forbidder_;      // what forbids downloads, if anything does
    std::vector<std::string> unchecked_downloads_;  // in the cache, with no sum to vouch for them
    DownloadProgress progress_;
};

}  // namespace dusknet
