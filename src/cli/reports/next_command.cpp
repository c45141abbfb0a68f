#include "cli/reports/next_command.h"

#include "base/files.h"
#include "base/text.h"
#include "data/text_form.h"
#include "network/trained_input.h"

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

std::string NextCommand::overrides(bool (*is_kept)(std::string_view key)) const {
    std::string text;
    for (const std::string& assignment : common.overrides()) {
        const std::string key = lower_case(split(assignment, '=').front());
        if (is_kept == nullptr || is_kept(key)) {
            text += " --set " + shell_word(assignment);
        }
    }
    return text;
}

std::string NextCommand::to_resume(const std::string& out, bool fits) const {
    std::vector<std::string> words{"train",   common.cfg_path(), "--resume", "--data",
                                   data_path, "--out",           out};
    if (fits) {
        words.emplace_back("--fit");
    }
    const std::vector<std::string> hardware = common.hardware_options();
    words.insert(words.end(), hardware.begin(), hardware.end());
    return line_of(words) + overrides();
}

std::string NextCommand::to_try(const Architecture& network, const DataSet& data,
                                const std::string& weights, const std::string& fitted_cfg) const {
    const std::string& cfg = fitted_cfg.empty() ? common.cfg_path() : fitted_cfg;
    const Shape& input = network.input_shape();
    std::vector<std::string> words{"run", cfg, weights, "IN.npy", "OUT.npy"};
    if (network.is_detector()) {
        words = {"test", cfg, weights, image_to_try(data, data_path), "--draw", "drawn"};
    } else if (TextForm::of(network.data) && data.classes == 0) {
        words = {"generate", cfg, weights};
    } else if (data.classes > 0 && input.pixels() > 1 && input.channels <= 4 &&
               !network.data.input.is_sequence()) {
        words = {"test", cfg, weights, image_to_try(data, data_path)};
    } else if (data.encoding.is_of_table()) {
        words = {"test", cfg, weights, data.train->source};
    } else if (data.valid) {
        words = {"valid", cfg, weights, "--data", data_path};
    }
    return line_of(words) + (fitted_cfg.empty() ? overrides(shapes_the_input) : "");
}

}  // namespace dusknet::cli
