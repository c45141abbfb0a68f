#pragma once

// Files with a row for each sample to predict: tables and LIBSVM files.

#include "data/samples.h"
#include "data/table/csv.h"

namespace dusknet {

struct Rows {
    std::unique_ptr<Samples> samples;  // without targets
    std::optional<Table> table{};      // that they come from, if they do
};

/// Whether the name ends with .csv, .tsv, .svm or .libsvm.
bool is_named_as_rows(const std::string& path);

/// A LIBSVM file's samples without their labels. Indices count as the encoding says. Without one,
/// the file itself must leave no doubt.
std::unique_ptr<Samples> load_libsvm_inputs(const std::string& path, const DataSpec& spec,
                                            const Encoding& encoding);

Rows rows_of_table(Table table, const DataSpec& spec, const Encoding& encoding, const Warn& warn);

/// Every row of such a file, by a model's encoding.
Rows load_rows(const std::string& path, const DataSpec& spec, const Encoding& encoding,
               const Warn& warn);

}  // namespace dusknet
