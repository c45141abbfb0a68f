// train.svm and valid.svm. They are always read together, because they must agree on how features
// and classes are numbered.

#include <set>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "data/formats/format.h"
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
    SparseMatrix features;
    std::vector<float> labels;

    File(const std::string& folder, const char* name) : path(join_path(folder, name)) {
        if (is_file(path)) {
            LibsvmData data = load_libsvm(path, {.first_index = 0});
            features = std::move(data.features);
            labels = data.labels.values();
        }
    }

    bool has_feature_zero() const {
        const auto indices = features.column_indices();
        return std::find(indices.begin(), indices.end(), 0) != indices.end();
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
    Targets targets(const std::vector<float>& classes, const DataSpec& spec) const {
        if (spec.targets.is_input) {
            return {};
        }
        if (classes.empty()) {
            std::string bytes(reinterpret_cast<const char*>(labels.data()),
                              bytes_of(ssize(labels)));
            return {{path, std::move(bytes), 0, float32_type, {std::ssize(labels)}}, spec};
        }
        std::vector<Index> numbers(labels.size());
        std::transform(labels.begin(), labels.end(), numbers.begin(), [&](float label) {
            return std::lower_bound(classes.begin(), classes.end(), label) - classes.begin();
        });
        return Targets(std::move(numbers));
    }

    std::unique_ptr<Samples> samples(SparseIndex first_index, const std::vector<float>& classes,
                                     const DataSpec& spec) const {
        if (labels.empty()) {
            return nullptr;
        }
        const Index inputs = spec.input.shape.size();
        if (const Index needed = features.columns() - first_index; needed > inputs) {
            fail("{} has {} features, but {} takes {}; set inputs={} in [net]", path, needed,
                 spec.cfg_path, inputs, needed);
        }
        std::vector<SparseIndex> indices(features.nonzeros());
        std::transform(features.column_indices().begin(), features.column_indices().end(),
                       indices.begin(), [&](SparseIndex index) { return index - first_index; });
        auto samples = std::make_unique<SparseSamples>(
            SparseMatrix(features.rows(), inputs,
                         {features.row_starts().begin(), features.row_starts().end()},
                         std::move(indices), {features.values().begin(), features.values().end()}),
            spec.input.shape);
        samples->source = path;
        samples->targets = targets(classes, spec);
        return samples;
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
    const File train(request.path, "train.svm");
    const File valid(request.path, "valid.svm");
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
    const bool classifies =
        spec.targets.shape.size() > 1 || spec.targets.kind == TargetKind::class_id;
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
    const SparseIndex first_index = train.has_feature_zero() || valid.has_feature_zero() ? 0 : 1;
    DataSet data{train.samples(first_index, classes, spec),
                 valid.samples(first_index, classes, spec)};
    for (const float label : classes) {
        data.names.names.push_back(fmt::format("{}", label));
    }
    return data;
}

}  // namespace

DataFormat libsvm_format() {
    return {"a folder with a LIBSVM file, train.svm", load_libsvm_set};
}

}  // namespace dusknet
