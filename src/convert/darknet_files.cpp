#include "convert/darknet_files.h"

#include <fmt/ranges.h>

#include "base/fail.h"
#include "base/files.h"
#include "base/output_files.h"
#include "base/spelling.h"
#include "network/weights.h"

namespace dusknet {

std::vector<std::string> save_darknet_files(const Model& model, const std::string& cfg_text,
                                            const std::string& out, const OutputGuard& guard) {
    const std::string weights_path = out + ".weights";
    const std::string weights = encode_weights(model, weights_path);
    const std::span names = model.names.names;
    const std::string lines =
        names.empty()
            ? ""
            : fmt::format("{}\n", fmt::join(names.first(model.architecture().classes()), "\n"));
    const std::string encoding = model.encoding().empty() ? "" : model.encoding().text();
    std::vector<std::pair<std::string, std::string_view>> contents{{out + ".cfg", cfg_text},
                                                                   {weights_path, weights},
                                                                   {out + ".names", lines},
                                                                   {out + ".encoding", encoding}};
    // A file beside the weights that is not written now would be taken for the new model's.
    for (const auto& [path, bytes] : contents) {
        if (bytes.empty() && is_file(path) && is_file(weights_path) &&
            read_file(weights_path) != weights) {
            fail("{} is of the model that was there before; delete it{}, or choose another OUT",
                 path,
                 path.ends_with(".names")
                     ? fmt::format(", give it as {} if it is right for this one",
                                   spell_option("names"))
                     : "");
        }
    }
    std::erase_if(contents, [](const auto& content) { return content.second.empty(); });
    prepare_output_folder(folder_of(out));
    std::deque<StagedFile> files;  // none takes its name until all are whole
    std::vector<std::string> paths;
    for (const auto& [path, bytes] : contents) {
        guard.check_content(path, bytes);
        files.emplace_back(paths.emplace_back(path)).write(bytes);
    }
    std::ranges::for_each(files, &StagedFile::commit);
    return paths;
}

}  // namespace dusknet
