#include "jobs/exporting.h"

#include "base/files.h"
#include "base/output_files.h"
#include "base/run_files.h"
#include "convert/darknet_files.h"
#include "convert/onnx_export.h"
#include "network/model_file.h"

namespace dusknet {

void check_model_output(const std::string& path, const OutputGuard& guard) {
    guard.check(path, FileKind::model);
    if (is_file(RunFiles::in(folder_of(path), path).log())) {
        guard.check_unused(path, "is the model of a run");
    }
}

void check_export(const std::string& path, const OutputGuard& guard) {
    if (is_named_as_model_file(path)) {
        check_model_output(path, guard);
    } else if (extension_of(path) != ".weights") {
        guard.check(path, FileKind::onnx_model);
    }
}

std::vector<std::string> export_to_files(Model& model, const std::string& path,
                                         const OutputGuard& guard) {
    if (extension_of(path) == ".weights") {
        return save_darknet_files(model, portable_cfg(model).text(),
                                  path.substr(0, path.rfind('.')), guard);
    }
    write_file(path, is_named_as_model_file(path) ? encode_model(model, path)
                                                  : export_model(model).serialize("network"));
    return {path};
}

}  // namespace dusknet
