// Inputs and targets as NumPy arrays.

#include "base/npy.h"

#include "data/formats/array_files.h"

namespace dusknet {
namespace {

std::optional<DataSet> load_npy_set(const DataRequest& request) {
    FilePair valid{"valid_x.npy", "valid_y.npy"};
    for (const FilePair other :
         {FilePair{"val_x.npy", "val_y.npy"}, {"test_x.npy", "test_y.npy"}}) {
        if (!find_file(request.path, valid.inputs) && find_file(request.path, other.inputs)) {
            valid = other;
        }
    }
    return load_pairs(request, {"train_x.npy", "train_y.npy"}, valid, read_npy);
}

}  // namespace

DataFormat npy_format() {
    return {"a folder of NumPy arrays, train_x.npy and train_y.npy", load_npy_set};
}

}  // namespace dusknet
