#include <fmt/format.h>

#include "base/fail.h"
#include "base/files.h"
#include "base/output_files.h"
#include "base/system/process.h"
#include "base/text.h"
#include "cli/commands/commands.h"

namespace dusknet::cli {
namespace {

/// The folder with cfg/ and data/: PREFIX/share/dusknet, or the checkout that holds the program.
std::string find_samples() {
    const std::string own_folder = folder_of(program_path());
    for (std::string folder = own_folder; folder != folder_of(folder); folder = folder_of(folder)) {
        for (const std::string& candidate : {folder, path_in(folder_of(folder), "share/dusknet")}) {
            if (is_file(candidate + "/cfg/mnist.cfg") && is_folder(candidate + "/data/mnist-5k")) {
                return candidate;
            }
        }
    }
    fail(
        "cannot find the sample cfgs, which belong in ../share/dusknet from {}; install Dusknet "
        "again",
        own_folder);
}

}  // namespace

int init_command(Arguments& arguments) {
    arguments.describe(
        "Start a working folder with the sample cfgs, 5,000 digits, a table and labelled scenes.\n"
        "Files that are already there are kept, unless --force is given.",
        {"init digits"});
    std::string folder;
    bool force = false;
    arguments.required("DIR", folder, "The folder, which is made if it is missing");
    arguments.add({{"force", &force, "Replace the samples that are already there"}});
    arguments.parse();

    const std::string samples = find_samples();
    Index kept = 0;
    for (const char* part : {"cfg", "data/mnist-5k", "data/penguins", "data/digit-scenes"}) {
        for (const std::string& source : list_files(join_path(samples, part))) {
            const std::string target = join_path(folder, relative_path(source, samples));
            if (!force && is_file(target)) {
                ++kept;
            } else {
                prepare_output_folder(folder_of(target));
                write_file(target, read_file(source));
            }
        }
    }
    // A relative path to the program would not work from the new folder.
    const bool is_on_path =
        with_forward_slashes(arguments.program()).find('/') == std::string::npos;
    fmt::print(
        "{} has the sample cfgs and digits{}. To begin:\n  cd {}\n  {} train cfg/mnist.cfg\n",
        folder, kept > 0 ? fmt::format(", with {} kept as before", count_of(kept, "file")) : "",
        shell_word(folder), is_on_path ? arguments.program() : shell_word(program_path()));
    return 0;
}

}  // namespace dusknet::cli
