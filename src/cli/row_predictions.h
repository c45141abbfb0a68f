#pragma once

#include "tasks/task.h"

namespace dusknet::cli {

enum class RowStyle { text, json, csv };

/// What `test` does with a table or a LIBSVM file: it prints a line for each row.
void print_row_predictions(Model& model, const std::string& path, Selection selection,
                           RowStyle style);

}  // namespace dusknet::cli
