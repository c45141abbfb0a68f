#include "base/output_files.h"

#include <algorithm>

#include "base/fail.h"
#include "base/files.h"
#include "base/system/process.h"

namespace dusknet {
namespace {

bool make_folders(const std::string& folder) {
    if (folder.empty() || is_folder(folder)) {
        return true;
    }
    const std::string above = folder_of(folder);
    if (above != folder && leads_nowhere(above) && !make_folders(above)) {
        return false;
    }
    return make_folder(folder) || (errno == EEXIST && is_folder(folder));
}

}  // namespace

StagedFile::StagedFile(std::string path, std::string_view ending)
    : path_(std::move(path)), target_(path_), temporary_(path_) {
    if (info_of(path_).kind == FileInfo::Kind::other) {
        return;
    }
    target_ = is_file(path_) ? real_path(path_) : path_;
    temporary_ = temporary_name(target_).append(ending);
    const CFile file = open_file(temporary_, "wb");
    if (!file) {
        fail_with_errno("write", path_);
    }
    copy_permissions(target_, temporary_, file, true);  // a private file is never open to others
}

StagedFile::~StagedFile() {
    if (temporary_ != target_) {
        remove_file(temporary_);
    }
}

void StagedFile::write(std::span<const std::string_view> pieces) const {
    const CFile file = open_file(temporary_, "wb");
    const auto writes = [&](std::string_view bytes) {
        return write_bytes(file, bytes);
    };
    if (!file || !std::ranges::all_of(pieces, writes) || std::fflush(file.get()) != 0) {
        fail_with_errno("write", path_);
    }
}

void StagedFile::commit() {
    if (temporary_ == target_) {
        return;
    }
    CFile file = open_file(temporary_, "ab");
    if (!file) {
        fail_with_errno("write", path_);
    }
    copy_permissions(target_, temporary_, file, false);
    if (!flush_to_disk(file) || std::fclose(file.release()) != 0 ||
        !rename_file(temporary_, target_)) {
        fail_with_errno("write", path_);
    }
    temporary_ = target_;
}

void write_file(const std::string& path, std::string_view bytes) {
    write_file(path, std::span(&bytes, 1));
}

void write_file(const std::string& path, std::span<const std::string_view> pieces) {
    StagedFile file(path);
    file.write(pieces);
    file.commit();
}

std::string temporary_name(const std::string& path) {
    return fmt::format("{}.{}.tmp", path, process_number());
}

void remove_unfinished_writes(const std::string& path) {
    for (const std::string& other : paths_in(folder_of(absolute_path(path)))) {
        // The stem still has the process's number.
        if (other.ends_with(".tmp") && stem_of(stem_of(other)) == file_name_of(path)) {
            remove_file(other);
        }
    }
}

void prepare_output_folder(const std::string& folder) {
    if (!make_folders(folder)) {
        fail_with_errno("create the folder", folder);
    }
    const std::string probe = temporary_name(join_path(folder, ".probe"));
    if (!open_file(probe, "wb")) {
        fail_with_errno("write in the folder", folder.empty() ? "." : folder);
    }
    remove_file(probe);
}

bool write_bytes(const CFile& file, std::string_view bytes) {
    return bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, file.get()) == 1;
}

void move_file(const std::string& from, const std::string& to) {
    if (!rename_file(from, to)) {
        fail_with_errno("move", from);
    }
}

void remove_if_there(const std::string& path) {
    if (!remove_file(path) && errno != ENOENT) {
        fail_with_errno("remove", path);
    }
}

}  // namespace dusknet
