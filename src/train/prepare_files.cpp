

#include "base/files.h"
#include "base/output_files.h"
#include "train/training.h"

namespace dusknet {

void check_run_files(const RunFiles& files, const DataSet& data, const OutputGuard& guard) {
    // Ours is set aside with the earlier run, so it may even be the one that this run starts from.
    OutputGuard(force_if(guard.is_forced())).check_kind(files.model(), FileKind::model);
    guard.check_kind(files.report(), FileKind::report);
    if (files.hold_a_run() || !files.saved_cfg().empty()) {
        return;
    }
    for (const std::string& path : {files.log(), files.chart(), files.spare_cfg()}) {
        guard.check_unused(path);
    }
    guard.check_content(files.encoding(), data.encoding.text() + '\n');
    if (!data.names.names.empty() && is_file(files.names()) &&
        read_names(files.names()) != data.names.names) {
        guard.check_unused(files.names());
    }
}

void prepare_files(const TrainingRun& run, const DataSet& data, const Architecture& network,
                   bool is_new) {
    const RunFiles& files = run.files;
    prepare_output_folder(folder_of(files.prefix));
    for (const std::string& path : files.all()) {
        remove_unfinished_writes(path);
    }
    if (is_new && files.hold_a_run()) {
        files.set_aside();
        if (data.names.names.empty() && !is_same_file(files.names(), network.data.names_path)) {
            remove_if_there(files.names());  // they went with that run, which has a copy
        }
    }
    if (!run.cfg.empty()) {
        write_file(run.cfg, run.cfg_text);
    }
    if (run.cfg == files.cfg() && files.saved_cfg() == files.spare_cfg()) {
        remove_if_there(files.spare_cfg());  // it is out of date, but would be found first
    }
    if (data.classes > 0) {
        write_class_names(data.names, network.classes(), files.names());
    }
    if (data.encoding.empty()) {
        remove_if_there(files.encoding());  // of a run that failed before its first save
    } else {
        write_file(files.encoding(), data.encoding.text() + '\n');
    }
}

}  // namespace dusknet
