#include "base/output_files.h"

#include <unistd.h>

#include <filesystem>

#include "base/c_file.h"
#include "base/files.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;

/// A name in the same folder as `path`, so that renaming it is atomic.
std::string temporary_name(const std::string& path) {
    return fmt::format("{}.{}.tmp", path, getpid());
}

bool write_all(std::FILE* file, std::string_view bytes) {
    return file != nullptr && std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size() &&
           std::fflush(file) == 0;
}

}  // namespace

void write_file(const std::string& path, std::string_view bytes) {
    std::error_code error;
    if (fs::is_other(path, error)) {  // a pipe or device, which must not be replaced
        const CFile stream(std::fopen(path.c_str(), "wb"), std::fclose);
        if (!write_all(stream.get(), bytes)) {
            fail_with_errno("write", path);
        }
        return;
    }
    const std::string target = is_file(path) ? fs::canonical(path).string() : path;
    const std::string temporary = temporary_name(target);
    const CFile file(std::fopen(temporary.c_str(), "wb"), std::fclose);
    if (!write_all(file.get(), bytes) || fsync(fileno(file.get())) != 0 ||
        std::rename(temporary.c_str(), target.c_str()) != 0) {
        const int cause = errno;
        fs::remove(temporary, error);
        errno = cause;
        fail_with_errno("write", path);
    }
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
    fs::create_directories(folder, error);
    if (error) {
        fail("cannot create the folder {}: {}", folder, error.message());
    }
    const std::string probe = temporary_name(join_path(folder, ".probe"));
    if (!CFile(std::fopen(probe.c_str(), "wb"), std::fclose)) {
        fail_with_errno("write in the folder", folder);
    }
    fs::remove(probe, error);
}

}  // namespace dusknet
