#include "base/array.h"
#include "base/fail.h"
#include "base/npy.h"
#include "matrix/files.h"

namespace dusknet {
namespace {

Matrix as_matrix(const Array& array, Device& device) {
    const Matrix matrix = Matrix::uninitialized(array.rows(), array.row_size());
    array.read(0, matrix.size(), matrix.span().overwrite());
    return &device == &host() ? matrix : matrix.to(device);
}

}  // namespace

Matrix load_idx(const std::string& path, Device& device) {
    return as_matrix(read_idx(path), device);
}

Matrix load_npy(const std::string& path, Device& device) {
    const Array array = read_npy(path);
    if (array.shape().size() > 2) {
        fail("{} is {}, but a matrix has at most two dimensions", path, array.shape_text());
    }
    return as_matrix(array, device);
}

void save_npy(const std::string& path, const Matrix& matrix) {
    write_npy(path, {matrix.rows(), matrix.columns()}, matrix.values());
}

}  // namespace dusknet
