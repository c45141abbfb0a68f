#include <fmt/format.h>

#include <array>
#include <cstdio>
#include <thread>

#include "base/fail.h"
#include "base/files.h"
#include "base/spelling.h"
#include "base/system/terminal.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common.h"
#include "compute/cpu/instruction_set.h"
#include "compute/cpu/openblas.h"
#include "compute/mpi/join.h"
#include "include/dusknet.h"

namespace dusknet::cli {
namespace {

constexpr int usage_status = 2;

struct Command {
    std::string_view name;
    std::string_view summary;
    int (*run)(Arguments&);
};

constexpr std::array commands{
    Command{"init", "Start a working folder with sample cfgs and digits", init_command},
    Command{"preview", "Count a data set's classes, and draw a training batch", preview_command},
    Command{"anchors", "Find anchors that suit a detector's data set", anchors_command},
    Command{"train", "Train a network", train_command},
    Command{"test", "Classify images, or find their objects or masks", test_command},
    Command{"track", "Link a file of detections into tracks", track_command},
    Command{"serve", "Answer predictions over HTTP, with a page to try them", serve_command},
    Command{"embed", "Save the features of images, or find similar ones", embed_command},
    Command{"generate", "Write text with a model of the next byte", generate_command},
    Command{"valid", "Measure accuracy, mAP or mIoU on the validation samples", valid_command},
    Command{"info", "Show a network's layers", info_command},
    Command{"run", "Take an array through a network", run_command},
    Command{"bench", "Time inference or training", bench_command},
    Command{"check", "Compare a GPU, or the tuned CPU kernels, with plain loops", check_command},
    Command{"import", "Convert a model from ONNX or the hub", import_command},
    Command{"quantize", "Make an 8-bit copy of a network, for a CPU", quantize_command},
    Command{"export", "Save a model as one file, as ONNX or for Darknet", export_command},
};

void print_overview(std::FILE* stream, const std::string& program) {
    fmt::print(stream, "Dusknet trains and runs neural networks written as Darknet cfg files.\n\n");
    fmt::print(stream, "Usage: {} COMMAND [ARGUMENTS]\n\nCommands:\n", program);
    for (const Command& command : commands) {
        fmt::print(stream, "  {:<10}{}\n", command.name, command.summary);
    }
    fmt::print(stream, "\nDarknet's classifier, detector, detect and partial work too.\n");
    fmt::print(stream,
               "\nEach has a --help, and --version describes this build. To begin:\n  {} {}\n",
               program, is_file("cfg/mnist.cfg") ? "train cfg/mnist.cfg" : "init digits");
}

void print_version() {
    cpu::limit_instruction_set_by_environment();
    fmt::print("Dusknet {}\nBuilt with GPU={:d} MPI={:d} CUDNN={:d}\nInstruction set: {}\n",
               DUSKNET_VERSION, built_for_gpus(), built_for_mpi(), built_with_cudnn(),
               cpu::instruction_set());
}

const Command& find_command(const std::string& name) {
    std::vector<std::string_view> names;
    for (const Command& command : commands) {
        if (command.name == name) {
            return command;
        }
        names.push_back(command.name);
    }
    throw UsageError(fmt::format("unknown command \"{}\". {}", name, suggest_choices(name, names)));
}

int dispatch(const std::string& program, std::vector<std::string> words) {
    if (words.empty()) {
        print_overview(stderr, program);
        return usage_status;
    }
    if (words[0] == "--version") {
        print_version();
        return 0;
    }
    if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
        if (words.size() == 1) {
            print_overview(stdout, program);
            return 0;
        }
        std::swap(words[0], words[1]);
        words[1] = "--help";
    }
    if (const std::optional<int> status = try_darknet_command(program, words)) {
        return *status;
    }
    const Command& command = find_command(words[0]);
    Arguments arguments(program, words[0], {words.begin() + 1, words.end()});
    try {
        return command.run(arguments);
    } catch (const HelpShown&) {
        return 0;
    } catch (const UsageError& error) {
        throw UsageError(fmt::format("{}\nSee: {} {} --help", error.what(), program, command.name));
    }
}

/// Ends the whole job if there are other ranks.
int give_up(std::string_view message, int status) {
    Communicator& ranks = world();
    if (ranks.is_root()) {
        print_error(message);
    } else {
        // A fault that every rank has is left for rank 0 to report.
        std::this_thread::sleep_for(std::chrono::seconds(1));
        print_error(fmt::format("rank {}: {}", ranks.rank, message));
    }
    ranks.leave(true);
    return status;
}

}  // namespace
}  // namespace dusknet::cli

int main(int argc, char** argv) {
    using namespace dusknet;
    const std::vector<std::string> words = start_program(argc, argv);
    cpu::end_openblas_threads();
    use_spelling(in_commands);
    try {
        const int status = cli::dispatch(shell_word(words[0]), {words.begin() + 1, words.end()});
        if (std::fflush(stdout) != 0) {
            fail("cannot write the results: {}", std::generic_category().message(errno));
        }
        world().leave(false);
        return status;
    } catch (const UsageError& error) {
        return cli::give_up(error.what(), cli::usage_status);
    } catch (const std::bad_alloc&) {
        return cli::give_up("out of memory", 1);
    } catch (const std::exception& error) {
        return cli::give_up(error.what(), 1);
    }
}
