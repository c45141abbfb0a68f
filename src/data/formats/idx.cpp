// MNIST's four files, and sets that copy their names.

#include "base/array.h"
#include "data/formats/array_files.h"

namespace dusknet {
namespace {

std::optional<DataSet> load_idx_set(const DataRequest& request) {
    return load_pairs(request, {"train-images-idx3-ubyte", "train-labels-idx1-ubyte"},
                      {"t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte"}, read_idx);
}

}  // namespace

DataFormat idx_format() {
    return {"a folder of IDX files, such as train-images-idx3-ubyte", load_idx_set};
}

}  // namespace dusknet
