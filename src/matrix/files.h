#pragma once

// Reading and writing matrices. Errors name the file and the line, and files are replaced
// atomically.

#include "matrix/sparse_matrix.h"

namespace dusknet DUSKNET_PUBLIC {

/// Takes an npy array of any numeric type, with two dimensions, or with one as a column.
Matrix load_npy(const std::string& path, Device& device = host());
void save_npy(const std::string& path, const Matrix& matrix);

/// Takes MNIST's format, gzipped or not, with a row for each sample. Values are not scaled.
Matrix load_idx(const std::string& path, Device& device = host());

/// Takes coordinate or array files that are real, integer or pattern, and general, symmetric or
/// skew-symmetric. Entries for the same cell add up.
SparseMatrix load_matrix_market(const std::string& path);
void save_matrix_market(const std::string& path, const SparseMatrix& matrix);

struct LibsvmData {
    SparseMatrix features;  // a row for each sample
    Matrix labels;          // a column
};

struct LibsvmOptions {
    Index columns = 0;      // 0 for as many as the greatest index needs
    Index first_index = 1;  // LIBSVM counts from 1; scikit-learn writes from 0 unless told not to
};

LibsvmData load_libsvm(const std::string& path, const LibsvmOptions& options = {});

/// Writes feature indices that count from 1.
void save_libsvm(const std::string& path, const LibsvmData& data);

}  // namespace DUSKNET_PUBLIC
