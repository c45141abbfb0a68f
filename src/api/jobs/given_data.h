#pragma once

#include "api/job_caller.h"
#include "data/data_set.h"

namespace dusknet {

/// Puts a dusknet_data, which may be null, into a request. Any arrays are copied, and then the path
/// is what messages call them.
void take_data(const dusknet_data* data, const JobCaller& caller, std::string& path,
               DataOptions& loading);

}  // namespace dusknet
