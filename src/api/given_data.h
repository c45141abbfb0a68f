#pragma once

#include "api/job_caller.h"
#include "data/data_set.h"

namespace dusknet {

/// A dusknet_data as the jobs take it.
struct GivenData {
    std::string path;  // empty for the cfg's; or with arrays, what messages call them
    DataOptions loading;

    /// Copies any arrays. `data` may be null.
    GivenData(const dusknet_data* data, const JobCaller& caller);
};

}  // namespace dusknet
