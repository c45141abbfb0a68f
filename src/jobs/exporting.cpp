#include "jobs/exporting.h"

#include <fmt/format.h>

#include "base/files.h"
#include "base/output_files.h"
#include "base/text.h"
#include "base/usage_error.h"
#include "convert/darknet_files.h"
#include "convert/onnx_export.h"
#include "network/model_file.h"

namespace dusknet {

std::vector<std::string> export_to_files(Model& model, const std::string& path,
                                         const OutputGuard& guard) {
    if (extension_of(path) == ".weights") {
        return save_darknet_files(model, portable_cfg(model).text(),
                                  path.substr(0, path.rfind('.')), guard);
    }
    const bool is_whole = is_named_as_model_file(path);
    guard.check(path, is_whole ? FileKind::model : FileKind::onnx_model);
    if (const std::string ending = lower_case(extension_of(path));
        !is_whole && !ending.empty() && ending != ".onnx") {
        throw UsageError(
            fmt::format("the ending of {} names no format. {}", path,
                        suggest_choices(ending, {".safetensors", ".onnx", ".weights"})));
    }
    if (!is_whole && (model.options().test_flip || model.options().test_shift > 0)) {
        model.warn(
            "the export looks at each image once, without the views of test_flip and test_shift");
    }
    is_whole ? save_model(model, path) : write_file(path, export_model(model).serialize("network"));
    return {path};
}

}  // namespace dusknet
