#include "data/rows.h"

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "data/table/table_samples.h"

namespace dusknet {

bool is_named_as_rows(const std::string& path) {
    return is_named_as_table(path) || has_extension(path, {".svm", ".libsvm"});
}

Rows load_rows(const std::string& path, const DataSpec& spec, const Encoding& encoding,
               const Warn& warn) {
    if (spec.input.kind == InputKind::ids || spec.targets.are_on_image) {
        fail("{} takes {}, not the rows of {}", spec.cfg_path,
             spec.input.kind == InputKind::ids ? "ids" : "images", path);
    }
    if (!is_named_as_table(path, encoding.is_of_table())) {
        return {load_libsvm_inputs(path, spec, encoding)};
    }
    encoding.require_table(spec, path);
    return rows_of_table(Table(path), spec, encoding, warn);
}

Rows rows_of_table(Table table, const DataSpec& spec, const Encoding& encoding, const Warn& warn) {
    RowEncoder encoder(table, encoding, spec);
    std::unique_ptr<Samples> samples = encoder.inputs(table.all_rows());
    encoder.report(warn);
    return {std::move(samples), std::move(table)};
}

}  // namespace dusknet
