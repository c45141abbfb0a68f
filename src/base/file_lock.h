#pragma once

#include <string>

namespace dusknet {

/// A claim that one process at a time can hold. The system drops it if the process is killed.
class FileLock {
public:
    /// Makes the file if it is missing, and does not wait.
    explicit FileLock(std::string path);
    FileLock(const FileLock&) = delete;
    FileLock& operator=(const FileLock&) = delete;

    /// Removes the file.
    ~FileLock();

    /// False if another has it.
    bool is_held() const {
        return descriptor_ >= 0;
    }

private:
    std::string path_;
    int descriptor_ = -1;
};

}  // namespace dusknet
