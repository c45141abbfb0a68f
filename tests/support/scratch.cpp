#include "support/scratch.h"

#include <fmt/format.h>

#include <filesystem>
#include <random>

#include "base/fail.h"
#include "base/files.h"
#include "base/output_files.h"
#include "base/system/process.h"
#include "base/text.h"

namespace dusknet {
namespace {

/// A link goes at the first try, so none is followed.
void remove_tree(const std::string& path) {
    if (!remove_file(path)) {
        std::ranges::for_each(paths_in(path), remove_tree);
        remove_file(path);
    }
}

}  // namespace

Scratch::Scratch() {
    const std::string parent = find_variable("DUSKNET_TEST_FOLDER")
                                   .value_or(std::filesystem::temp_directory_path().string());
    folder_ = path_in(parent, fmt::format("dusknet-test-{:08x}", std::random_device()()));
    if (!make_folder(folder_)) {
        fail_with_errno("create", folder_);
    }
}

Scratch::~Scratch() {
    remove_tree(folder_);
}

std::string Scratch::write(const std::string& name, std::string_view bytes) const {
    prepare_output_folder(folder_of(path(name)));
    write_file(path(name), bytes);
    return path(name);
}

void Scratch::copy_in(const std::string& folder, const std::string& name) const {
    for (const std::string& file : list_names(folder)) {
        write(path_in(name, file), read_file(path_in(folder, file)));
    }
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
    const auto quoted = [&](const char* name) {
        return shell_word(scratch.path(name), Shell::posix);
    };
    const std::string script = scratch.path("script");
    write_bytes(open_file(script, "wb"),
                fmt::format("({}) </dev/null >{} 2>{}", command, quoted("out"), quoted("err")));
    const int status = run_script(script);
    return {status, read_file(scratch.path("out")), read_file(scratch.path("err"))};
}

Outcome run_printed(std::string_view line) {
    const bool is_emulated = find_variable("DUSKNET_TEST_NET").has_value();
    line = trim(line);
    return run_shell(is_emulated ? net_program().append(line.substr(line.find(' ')))
                                 : std::string(line));
}

void set_mode(const std::string& path, const std::string& mode) {
    run_shell(shell_line({"chmod", mode, path}, Shell::posix));
}

bool has_mode(const std::string& path, const std::string& mode) {
    const std::string found = run_shell(shell_line({"stat", "-c", "%a", path}, Shell::posix)).out;
    return is_windows ? found.ends_with("0\n") == mode.ends_with('0') : trim(found) == mode;
}

void make_link(const std::string& target, const std::string& link) {
    if (run_shell(shell_line({"ln", "-s", target, link}, Shell::posix)).status != 0) {
        fail("cannot make the link {}", link);
    }
}

std::string net_program() {
    return shell_word(
        find_variable("DUSKNET_TEST_NET").value_or(path_in(folder_of(program_path()), "net")),
        Shell::posix);
}

bool is_under_qemu() {
    return !is_windows && find_variable("DUSKNET_TEST_NET");
}

std::string net_command(const std::vector<std::string>& arguments, const std::string& device) {
    return fmt::format("{} {} --device {}{}", net_program(), shell_line(arguments, Shell::posix),
                       device, device == "cpu" ? "" : " --set " + precision_setting());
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
