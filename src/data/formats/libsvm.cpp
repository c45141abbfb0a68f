// train.svm and valid.svm. They are always read together, because they must agree on how features
// and classes are numbered.

#include <set>

#include "base/fail.h"
#include "base/files.h"
#include "base/lists.h"
#include "base/text.h"
#include "data/formats/format.h"
#include "data/rows.h"
#include "matrix/files.h"

namespace dusknet {
namespace {

class SparseSamples final : public Samples {
public:
    SparseSamples(SparseMatrix features, const Shape& input)
        : features_(std::move(features)), view_(features_.view()), input_(input) {
        input_kind = InputKind::sparse;
    }

    Index size() const override {
        return features_.rows();
    }

    const SparseView* sparse_inputs() const override {
        return &view_;
    }

    void read(Index sample, float* input) const override {
        std::fill_n(input, input_.size(), 0.0F);
        const SparseRow row = view_.row(sample);
        for (Index k = 0; k < row.size; ++k) {
            input[input_.position_of(row.columns[k])] = row.values[k];
        }
    }

private:
    SparseMatrix features_;
    SparseView view_;
    Shape input_;
};

/// A file, which may be absent, with its indices as they are written.
struct File {
    std::string path;
    SparseMatrix features{};
    std::vector<float> labels{};

    static File read(const std::string& path) {
        LibsvmData data = load_libsvm(path, {.first_index = 0});
        return {path, std::move(data.features), data.labels.values()};
    }

    static File if_present(const std::string& path) {
        return is_file(path) ? read(path) : File{path};
    }

    bool has_feature_zero() const {
        return contains(features.column_indices(), 0);
    }

    bool has_labels_of_two_classes() const {
        return std::set(labels.begin(), labels.end()) == std::set{-1.0F, 1.0F};
    }

    void collect_classes(std::set<float>& classes, const DataSpec& spec) const {
        for (const float label : labels) {
            if (label != std::round(label)) {
                fail("{} has the label {}, which is no class; to learn values, give {} one output",
                     path, label, spec.cfg_path);
            }
            classes.insert(label);
        }
    }

    /// `classes` are the different labels, or none if labels are values.
    std::shared_ptr<const Targets> targets(const std::vector<float>& classes,
                                           const DataSpec& spec) const {
        if (spec.targets.is_input) {
            return std::make_shared<Targets>();
        }
        if (classes.empty()) {
            return std::make_shared<ValueTargets>(labels, 1, path, spec);
        }
        return std::make_shared<ClassLabels>(transformed(labels, [&](float label) -> Index {
            return std::ranges::lower_bound(classes, label) - classes.begin();
        }));
    }

    std::unique_ptr<Samples> unlabelled(SparseIndex first_index, const DataSpec& spec) const {
        if (first_index == 1 && has_feature_zero()) {
            fail("{} has the index 0, but the model was trained on indices that count from 1",
                 path);
        }
        const Index inputs = spec.input.shape.size();
        if (const Index needed = features.columns() - first_index; needed > inputs) {
            fail("{} has {} features, but {} takes {}; set inputs={} in [net]", path, needed,
                 spec.cfg_path, inputs, needed);
        }
        const auto from_zero = [&](SparseIndex index) {
            return index - first_index;
        };
        auto samples = std::make_unique<SparseSamples>(
            SparseMatrix(features.rows(), inputs,
                         {features.row_starts().begin(), features.row_starts().end()},
                         transformed(features.column_indices(), from_zero),
                         {features.values().begin(), features.values().end()}),
            spec.input.shape);
        samples->source = path;
        return samples;
    }

    std::unique_ptr<Samples> samples(SparseIndex first_index, const std::vector<float>& classes,
                                     const DataSpec& spec) const {
        if (labels.empty()) {
            return nullptr;
        }
        std::unique_ptr<Samples> labelled = unlabelled(first_index, spec);
        labelled->targets = targets(classes, spec);
        return labelled;
    }
};

/// Names that are all numbers are the labels that the network was trained on.
void require_same_labels(const std::set<float>& labels, const DataRequest& request) {
    const ClassNames& given = request.options.names;
    std::set<float> known;
    for (const std::string& name : given.names) {
        const std::optional<double> label = parse_finite(name);
        if (!label) {
            return;
        }
        known.insert(static_cast<float>(*label));
    }
    if (!known.empty() && known != labels) {
        fail("{} has other labels than those in {}", request.path, given.path);
    }
}

std::optional<DataSet> load_libsvm_set(const DataRequest& request) {
    const DataSpec& spec = request.spec;
    const File train = File::if_present(join_path(request.path, "train.svm"));
    const File valid = File::if_present(join_path(request.path, "valid.svm"));
    if (train.labels.empty() && valid.labels.empty()) {
        return std::nullopt;
    }
    if (train.labels.empty()) {
        fail("train.svm is missing from {}; it settles how features and classes are numbered",
             request.path);
    }
    if (!request.for_training && valid.labels.empty()) {
        fail("valid.svm is missing from {}", request.path);
    }

    std::set<float> labels;
    const bool classifies = spec.targets.takes_classes();
    if (classifies && !spec.targets.is_input) {
        train.collect_classes(labels, spec);
        valid.collect_classes(labels, spec);
        require_classes(request, std::ssize(labels));
        require_same_labels(labels, request);
    } else if (!classifies && train.has_labels_of_two_classes()) {
        request.options.warn(fmt::format(
            "{} has one output, so it learns the labels -1 and 1 as values; to learn them as "
            "classes, give it output=2 and [softmax]",
            spec.cfg_path));
    }
    const std::vector<float> classes(labels.begin(), labels.end());
    Index first_index = train.has_feature_zero() || valid.has_feature_zero() ? 0 : 1;
    if (!request.for_training) {
        first_index = request.options.encoding.first_index.value_or(first_index);
    }
    DataSet data{train.samples(first_index, classes, spec),
                 valid.samples(first_index, classes, spec)};
    data.encoding.first_index = first_index;
    for (const float label : classes) {
        data.names.names.push_back(fmt::format("{}", label));
    }
    return data;
}

}  // namespace

std::unique_ptr<Samples> load_libsvm_inputs(const std::string& path, const DataSpec& spec,
                                            const Encoding& encoding) {
    if (encoding.is_of_table()) {
        fail("{} is a LIBSVM file, but the model was trained on a table", path);
    }
    const File file = File::read(path);
    if (encoding.first_index) {
        return file.unlabelled(*encoding.first_index, spec);
    }
    // Of N inputs, the index 0 comes only in counting from 0, and N only in counting from 1.
    if (!file.has_feature_zero() && file.features.columns() <= spec.input.shape.size()) {
        fail(
            "the indices in {} may count from 0 or from 1, and the model does not say which. Save "
            "{} as {}.encoding beside the weights, with 0 in place of the last 1 if it was trained "
            "on files that have an index 0",
            path, Encoding{.first_index = 1}.text(), stem_of(spec.cfg_path));
    }
    return file.unlabelled(file.has_feature_zero() ? 0 : 1, spec);
}

DataFormat libsvm_format() {
    return {"a folder with a LIBSVM file, train.svm", load_libsvm_set};
}

}  // namespace dusknet
