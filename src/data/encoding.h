#pragma once

#include "data/spec.h"
#include "data/table/columns.h"

namespace dusknet {

/// What training data has settled about how rows become inputs, and how outputs become values. The
/// weights mean nothing without it, so a model keeps it. It is empty for images and arrays.
struct Encoding {
    std::vector<ColumnEncoding> columns{};   // a table's, in the order of the inputs
    std::optional<ColumnEncoding> target{};  // the table's column that is predicted
    std::optional<Index> first_index{};      // of a LIBSVM file's features: 0 or 1

    /// A table's model from such a file matches categories and holds out rows as it was trained to.
    bool is_version_1 = false;

    bool empty() const {
        return columns.empty() && !first_index;
    }

    bool is_of_table() const {
        return !columns.empty();
    }

    /// Whether the output is a column's number, standardized.
    bool predicts_numbers() const {
        return target && target->holds_numbers();
    }

    /// How many a table's row becomes.
    Index inputs() const;

    /// Throws unless a table's inputs and target suit the network. `source` is for the message.
    void require_fit(const DataSpec& spec, const std::string& source) const;

    /// Throws, saying where the encoding belongs, unless it is a table's.
    void require_table(const DataSpec& spec, const std::string& table) const;

    /// JSON, as NAME.encoding holds it.
    std::string text() const;

    bool operator==(const Encoding&) const = default;
};

Encoding read_encoding(const std::string& path);

/// The same from the text of the file at `path`.
Encoding parse_encoding(std::string_view text, const std::string& path);

/// The first of these files, or nothing: the one that `train` saved with `weights`; and
/// NAME.encoding beside `weights` or beside the cfg, where NAME is the cfg's.
std::string find_encoding_file(const DataSpec& spec, const std::string& weights);

}  // namespace dusknet
