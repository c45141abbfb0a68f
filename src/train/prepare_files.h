#pragma once

#include "base/output_guard.h"
#include "train/training.h"

namespace dusknet {

/// Throws if the run would replace a file that is not of an earlier run.
void check_run_files(const RunFiles& files, const DataSet& data, const OutputGuard& guard);

/// Makes the output folder ready for a run, and writes the files that do not change during one.
/// If the run `is_new`, the files of an earlier one are set aside.
void prepare_files(const TrainingRun& run, const DataSet& data, const Architecture& network,
                   bool is_new);

}  // namespace dusknet
