#pragma once

// Files and processes for tests. Tests run in the root of the checkout.

#include <string>
#include <vector>

#include "support/system.h"
#include "support/testing.h"

namespace dusknet {

/// A temporary folder, removed with everything in it.
class Scratch {
public:
    Scratch();
    ~Scratch();
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;

    const std::string& folder() const {
        return folder_;
    }

    std::string path(const std::string& name) const {
        return folder_ + "/" + name;
    }

    /// Returns the file's path. Folders are made as needed.
    std::string write(const std::string& name, std::string_view bytes) const;

    /// Copies the files of a folder into the subfolder `name`, or else to the top.
    void copy_in(const std::string& folder, const std::string& name = ".") const;

    /// A cfg written as cfg_of() takes it.
    std::string write_cfg(const std::string& name, std::string words) const;

private:
    std::string folder_;
};

template <class Value>
std::string bytes_of_values(const std::vector<Value>& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)};
}

/// An npy file, from NumPy's words for the type and shape: "<f4" and "(2, 3)".
std::string npy_bytes(const std::string& type, const std::string& shape,
                      const std::string& elements, bool fortran_order = false);

struct Outcome {
    int status;
    std::string out;
    std::string err;
};

/// The shell is a POSIX one on any system.
Outcome run_shell(const std::string& command);

/// Runs a command line that `net` has printed for its user.
Outcome run_printed(std::string_view line);

// Permissions, in octal. Wine turns them into lists of who may open the file and back, which keeps
// only whether it is private.
void set_mode(const std::string& path, const std::string& mode);
bool has_mode(const std::string& path, const std::string& mode);

/// Throws if the system cannot make symbolic links.
void make_link(const std::string& target, const std::string& link);

/// The `net` that was built with these tests, quoted for a shell. Under an emulator,
/// DUSKNET_TEST_NET names a script that runs it.
std::string net_program();

/// QEMU tells a program less of its children than Linux does, and passes less on to them.
bool is_under_qemu();

/// The command line that runs it on that device.
std::string net_command(const std::vector<std::string>& arguments,
                        const std::string& device = tested_device());

inline Outcome run_net(const std::vector<std::string>& arguments) {
    return run_shell(net_command(arguments));
}

/// Passes if the program gave the status and an error that holds all of the pieces.
testing::AssertionResult fails_with(const Outcome& outcome, int status,
                                    const std::vector<std::string>& pieces);

/// The number after the first "key": in JSON.
double json_field(const std::string& json, const std::string& key);

}  // namespace dusknet
