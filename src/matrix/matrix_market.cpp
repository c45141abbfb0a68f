#include <limits>

#include "base/files.h"
#include "base/lists.h"
#include "base/output_files.h"
#include "matrix/files.h"
#include "matrix/text_fields.h"

namespace dusknet {
namespace {

using detail::TextLine;

/// A file is a banner, comments, a line of sizes, then a line for each entry.
class MatrixMarketReader {
public:
    void read(std::string_view text, const TextLine& line) {
        if (text.empty() || (has_banner_ && text.starts_with('%'))) {
            return;
        }
        if (!has_banner_) {
            read_banner(text, line);
        } else if (expected_ < 0) {
            read_sizes(text, line);
        } else {
            read_entry(text, line);
        }
        if (!trim(text).empty() && !trim(text).starts_with('%')) {
            line.reject("the end of the line", trim(text));
        }
    }

    SparseMatrix finish(const std::string& path) {
        if (expected_ < 0) {
            fail("{} ends before its line of sizes, so it is not a whole Matrix Market file", path);
        }
        if (found_ != expected_) {
            fail("{} has {} entries, but its line of sizes gives {}", path, found_, expected_);
        }
        return SparseMatrix::from_entries(rows_, columns_, std::move(entries_));
    }

private:
    void read_banner(std::string_view& text, const TextLine& line) {
        const auto one_of = [&](const std::vector<std::string_view>& choices,
                                std::string_view expected) {
            const std::string_view written = take_word(text);
            std::string word = lower_case(written);
            if (!contains(choices, word)) {
                line.reject(expected, written);
            }
            return word;
        };
        one_of({"%%matrixmarket"},
               "a banner such as %%MatrixMarket matrix coordinate real general");
        one_of({"matrix"}, "matrix");
        is_array_ = one_of({"coordinate", "array"}, "coordinate or array") == "array";
        is_pattern_ = one_of({"real", "double", "integer", "unsigned-integer", "pattern"},
                             "real, integer or pattern") == "pattern";
        const std::string symmetry = one_of({"general", "symmetric", "skew-symmetric"},
                                            "general, symmetric or skew-symmetric");
        mirror_ = symmetry == "symmetric" ? 1 : 0;
        mirror_ = symmetry == "skew-symmetric" ? -1 : mirror_;
        has_banner_ = true;
    }

    void read_sizes(std::string_view& text, const TextLine& line) {
        constexpr Index longest_side = std::numeric_limits<SparseIndex>::max();
        const Index most_rows =
            std::min(longest_side, host().available_bytes() / Index{sizeof(Index)});
        rows_ = line.integer(take_word(text), "a count of rows", 0, most_rows);
        columns_ = line.integer(take_word(text), "a count of columns", mirror_ != 0 ? rows_ : 0,
                                mirror_ != 0 ? rows_ : longest_side);
        if (is_array_) {
            expected_ =
                mirror_ == 0 ? rows_ * columns_ : rows_ * (rows_ + static_cast<Index>(mirror_)) / 2;
            next_row_ = first_row_of(0);
        } else {
            expected_ = line.integer(take_word(text), "a count of entries", 0, no_size_limit);
        }
    }

    /// Array files go down each column, and hold only the lower triangle of a mirrored matrix.
    Index first_row_of(Index column) const {
        return mirror_ == 0 ? 0 : column + (mirror_ < 0 ? 1 : 0);
    }

    void read_entry(std::string_view& text, const TextLine& line) {
        if (++found_ > expected_) {
            line.reject(
                fmt::format("no more than the {} entries that the line of sizes gives", expected_),
                text);
        }
        const Index row =
            is_array_ ? next_row_++ : line.integer(take_word(text), "a row", 1, rows_) - 1;
        const Index column =
            is_array_ ? next_column_ : line.integer(take_word(text), "a column", 1, columns_) - 1;
        if (is_array_ && next_row_ == rows_) {
            next_row_ = first_row_of(++next_column_);
        }
        const float value = is_pattern_ ? 1 : line.real(take_word(text), "a value");
        if (value != 0 || !is_array_) {
            entries_.push_back({row, column, value});
            if (mirror_ != 0 && row != column) {
                entries_.push_back({column, row, mirror_ * value});
            }
        }
    }

    bool has_banner_ = false;
    bool is_array_ = false;
    bool is_pattern_ = false;
    float mirror_ = 0;  // 1 if symmetric, -1 if skew-symmetric, and otherwise 0
    Index rows_ = 0;
    Index columns_ = 0;
    Index expected_ = -1;
    Index found_ = 0;
    Index next_row_ = 0;
    Index next_column_ = 0;
    std::vector<SparseMatrix::Entry> entries_;
};

}  // namespace

SparseMatrix load_matrix_market(const std::string& path) {
    MatrixMarketReader reader;
    for_each_line(path, "Matrix Market file", [&](std::string_view text, Index number) {
        reader.read(text, {path, number});
    });
    return reader.finish(path);
}

void save_matrix_market(const std::string& path, const SparseMatrix& matrix) {
    std::string text = fmt::format("%%MatrixMarket matrix coordinate real general\n{} {} {}\n",
                                   matrix.rows(), matrix.columns(), matrix.nonzeros());
    for (Index i = 0; i < matrix.rows(); ++i) {
        const SparseRow row = matrix.view().row(i);
        for (Index k = 0; k < row.size; ++k) {
            text += fmt::format("{} {} {}\n", i + 1, row.columns[k] + 1,
                                detail::finite_for(path, row.values[k]));
        }
    }
    write_file(path, text);
}

}  // namespace dusknet
