
#include <algorithm>
#include <unordered_set>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "tasks/detect/training/formats/mixed_labels.h"
#include "tasks/detect/training/formats/text_labels.h"

namespace dusknet {
namespace {

using Stems = std::unordered_set<std::string>;

[[noreturn]] void fail_as_hiding(const std::string& place, const std::string& hidden) {
    fail("labels in {} would be read in place of {}; choose a folder outside that data set", place,
         path_from(".", hidden));
}

/// The folders whose images may get their .txt files from `folder`.
std::vector<std::string> folders_labelled_by(const std::string& folder) {
    const std::string full = path_in(full_path(folder), "");
    std::vector<std::string> folders{folder_of(full)};
    constexpr std::string_view labels = "/labels/";
    if (const size_t at = full.rfind(labels); at != std::string::npos) {
        for (const char* images : {"/JPEGImages/", "/images/", "/raw/"}) {
            folders.push_back(folder_of(std::string(full).replace(at, labels.size(), images)));
        }
    }
    return folders;
}

/// The XML and JSON files in a folder, and below those of its subfolders that are named for labels.
void add_label_files(const std::string& folder, std::vector<std::string>& files,
                     bool is_below = false) {
    for (const std::string& entry : paths_in(folder)) {
        const std::string name = lower_case(file_name_of(entry));
        const auto has = [&](std::string_view word) {
            return name.find(word) != std::string::npos;
        };
        if (name.ends_with(".xml") || name.ends_with(".json")) {
            files.push_back(entry);
        } else if ((is_below || has("ann") || has("label") || has("xml") || has("json")) &&
                   is_folder(entry) && !is_link(entry)) {
            add_label_files(entry, files, true);
        }
    }
}

/// Whether a file holds labels, and is named after one of the images or has the name of one in it.
bool labels_any_of(const std::string& file, const Stems& images) {
    std::string text = is_file(file) ? read_file(file) : "";
    std::erase(text, '\0');  // UTF-16 then reads as ASCII does
    const auto is_in_text = [&](std::string_view word) {
        return text.find(word) != std::string::npos;
    };
    if (!is_in_text("<annotation") && !is_in_text("\"annotations\"") && !is_in_text("\"shapes\"")) {
        return false;
    }
    for (size_t dot = text.find('.'); dot != std::string::npos; dot = text.find('.', dot + 1)) {
        const bool starts_ending = std::isalpha(static_cast<unsigned char>(text[dot + 1])) != 0;
        const size_t start = starts_ending ? text.find_last_of("\"'>/\\\n", dot) + 1 : dot;
        if (starts_ending && images.contains(text.substr(start, dot - start))) {
            return true;
        }
    }
    return images.contains(stem_of(file));
}

}  // namespace

void require_no_hidden_text_labels(const std::string& path) {
    if (is_file(path)) {
        return;
    }
    for (const std::string& folder : folders_labelled_by(folder_of(path))) {
        // Only the image's stem counts, so the labels' own name can stand for it.
        if (const auto hidden = find_box_labels(path_in(folder, file_name_of(path)))) {
            fail_as_hiding(path, *hidden);
        }
    }
}

void require_no_labels_of_other_formats(const std::string& folder) {
    constexpr int levels = 3;  // as from images/train to the set's top
    for (std::string place : folders_labelled_by(folder)) {
        Stems images;
        for (const std::string& entry : paths_in(place)) {
            if (is_file(entry) && seems_to_be_image(entry)) {
                images.insert(stem_of(entry));
            }
        }
        std::vector<std::string> files;
        for (int level = 0; level < levels && !images.empty(); ++level) {
            add_label_files(place, files);
            place = folder_of(place);
        }
        for (const std::string& file : files) {
            if (labels_any_of(file, images)) {
                fail_as_hiding(folder.empty() ? "." : folder, file);
            }
        }
    }
}

}  // namespace dusknet
