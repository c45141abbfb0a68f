#pragma once

// Writing files so that a failure leaves what was there before.

#include <span>
#include <string>
#include <string_view>

#include "base/system/disk.h"

namespace dusknet {

/// A file that is written under a temporary name, and takes its own only once it is whole.
class StagedFile {
public:
    /// The temporary name has that `ending`, for a writer that picks its format by it.
    explicit StagedFile(std::string path, std::string_view ending = "");
    StagedFile(const StagedFile&) = delete;
    StagedFile& operator=(const StagedFile&) = delete;

    /// Removes the temporary file, unless it has been committed.
    ~StagedFile();

    /// Where to write. For a pipe or a device, which must not be replaced, it is the path itself.
    const std::string& temporary() const {
        return temporary_;
    }

    /// Its contents are the pieces, one after another.
    void write(std::span<const std::string_view> pieces) const;

    void write(std::string_view bytes) const {
        write({&bytes, 1});
    }

    /// Gives the file its name, and the permissions of the one that it replaces.
    void commit();

private:
    std::string path_;
    std::string target_;  // the path, with its links followed
    std::string temporary_;
};

/// Writes the whole file or, on any failure, leaves what was there before.
void write_file(const std::string& path, std::string_view bytes);
void write_file(const std::string& path, std::span<const std::string_view> pieces);

/// A name in the same folder as `path`, so that renaming it is atomic.
std::string temporary_name(const std::string& path);

/// Removes what writes to `path` left behind because their process was killed.
void remove_unfinished_writes(const std::string& path);

/// Creates the folder if it is missing, and checks that files can be written in it. The working
/// folder may be given as "".
void prepare_output_folder(const std::string& folder);

/// Returns whether all were written.
bool write_bytes(const CFile& file, std::string_view bytes);

void move_file(const std::string& from, const std::string& to);
void remove_if_there(const std::string& path);

}  // namespace dusknet
