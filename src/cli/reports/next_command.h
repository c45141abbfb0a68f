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
    /// with. `model` is the run's model file.
    std::string to_try(const Architecture& network, const DataSet& data,
                       const std::string& model) const;

private:
    std::string line_of(const std::vector<std::string>& words) const;
};

}  // namespace dusknet::cli
