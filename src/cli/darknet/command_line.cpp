#include "cli/darknet/command_line.h"

#include <fmt/format.h>

#include "base/lists.h"
#include "base/text.h"
#include "cli/common.h"

namespace dusknet::cli {

DarknetLine::DarknetLine(std::string program, const std::vector<std::string>& line)
    : program(std::move(program)) {
    const Keys ours{"--set", "--threads", "--device",     "--names",
                    "--out", "--seed",    "--keep-layers"};
    for (auto word = line.begin(); word != line.end(); ++word) {
        const std::string& name = *word;
        const auto next_word = [&] {
            if (++word == line.end()) {
                throw UsageError(fmt::format("{} needs a value", name));
            }
            return *word;
        };
        if (!name.starts_with('-') || parse_integer(name)) {
            words.push_back(name);
        } else if (contains(ours, name)) {
            common.insert(common.end(), {name, next_word()});
        } else if (contains(ours, split(name, '=').front()) ||
                   contains(Keys{"--resume", "--fit", "--force"}, name)) {
            common.push_back(name);
        } else {
            const Keys with_values{
                "-i",      "-gpus", "-thresh",       "-hier",       "-iou_thresh",      "-points",
                "-out",    "-t",    "-mjpeg_port",   "-mAP_epochs", "-num_of_clusters", "-width",
                "-height", "-c",    "-out_filename", "-json_port",  "-prefix"};
            flags[name] = contains(with_values, name) ? next_word() : "";
        }
    }
}

std::optional<std::string> DarknetLine::take(const std::string& flag) {
    const auto found = flags.extract(flag);
    return found ? std::optional(found.mapped()) : std::nullopt;
}

void DarknetLine::translate(const std::string& flag, const std::string& ours,
                            std::vector<std::string>& to) {
    if (const std::optional<std::string> value = take(flag)) {
        to.insert(to.end(), {ours, *value});
    }
}

void DarknetLine::finish(std::vector<std::string>& to) {
    // We open no windows, have no trees of classes, and resume only training.
    for (const char* needless : {"-dont_show", "-dontuse_opencv", "-hier", "-clear"}) {
        take(needless);
    }
    const std::string one = take("-i").value_or("");
    const std::string listed = take("-gpus").value_or(one);
    const std::vector<std::string_view> gpus = split(listed, ',');
    // A Darknet that was built without CUDA ignores these flags too.
    if (take("-nogpu") || listed.starts_with('-')) {
        to.insert(to.end(), {"--device", "cpu"});
    } else if (!listed.empty() && built_for_gpus()) {
        to.insert(to.end(), {"--device", fmt::format("gpu:{}", gpus[0])});
        if (gpus.size() > 1) {
            print_warning(fmt::format("-gpus {}: only the first is used", listed));
        }
    }
    to.insert(to.end(), common.begin(), common.end());
    if (!flags.empty()) {
        throw UsageError(
            fmt::format("the flag {} is not supported in this command", flags.begin()->first));
    }
}

}  // namespace dusknet::cli
