#include "base/system/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/system/disk.h"

namespace dusknet {

FileLock::FileLock(std::string path) : path_(std::move(path)) {
    while (!is_held()) {
        const int descriptor = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
        if (descriptor < 0) {
            fail_with_errno("write", path_);
        }
        // Any other failure means a file system without locks, which must not stop all work.
        if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
            close(descriptor);
            return;
        }
        // The last holder may have removed the file since it was opened.
        if (struct stat status{}; fstat(descriptor, &status) == 0 && status.st_nlink == 0) {
            close(descriptor);
        } else {
            handle_ = descriptor;
        }
    }
}

FileLock::~FileLock() {
    if (is_held()) {
        unlink(path_.c_str());
        close(static_cast<int>(handle_));
    }
}

}  // namespace dusknet
