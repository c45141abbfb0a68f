#include "train/prepare_files.h"

#include <filesystem>

#include "base/files.h"
#include "base/output_files.h"

namespace dusknet {

void prepare_files(const TrainingRun& run, const DataSet& data, const Architecture& network,
                   bool is_new) {
    const RunFiles& files = run.files;
    prepare_output_folder(folder_of(files.prefix));
    for (const std::string& path : files.all()) {
        remove_unfinished_writes(path);
    }
    if (is_new && files.hold_a_run()) {
        files.set_aside();
        if (files.has_fitted_cfg() && !is_same_file(files.cfg(), network.path)) {
            std::filesystem::remove(files.cfg());  // it went with that run, which has a copy
        }
    }
    if (!run.fitted_cfg.empty()) {
        write_file(files.cfg(), run.fitted_cfg);
    }
    if (data.classes > 0) {
        write_class_names(data.names, network.classes(), files.names());
    }
    if (data.encoding.empty()) {
        std::filesystem::remove(files.encoding());  // of a run that failed before its first save
    } else {
        write_file(files.encoding(), data.encoding.text() + '\n');
    }
}

}  // namespace dusknet
