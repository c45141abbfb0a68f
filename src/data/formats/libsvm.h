#pragma once

#include "data/samples.h"
#include "spec/encoding.h"

namespace dusknet {

/// A LIBSVM file's samples without their labels. Indices count as the encoding says. Without one,
/// the file itself must leave no doubt.
std::unique_ptr<Samples> load_libsvm_inputs(const std::string& path, const DataSpec& spec,
                                            const Encoding& encoding);

}  // namespace dusknet
