#include "base/system/terminal.h"

#include <fcntl.h>
#include <io.h>

#include <atomic>
#include <cstdio>

#include "base/lists.h"
#include "base/system/windows/win32.h"

extern "C" int __wgetmainargs(int* count, wchar_t*** words, wchar_t*** environment,
                              int expands_wildcards, int* startup);

namespace dusknet {
namespace {

std::atomic<bool> is_asked_to_stop = false;

/// It runs on a thread of its own. When the window closes, the process ends as soon as this
/// returns, so it then leaves the program what time the system allows.
BOOL WINAPI note_stop_request(DWORD event) {
    is_asked_to_stop = true;
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT) {
        Sleep(INFINITE);
    }
    return TRUE;
}

/// The console outlives the program, so it gets its code page back.
class Utf8Console {
public:
    Utf8Console() {
        SetConsoleOutputCP(CP_UTF8);
    }

    ~Utf8Console() {
        std::fflush(stdout);
        SetConsoleOutputCP(code_page_);
    }

private:
    UINT code_page_ = GetConsoleOutputCP();
};

}  // namespace

/// Windows's shells leave it to the program to expand *.jpg.
std::vector<std::string> start_program(int /*argc*/, char** /*argv*/) {
    static const Utf8Console console;
    _setmode(_fileno(stdout), _O_BINARY);
    _setmode(_fileno(stderr), _O_BINARY);
    std::setvbuf(stderr, nullptr, _IONBF, 0);  // in a pipe or a file, it would be held back
    int count = 0;
    wchar_t** words = nullptr;
    wchar_t** environment = nullptr;
    int startup = 0;
    __wgetmainargs(&count, &words, &environment, 1, &startup);
    return transformed(std::span(words, count), [](const wchar_t* word) { return narrow(word); });
}

bool is_terminal() {
    DWORD mode = 0;
    return GetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), &mode) != FALSE;
}

Index terminal_width() {
    CONSOLE_SCREEN_BUFFER_INFO screen{};
    return GetConsoleScreenBufferInfo(GetStdHandle(STD_ERROR_HANDLE), &screen) != FALSE
               ? screen.srWindow.Right - screen.srWindow.Left + 1
               : 0;
}

void catch_stop_requests(bool is_on) {
    SetConsoleCtrlHandler(note_stop_request, is_on ? TRUE : FALSE);
}

bool has_stop_request() {
    return is_asked_to_stop;
}

}  // namespace dusknet
