#include "cli/reports/next_command.h"

#include "base/files.h"
#include "base/text.h"
#include "tasks/training/task_training.h"

namespace dusknet::cli {
namespace {

/// One of the set's own, or one that comes with it.
std::string image_to_try(const DataSet& data, const std::string& data_path) {
    if (std::string own = (data.valid ? data.valid : data.train)->file_of(0); !own.empty()) {
        return own;
    }
    const std::string folder = join_path(data_path, "examples");
    const std::vector<std::string> files =
        is_folder(folder) ? list_files(folder) : std::vector<std::string>{};
    const auto image = std::find_if(files.begin(), files.end(), seems_to_be_image);
    return image == files.end() ? "IMAGE" : *image;
}

}  // namespace

std::string NextCommand::line_of(const std::vector<std::string>& words) const {
    std::string line = program;
    for (const std::string& word : words) {
        line += ' ' + shell_word(word);
    }
    return line;
}

std::string NextCommand::to_resume(const std::string& out, bool fits) const {
    std::vector<std::string> words{"train",   common.cfg_path(), "--resume", "--data",
                                   data_path, "--out",           out};
    if (fits) {
        words.emplace_back("--fit");
    }
    const std::vector<std::string> hardware = common.hardware_options();
    words.insert(words.end(), hardware.begin(), hardware.end());
    for (const std::string& assignment : common.overrides()) {
        words.insert(words.end(), {"--set", assignment});
    }
    return line_of(words);
}

std::string NextCommand::to_try(const Architecture& network, const DataSet& data,
                                const std::string& model) const {
    std::vector<std::string> words =
        training_of(network.data).command_to_try(network, data, image_to_try(data, data_path));
    if (words.empty()) {
        words = data.valid ? std::vector<std::string>{"valid", "--data", data_path}
                           : std::vector<std::string>{"run", "IN.npy", "OUT.npy"};
    }
    words.insert(words.begin() + 1, model);
    return line_of(words);
}

}  // namespace dusknet::cli
