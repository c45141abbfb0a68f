#include "support/scratch.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <filesystem>

#include "base/fail.h"
#include "base/files.h"
#include "base/output_files.h"
#include "base/text.h"

namespace dusknet {

Scratch::Scratch() : folder_(std::filesystem::temp_directory_path() / "dusknet-test-XXXXXX") {
    if (mkdtemp(folder_.data()) == nullptr) {
        fail("cannot create {}", folder_);
    }
}

Scratch::~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
}

std::string Scratch::write(const std::string& name, std::string_view bytes) const {
    prepare_output_folder(folder_of(path(name)));
    write_file(path(name), bytes);
    return path(name);
}

std::string Scratch::write_cfg(const std::string& name, std::string words) const {
    std::replace(words.begin(), words.end(), ' ', '\n');
    return write(name, words);
}

std::string npy_bytes(const std::string& type, const std::string& shape,
                      const std::string& elements, bool fortran_order) {
    const std::string header =
        fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}\n", type,
                    fortran_order ? "True" : "False", shape);
    return "\x93NUMPY" + std::string{1, 0, static_cast<char>(header.size()), 0} + header + elements;
}

Outcome run_shell(const std::string& command) {
    const Scratch scratch;
    const std::string redirected =
        fmt::format("({}) </dev/null >{} 2>{}", command, shell_word(scratch.path("out")),
                    shell_word(scratch.path("err")));
    const int status = std::system(redirected.c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_file(scratch.path("out")),
            read_file(scratch.path("err"))};
}

std::string net_program() {
    return shell_word(
        std::filesystem::read_symlink("/proc/self/exe").replace_filename("net").string());
}

std::string net_command(const std::vector<std::string>& arguments, const std::string& device) {
    std::string command = net_program();
    for (const std::string& argument : arguments) {
        command += " " + shell_word(argument);
    }
    return command + " --device " + device +
           (device == "cpu" ? "" : " --set " + precision_setting());
}

testing::AssertionResult fails_with(const Outcome& outcome, int status,
                                    const std::vector<std::string>& pieces) {
    // A sanitizer's report also ends with status 1.
    if (outcome.status != status || !mentions(outcome.err, {"error: "}) ||
        mentions(outcome.err, {"Sanitizer"})) {
        return testing::AssertionFailure() << "status " << outcome.status << ": " << outcome.err;
    }
    return mentions(outcome.err, pieces);
}

double json_field(const std::string& json, const std::string& key) {
    const std::string label = "\"" + key + "\": ";
    const size_t at = json.find(label);
    return at == std::string::npos ? NAN : std::stod(json.substr(at + label.size()));
}

}  // namespace dusknet
