#include "jobs/embedding.h"

#include <numeric>

#include "base/fail.h"
#include "base/npy.h"
#include "base/output_files.h"
#include "base/spelling.h"
#include "base/text.h"
#include "base/usage_error.h"

namespace dusknet {
namespace {

/// The text file that has the name of each of an array's rows on a line.
std::string list_beside(const std::string& array) {
    return with_extension(array, ".txt");
}

/// Writes rows as they come. Both files take their names only once they are whole.
class EmbeddingFiles {
public:
    EmbeddingFiles(const std::string& path, Index size, const OutputGuard& guard)
        : path_(path),
          size_(size),
          array_file_(checked(path, guard)),
          list_file_(list_beside(path)) {
        write(array_, npy_bytes({0, size}, {}));  // which has room for any number of rows
    }

    void add(const std::string& name, std::span<const float> values) {
        if (name.find_first_of("\r\n") != std::string::npos) {
            fail("\"{}\" cannot be listed, because it has a line break; rename it", excerpt(name));
        }
        write(array_, {reinterpret_cast<const char*>(values.data()), values.size_bytes()});
        write(list_, name + '\n');
        ++rows_;
    }

    /// With no rows, any earlier files stay.
    std::string finish() {
        if (rows_ == 0) {
            fail("cannot write {}: nothing was embedded", path_);
        }
        const bool is_rewound = std::fseek(array_.get(), 0, SEEK_SET) == 0;
        write(array_, npy_bytes({rows_, size_}, {}));
        if (!is_rewound || std::fclose(array_.release()) != 0 ||
            std::fclose(list_.release()) != 0) {
            fail_with_errno("write", path_);
        }
        list_file_.commit();
        array_file_.commit();
        return fmt::format("Saved {} of {} in {}, and their names in {}",
                           count_of(rows_, "embedding"), count_of(size_, "number"), path_,
                           list_beside(path_));
    }

private:
    void write(const CFile& file, std::string_view bytes) const {
        if (!file || !write_bytes(file, bytes)) {
            fail_with_errno("write", path_);
        }
    }

    /// A list is known to be ours by having a line for each row of the array beside it.
    static std::string checked(const std::string& path, const OutputGuard& guard) {
        if (!has_extension(path, {".npy"})) {
            throw UsageError(spell_option("out", path) + ": the name must end with .npy");
        }
        guard.check(path, FileKind::array);
        const std::string list = list_beside(path);
        const Index lines = is_file(list) ? std::ranges::count(read_file(list), '\n') : 0;
        constexpr Index header_bytes = 128;
        if (!is_file(path) ||
            read_file(path, header_bytes).find(fmt::format("({}, ", lines)) == std::string::npos) {
            guard.check_unused(list, "is not the list of an earlier array");
        }
        prepare_output_folder(folder_of(path));
        return path;
    }

    std::string path_;
    Index size_;
    Index rows_ = 0;
    StagedFile array_file_;
    StagedFile list_file_;
    CFile array_ = open_file(array_file_.temporary(), "wb");
    CFile list_ = open_file(list_file_.temporary(), "wb");
};

double cosine_similarity(std::span<const float> first, std::span<const float> second) {
    const auto dot = [](std::span<const float> a, std::span<const float> b) {
        return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
    };
    const double lengths = std::sqrt(dot(first, first) * dot(second, second));
    return lengths > 0 ? dot(first, second) / lengths : 0;
}

/// Whether a saved row is the model's own for that photo, as far as can be told.
bool would_give(Embedder& embedder, const std::string& photo, const std::vector<float>& row) {
    std::vector<float> own = row;
    if (is_file(photo)) {
        embedder.embed(std::array{ImageSource(photo)}, own.data());
    }
    return own == row || cosine_similarity(own, row) > 0.998;
}

class NearestSamples {
public:
    std::vector<Neighbour> nearest;  // from the nearest down

    NearestSamples(std::vector<float> query, Index top) : query_(std::move(query)), top_(top) {}

    void add(std::string_view name, std::span<const float> values) {
        const double similarity = cosine_similarity(query_, values);
        const auto place =
            std::ranges::upper_bound(nearest, similarity, std::greater(), &Neighbour::similarity);
        if (place - nearest.begin() < top_) {
            nearest.insert(place, {std::string(name), similarity});
            nearest.resize(std::min<Index>(std::ssize(nearest), top_));
        }
    }

    void add_saved(const std::string& path, Embedder& embedder) {
        const Array array = read_npy(path);
        const std::string list = read_file(list_beside(path));
        const std::vector<std::string_view> names = split(trim(list), '\n');
        if (array.row_size() != std::ssize(query_) || array.rows() != std::ssize(names)) {
            fail("{} is {}, but {} lists {} and this model's embeddings have {}; embed them again",
                 path, array.shape_text(), list_beside(path), names.size(),
                 count_of(std::ssize(query_), "number"));
        }
        array.check_finite();
        std::vector<float> row(query_.size());
        for (Index i = 0; i < array.rows(); ++i) {
            array.read(i * array.row_size(), array.row_size(), row.data());
            if (i == 0 && !would_give(embedder, std::string(names[0]), row)) {
                fail("{} is of another model, or {} has changed since; embed the photos again",
                     path, names[0]);
            }
            add(names[i], row);
        }
    }

private:
    std::vector<float> query_;
    Index top_;
};

}  // namespace

OptionList EmbedRequest::options() {
    return {{"out FILE.npy", &out, "Save a row for each image there, and their paths in FILE.txt"},
            {"like IMAGE", &like, "List the images that are most like this one"},
            {"top K", &top, "How many of those to list (default: 10)", {1, 100'000}},
            force_option(guard)};
}

std::vector<Neighbour> embed_files(Model& model, const std::vector<std::string>& paths,
                                   const EmbedRequest& request, PredictionObserver observer) {
    Embedder embedder(model);
    embedder.recognizer.is_for_one_job = true;
    std::vector<float> query(embedder.task.size());
    if (!request.like.empty()) {
        embedder.embed(std::array{ImageSource(request.like)}, query.data());
    }
    NearestSamples search(query, request.like.empty() ? 0 : request.top);
    std::vector<std::string> unseen;
    for (const std::string& path : paths) {
        if (!has_extension(path, {".npy"})) {
            unseen.push_back(path);
        } else if (request.like.empty() || !request.out.empty()) {
            throw UsageError(fmt::format("{} can only be searched, with {} and without {}", path,
                                         spell_option("like"), spell_option("out")));
        } else {
            search.add_saved(path, embedder);
        }
    }
    std::optional<EmbeddingFiles> files;
    if (!request.out.empty()) {
        files.emplace(request.out, embedder.task.size(), request.guard);
    }
    observer.predicted = [&, show = observer.predicted](const Prediction& one) {
        search.add(one.name(), features_in(one));
        if (files) {
            files->add(one.name(), features_in(one));
        }
        show(one);
    };
    if (!unseen.empty()) {
        PredictingJob(embedder.recognizer, {}, observer).run(unseen);
    }
    if (files) {
        observer.note(files->finish());
    }
    return std::move(search.nearest);
}

}  // namespace dusknet
