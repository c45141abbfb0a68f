#include "base/system/disk.h"

#include <io.h>

#include <cstring>

#include "base/system/file_lock.h"
#include "base/system/windows/win32.h"

namespace dusknet {
namespace {

constexpr DWORD share_all = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

/// A file or a folder, through any links, only for asking about it.
OwnedHandle open_to_ask(const std::string& path) {
    return own(CreateFileW(long_path(path).c_str(), 0, share_all, nullptr, OPEN_EXISTING,
                           FILE_FLAG_BACKUP_SEMANTICS, nullptr));
}

std::string plain_path(const std::wstring& path) {
    const std::string text = with_forward_slashes(narrow(path));
    if (text.starts_with("//?/UNC/")) {
        return std::string("//").append(text, 8);
    }
    return text.starts_with("//?/") ? text.substr(4) : text;
}

/// Either structure of a file's details will do.
template <class Details>
FileInfo info_from(const Details& details) {
    const auto joined = [](DWORD high, DWORD low) {
        return Index{high} << 32 | low;
    };
    const bool is_folder = (details.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
    return {is_folder ? FileInfo::Kind::folder : FileInfo::Kind::file,
            is_folder ? 0 : joined(details.nFileSizeHigh, details.nFileSizeLow),
            joined(details.ftLastWriteTime.dwHighDateTime, details.ftLastWriteTime.dwLowDateTime)};
}

}  // namespace

FileInfo info_of(const std::string& path) {
    const std::wstring name = long_path(path);
    if (name.starts_with(LR"(\\.\)")) {  // as NUL and pipes become
        return {FileInfo::Kind::other};
    }
    WIN32_FILE_ATTRIBUTE_DATA own_details{};
    if (GetFileAttributesExW(name.c_str(), GetFileExInfoStandard, &own_details) == FALSE) {
        return {};
    }
    if ((own_details.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) == 0) {
        return info_from(own_details);
    }
    BY_HANDLE_FILE_INFORMATION details{};
    return GetFileInformationByHandle(open_to_ask(path).get(), &details) != FALSE
               ? info_from(details)
               : FileInfo{};
}

/// OneDrive's files are reparse points too, but stand for no other name.
bool is_link(const std::string& path) {
    WIN32_FIND_DATAW entry{};
    const HANDLE search = FindFirstFileW(long_path(path).c_str(), &entry);
    return search != INVALID_HANDLE_VALUE && FindClose(search) != FALSE &&
           (entry.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 &&
           IsReparseTagNameSurrogate(entry.dwReserved0) != 0;
}

bool is_same_file(const std::string& a, const std::string& b) {
    const OwnedHandle first = open_to_ask(a);
    const OwnedHandle second = open_to_ask(b);
    BY_HANDLE_FILE_INFORMATION one{};
    BY_HANDLE_FILE_INFORMATION other{};
    if (GetFileInformationByHandle(first.get(), &one) == FALSE ||
        GetFileInformationByHandle(second.get(), &other) == FALSE) {
        return false;
    }
    if (one.nFileIndexHigh == 0 && one.nFileIndexLow == 0) {  // some shares number no files
        return real_path(a) == real_path(b);
    }
    return one.dwVolumeSerialNumber == other.dwVolumeSerialNumber &&
           one.nFileIndexHigh == other.nFileIndexHigh && one.nFileIndexLow == other.nFileIndexLow;
}

std::string real_path(const std::string& path) {
    const OwnedHandle file = open_to_ask(path.empty() ? "." : path);
    if (!file) {
        return "";
    }
    const std::wstring real = wide_result([&](wchar_t* buffer, DWORD size) {
        return GetFinalPathNameByHandleW(file.get(), buffer, size, FILE_NAME_NORMALIZED);
    });
    return real.empty() ? absolute_path(path) : plain_path(real);  // a RAM disk may not tell
}

std::string absolute_path(const std::string& path) {
    return plain_path(long_path(path.empty() ? "." : path));
}

std::string with_forward_slashes(std::string path) {
    std::ranges::replace(path, '\\', '/');
    return path;
}

bool file_names_ignore_case() {
    return true;
}

std::optional<std::vector<std::string>> read_folder(const std::string& folder) {
    std::wstring pattern = long_path(folder);
    pattern += pattern.ends_with(L'\\') ? L"*" : L"\\*";
    WIN32_FIND_DATAW entry{};
    const HANDLE search = FindFirstFileExW(pattern.c_str(), FindExInfoBasic, &entry,
                                           FindExSearchNameMatch, nullptr, 0);
    std::vector<std::string> names;
    if (!noting_errno(search != INVALID_HANDLE_VALUE)) {
        const bool is_empty_drive = GetLastError() == ERROR_FILE_NOT_FOUND &&
                                    info_of(folder).kind == FileInfo::Kind::folder;
        return is_empty_drive ? std::optional(names) : std::nullopt;
    }
    do {
        if (std::string name = narrow(entry.cFileName); name != "." && name != "..") {
            names.push_back(std::move(name));
        }
    } while (FindNextFileW(search, &entry) != FALSE);
    FindClose(search);
    return names;
}

CFile open_file(const std::string& path, const char* mode) {
    const std::wstring not_inherited = widen(mode) + L'N';
    CFile file(path.empty() ? nullptr : _wfopen(long_path(path).c_str(), not_inherited.c_str()),
               std::fclose);
    if (!file) {
        const int reason = path.empty() ? ENOENT : errno;
        errno = info_of(path).kind == FileInfo::Kind::folder ? EISDIR : reason;
    }
    return file;
}

bool make_folder(const std::string& path) {
    return noting_errno(CreateDirectoryW(long_path(path).c_str(), nullptr));
}

bool remove_file(const std::string& path) {
    const std::wstring name = long_path(path);
    const bool is_folder = info_of(path).kind == FileInfo::Kind::folder;
    return noting_errno(is_folder ? RemoveDirectoryW(name.c_str()) : DeleteFileW(name.c_str()));
}

/// A file that is open cannot be replaced, and virus scanners open each new one for a moment.
bool rename_file(const std::string& from, const std::string& to) {
    for (DWORD pause = 1; MoveFileExW(long_path(from).c_str(), long_path(to).c_str(),
                                      MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH) == FALSE;
         pause *= 2) {
        const DWORD reason = GetLastError();
        if (reason != ERROR_ACCESS_DENIED && reason != ERROR_SHARING_VIOLATION) {
            return noting_errno(FALSE);
        }
        if (pause > 1024) {
            errno = EBUSY;
            return false;
        }
        Sleep(pause);
    }
    return true;
}

bool flush_to_disk(const CFile& file) {
    return _commit(_fileno(file.get())) == 0;
}

/// These are the list of who may open it.
void copy_permissions(const std::string& original, const std::string& path, const CFile& /*file*/,
                      bool /*is_unfinished*/) {
    const std::wstring name = long_path(original);
    DWORD size = 0;
    GetFileSecurityW(name.c_str(), DACL_SECURITY_INFORMATION, nullptr, 0, &size);
    std::vector<char> rights(size);
    if (size > 0 && GetFileSecurityW(name.c_str(), DACL_SECURITY_INFORMATION, rights.data(), size,
                                     &size) != FALSE) {
        SetFileSecurityW(long_path(path).c_str(), DACL_SECURITY_INFORMATION, rights.data());
    }
}

void start_reading(const std::string& /*path*/) {}

FileLock::FileLock(std::string path) : path_(std::move(path)) {
    const HANDLE file = CreateFileW(long_path(path_).c_str(), GENERIC_WRITE, 0, nullptr,
                                    OPEN_ALWAYS, FILE_FLAG_DELETE_ON_CLOSE, nullptr);
    if (noting_errno(file != INVALID_HANDLE_VALUE)) {
        handle_ = reinterpret_cast<std::intptr_t>(file);
    } else if (GetLastError() != ERROR_SHARING_VIOLATION) {
        fail_with_errno("write", path_);
    }
}

FileLock::~FileLock() {
    if (is_held()) {
        CloseHandle(reinterpret_cast<HANDLE>(handle_));
    }
}

}  // namespace dusknet
