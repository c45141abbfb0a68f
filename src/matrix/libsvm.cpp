// Each line is a label, then INDEX:VALUE for each feature that is not zero. # starts a comment.

#include <limits>

#include "base/files.h"
#include "base/output_files.h"
#include "matrix/files.h"
#include "matrix/operands.h"
#include "matrix/text_fields.h"

namespace dusknet {
namespace {

using Features = std::vector<std::pair<Index, float>>;

/// Reads a line's features, and sorts them by index. It skips the `qid:` field of ranking data.
void read_features(std::string_view text, const detail::TextLine& line, Range accepted,
                   Features& features) {
    features.clear();
    for (std::string_view word = take_word(text); !word.empty(); word = take_word(text)) {
        const size_t colon = word.find(':');
        if (colon == std::string_view::npos) {
            line.reject("INDEX:VALUE", word);
        }
        if (word.starts_with("0:") && accepted.begin == 1) {
            line.reject("indices from 1 (set first_index to 0 for a file that counts from 0)",
                        word);
        }
        if (!word.starts_with("qid:")) {
            const Index index = line.integer(word.substr(0, colon), "a feature's index",
                                             accepted.begin, accepted.end - 1);
            features.emplace_back(index, line.real(word.substr(colon + 1), "a value"));
        }
    }
    std::sort(features.begin(), features.end());
    const auto repeated = std::adjacent_find(features.begin(), features.end(),
                                             [](auto a, auto b) { return a.first == b.first; });
    if (repeated != features.end()) {
        fail("{}:{}: feature {} is given twice", line.path, line.number, repeated->first);
    }
}

}  // namespace

LibsvmData load_libsvm(const std::string& path, const LibsvmOptions& options) {
    const Index most_columns =
        options.columns > 0 ? options.columns : std::numeric_limits<SparseIndex>::max();
    SparseBuilder builder;
    std::vector<float> labels;
    Features features;
    Index columns = options.columns;
    for_each_line(path, "LIBSVM file", [&](std::string_view text, Index number) {
        text = trim(text.substr(0, text.find('#')));
        if (text.empty()) {
            return;
        }
        const detail::TextLine line{path, number};
        labels.push_back(line.real(take_word(text), "one label"));
        read_features(text, line, {options.first_index, options.first_index + most_columns},
                      features);
        for (const auto& [index, value] : features) {
            builder.add(index - options.first_index, value);
            columns = std::max(columns, index - options.first_index + 1);
        }
        builder.end_row();
    });
    if (labels.empty()) {
        fail("{} holds no samples", path);
    }
    return {std::move(builder).finish(columns),
            Matrix::wrap(labels.data(), std::ssize(labels), 1).clone()};
}

void save_libsvm(const std::string& path, const LibsvmData& data) {
    using detail::Extent;
    detail::require(Extent::of(data.labels) == Extent{data.features.rows(), 1}, "save_libsvm",
                    Extent::of(data.features), Extent::of(data.labels),
                    "the labels must be a column with a cell for each row");
    const std::vector<float> labels = data.labels.values();
    std::string text;
    for (Index i = 0; i < data.features.rows(); ++i) {
        text += fmt::format("{}", detail::finite_for(path, labels[i]));
        const SparseRow row = data.features.view().row(i);
        for (Index k = 0; k < row.size; ++k) {
            text +=
                fmt::format(" {}:{}", row.columns[k] + 1, detail::finite_for(path, row.values[k]));
        }
        text += '\n';
    }
    write_file(path, text);
}

}  // namespace dusknet
