#include "cli/reports/next_command.h"

#include "base/files.h"
#include "base/text.h"
#include "data/text_form.h"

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
    const Shape& input = network.input_shape();
    std::vector<std::string> words{"run", model, "IN.npy", "OUT.npy"};
    if (network.is_detector()) {
        words = {"test", model, image_to_try(data, data_path), "--draw", "drawn"};
    } else if (TextForm::of(network.data) && data.classes == 0) {
        words = {"generate", model};
    } else if (data.classes > 0 && input.pixels() > 1 && input.channels <= 4 &&
               !network.data.input.is_sequence()) {
        words = {"test", model, image_to_try(data, data_path)};
    } else if (data.encoding.is_of_table()) {
        words = {"test", model, data.train->source};
    } else if (data.valid) {
        words = {"valid", model, "--data", data_path};
    }
    return line_of(words);
}

}  // namespace dusknet::cli
