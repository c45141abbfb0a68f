#include "base/output_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <tuple>

#include "base/c_file.h"
#include "base/files.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

/// Gives `file` the owner and permissions of `original`, if that exists, and the `extra` ones.
void copy_permissions(const std::string& original, const CFile& file, mode_t extra = 0) {
    if (struct stat old{}; stat(original.c_str(), &old) == 0) {
        // Only root may give a file away, and some file systems have no permissions.
        const int descriptor = fileno(file.get());
        std::ignore = fchown(descriptor, geteuid() == 0 ? old.st_uid : geteuid(), old.st_gid);
        fchmod(descriptor, (old.st_mode & ACCESSPERMS) | extra);
    }
}

}  // namespace

StagedFile::StagedFile(std::string path, std::string_view ending)
    : path_(std::move(path)), target_(path_), temporary_(path_) {
    if (std::error_code missing; fs::is_other(path_, missing)) {
        return;
    }
    target_ = is_file(path_) ? fs::canonical(path_).string() : path_;
    temporary_ = temporary_name(target_).append(ending);
    const CFile file(std::fopen(temporary_.c_str(), "wb"), std::fclose);
    if (!file) {
        fail_with_errno("write", path_);
    }
    copy_permissions(target_, file, S_IRUSR | S_IWUSR);  // a private file is never open to others
}

StagedFile::~StagedFile() {
    if (temporary_ != target_) {
        std::remove(temporary_.c_str());
    }
}

void StagedFile::write(std::span<const std::string_view> pieces) const {
    const CFile file(std::fopen(temporary_.c_str(), "wb"), std::fclose);
    const auto writes = [&](std::string_view bytes) {
        return bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, file.get()) == 1;
    };
    if (!file || !std::ranges::all_of(pieces, writes) || std::fflush(file.get()) != 0) {
        fail_with_errno("write", path_);
    }
}

void StagedFile::commit() {
    if (temporary_ == target_) {
        return;
    }
    const CFile file(std::fopen(temporary_.c_str(), "ab"), std::fclose);
    if (!file) {
        fail_with_errno("write", path_);
    }
    copy_permissions(target_, file);
    if (fsync(fileno(file.get())) != 0 || std::rename(temporary_.c_str(), target_.c_str()) != 0) {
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
    return fmt::format("{}.{}.tmp", path, getpid());
}

void remove_unfinished_writes(const std::string& path) {
    const fs::path target = fs::absolute(path);
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(target.parent_path(), ignored)) {
        const fs::path name = entry.path().stem();  // without ".tmp", but with the process's number
        if (entry.path().extension() == ".tmp" && name.stem() == target.filename()) {
            fs::remove(entry, ignored);
        }
    }
}

void prepare_output_folder(const std::string& folder) {
    std::error_code error;
    fs::create_directories(folder.empty() ? "." : folder, error);
    if (error) {
        fail("cannot create the folder {}: {}", folder, error.message());
    }
    const std::string probe = temporary_name(join_path(folder, ".probe"));
    if (!CFile(std::fopen(probe.c_str(), "wb"), std::fclose)) {
        fail_with_errno("write in the folder", folder.empty() ? "." : folder);
    }
    fs::remove(probe, error);
}

}  // namespace dusknet
