#include "base/system/child.h"

#include <array>
#include <atomic>
#include <system_error>

#include "base/files.h"
#include "base/system/process.h"
#include "base/system/windows/win32.h"
#include "base/text.h"

namespace dusknet {
namespace {

void require_success(BOOL succeeded) {
    if (!noting_errno(succeeded)) {
        throw std::system_error(errno, std::generic_category());
    }
}

/// Beside this program, or on the PATH. Windows would also take one from the working folder, which
/// may be a stranger's data set.
std::wstring find_program(const std::string& name) {
    const std::string folders = folder_of(program_path()) + ';' + environment_variable("PATH");
    for (const std::string_view listed : split(folders, ';')) {
        std::string folder(listed);
        std::erase(folder, '"');
        if (const std::string path = path_in(folder, name + ".exe");
            has_root(path) && is_file(path)) {
            return widen(path);
        }
    }
    throw std::system_error(ENOENT, std::generic_category());
}

/// Written at its end, whatever has been read, and removed once it is closed.
OwnedHandle temporary_log() {
    static std::atomic<Index> count = 0;
    const std::wstring name =
        wide_result([](wchar_t* buffer, DWORD size) { return GetTempPathW(size, buffer); }) +
        widen(fmt::format("dusknet-{}-{}.tmp", process_number(), ++count));
    OwnedHandle file =
        own(CreateFileW(name.c_str(), GENERIC_READ | FILE_APPEND_DATA, 0, nullptr, CREATE_ALWAYS,
                        FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE, nullptr));
    require_success(file != nullptr);
    return file;
}

/// For a child and its own children, as when it only launches the real program. They end with it.
OwnedHandle new_job() {
    OwnedHandle job = own(CreateJobObjectW(nullptr, nullptr));
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits);
    return job;
}

/// With a hidden console of its own, the child neither hears Ctrl-C nor opens a window. It inherits
/// its three standard handles, and none of those that are meant for another.
OwnedHandle start_process(const std::vector<std::string>& words, std::array<HANDLE, 3> standard,
                          const OwnedHandle& job) {
    for (const HANDLE handle : standard) {
        SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    }
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
    std::vector<char> attributes(size);
    STARTUPINFOEXW startup{};
    startup.lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(attributes.data());
    InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &size);
    UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                              standard.data(), sizeof standard, nullptr, nullptr);
    startup.StartupInfo.cb = sizeof startup;
    startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
    startup.StartupInfo.hStdInput = standard[0];
    startup.StartupInfo.hStdOutput = standard[1];
    startup.StartupInfo.hStdError = standard[2];
    std::wstring line = widen(shell_line(words));
    PROCESS_INFORMATION started{};
    require_success(
        CreateProcessW(find_program(words[0]).c_str(), line.data(), nullptr, nullptr, TRUE,
                       CREATE_NO_WINDOW | CREATE_SUSPENDED | EXTENDED_STARTUPINFO_PRESENT, nullptr,
                       nullptr, &startup.StartupInfo, &started));
    DeleteProcThreadAttributeList(startup.lpAttributeList);
    AssignProcessToJobObject(job.get(), started.hProcess);
    ResumeThread(started.hThread);
    CloseHandle(started.hThread);
    return own(started.hProcess);
}

/// Repeats a read or a write, which may pass fewer bytes than it is given.
template <class Byte, class Call>
bool pass_all(const OwnedHandle& pipe, std::span<Byte> bytes, Call call) {
    constexpr size_t most_at_once = 1 << 24;
    for (DWORD passed = 0; !bytes.empty(); bytes = bytes.subspan(passed)) {
        const auto size = static_cast<DWORD>(std::min(bytes.size(), most_at_once));
        if (call(pipe.get(), bytes.data(), size, &passed, nullptr) == FALSE) {
            return false;
        }
    }
    return true;
}

}  // namespace

struct Child::Handles {
    OwnedHandle messages = temporary_log();
    OwnedHandle job = new_job();
    OwnedHandle pipe;
    OwnedHandle process;
};

Child::Child(Pipe pipe, std::vector<std::string> words) : handles_(std::make_unique<Handles>()) {
    const bool is_fed = pipe == Pipe::to_it;
    std::array<HANDLE, 2> ends{};
    require_success(CreatePipe(&ends[0], &ends[1], nullptr, 1 << 20));
    handles_->pipe = own(ends[is_fed ? 1 : 0]);
    const OwnedHandle its_end = own(ends[is_fed ? 0 : 1]);
    const OwnedHandle nothing =
        own(CreateFileW(L"NUL", GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE,
                        nullptr, OPEN_EXISTING, 0, nullptr));
    handles_->process =
        start_process(words,
                      {(is_fed ? its_end : nothing).get(), (is_fed ? nothing : its_end).get(),
                       handles_->messages.get()},
                      handles_->job);
}

Child::~Child() {
    kill();
    wait();
}

bool Child::read(std::span<std::uint8_t> bytes) const {
    return pass_all(handles_->pipe, bytes, ReadFile);
}

bool Child::write(std::span<const std::uint8_t> bytes) const {
    return pass_all(handles_->pipe, bytes, WriteFile);
}

void Child::kill() const {
    TerminateJobObject(handles_->job.get(), 1);
}

std::string Child::messages() const {
    std::string text(1 << 20, '\0');
    OVERLAPPED start{};
    DWORD size = 0;
    ReadFile(handles_->messages.get(), text.data(), static_cast<DWORD>(text.size()), &size, &start);
    text.resize(size);
    return text;
}

Child::Exit Child::wait() {
    handles_->pipe.reset();
    WaitForSingleObject(handles_->process.get(), INFINITE);
    DWORD status = 1;
    GetExitCodeProcess(handles_->process.get(), &status);
    return {status == 0};
}

std::vector<std::string> camera_arguments(const std::string& source) {
    if (!source.starts_with(camera_prefix)) {
        return {};
    }
    return {"-f", "dshow", "-i", "video=" + source.substr(camera_prefix.size())};
}

}  // namespace dusknet
