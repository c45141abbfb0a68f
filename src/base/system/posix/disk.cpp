#include "base/system/disk.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <tuple>

namespace dusknet {

FileInfo info_of(const std::string& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) {
        return {};
    }
#ifdef __APPLE__
    const timespec modified = status.st_mtimespec;
#else
    const timespec modified = status.st_mtim;
#endif
    using enum FileInfo::Kind;
    const bool is_plain = S_ISREG(status.st_mode);
    return {is_plain ? file : (S_ISDIR(status.st_mode) ? folder : other),
            is_plain ? status.st_size : 0,
            modified.tv_sec * Index{1'000'000} + modified.tv_nsec / 1000};
}

bool is_link(const std::string& path) {
    std::error_code ignored;
    return std::filesystem::is_symlink(path, ignored);
}

bool is_same_file(const std::string& a, const std::string& b) {
    std::error_code ignored;
    return std::filesystem::equivalent(a, b, ignored);
}

std::string real_path(const std::string& path) {
    std::error_code ignored;
    return std::filesystem::canonical(path.empty() ? "." : path, ignored);
}

std::string absolute_path(const std::string& path) {
    return std::filesystem::absolute(path.empty() ? "." : path);
}

std::string with_forward_slashes(std::string path) {
    return path;
}

bool file_names_ignore_case() {
#ifdef __APPLE__
    return true;
#else
    return false;
#endif
}

std::optional<std::vector<std::string>> read_folder(const std::string& folder) {
    std::vector<std::string> names;
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
        names.push_back(entry.path().filename());
    }
    errno = error.value();
    return error ? std::nullopt : std::optional(std::move(names));
}

CFile open_file(const std::string& path, const char* mode) {
    return {std::fopen(path.c_str(), mode), std::fclose};
}

bool make_folder(const std::string& path) {
    return mkdir(path.c_str(), 0777) == 0;
}

bool remove_file(const std::string& path) {
    return std::remove(path.c_str()) == 0;
}

bool rename_file(const std::string& from, const std::string& to) {
    return std::rename(from.c_str(), to.c_str()) == 0;
}

bool flush_to_disk(const CFile& file) {
#ifdef F_FULLFSYNC  // on macOS, where fsync() stops at the drive's cache
    if (fcntl(fileno(file.get()), F_FULLFSYNC) == 0) {
        return true;
    }
#endif
    return fsync(fileno(file.get())) == 0;
}

void copy_permissions(const std::string& original, const std::string& /*path*/, const CFile& file,
                      bool is_unfinished) {
    if (struct stat old{}; stat(original.c_str(), &old) == 0) {
        // Only root may give a file away, and some file systems have no permissions.
        const int descriptor = fileno(file.get());
        std::ignore = fchown(descriptor, geteuid() == 0 ? old.st_uid : geteuid(), old.st_gid);
        fchmod(descriptor, (old.st_mode & 0777) | (is_unfinished ? S_IRUSR | S_IWUSR : 0));
    }
}

void start_reading([[maybe_unused]] const std::string& path) {
#ifdef POSIX_FADV_WILLNEED
    if (const CFile file = open_file(path, "rb")) {
        posix_fadvise(fileno(file.get()), 0, 0, POSIX_FADV_WILLNEED);
    }
#endif
}

}  // namespace dusknet
