#pragma once

#include "cli/common.h"

namespace dusknet::cli {

/// Writes the commands that `train` suggests when it ends.
struct NextCommand {
    const std::string& program;
    const CommonOptions& common;
    const std::string& data_path;

    std::string to_resume(const std::string& out, bool fits) const;

    /// `test` for images or a table; otherwise `valid`, or `run` if there is nothing to validate
    /// with. `fitted_cfg` is the path of the cfg that the run has saved, if the network was fitted.
    std::string to_try(const Architecture& network, const DataSet& data, const std::string& weights,
                       const std::string& fitted_cfg) const;

private:
    std::string line_of(const std::vector<std::string>& words) const;

    /// Those of this run's overrides whose keys are kept, or else all.
    std::string overrides(bool (*is_kept)(std::string_view key) = nullptr) const;
};

}  // namespace dusknet::cli
