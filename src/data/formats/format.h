#pragma once

// The ways in which a data set may lie on disk. Each loader gives nothing if the path is not its
// kind.

#include "data/data_set.h"

namespace dusknet {

struct DataRequest {
    const std::string& path;
    const Architecture& network;
    const DataOptions& options;
    bool for_training;  // or else only the validation samples are wanted
};

std::optional<DataSet> load_idx_set(const DataRequest& request);
std::optional<DataSet> load_npy_set(const DataRequest& request);
std::optional<DataSet> load_cifar_set(const DataRequest& request);
std::optional<DataSet> load_libsvm_set(const DataRequest& request);
std::optional<DataSet> load_darknet_set(const DataRequest& request);
std::optional<DataSet> load_folder_set(const DataRequest& request);

}  // namespace dusknet
