#pragma once

#include <cstdint>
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
        return handle_ != none;
    }

private:
    static constexpr std::intptr_t none = -1;

    std::string path_;
    std::intptr_t handle_ = none;
};

}  // namespace dusknet
