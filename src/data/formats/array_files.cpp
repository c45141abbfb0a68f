#include "data/formats/array_files.h"

#include "base/fail.h"
#include "base/files.h"

namespace dusknet {

/// IDX files may be gzipped, and unpacking MNIST's on some systems names them "images.idx3-ubyte".
std::optional<std::string> find_file(const std::string& folder, const std::string& name) {
    std::vector<std::string> spellings{name};
    if (const size_t dash = name.find("-idx"); dash != std::string::npos) {
        spellings.push_back(name + ".gz");
        spellings.emplace_back(name)[dash] = '.';
    }
    for (const std::string& spelling : spellings) {
        if (is_file(join_path(folder, spelling))) {
            return join_path(folder, spelling);
        }
    }
    return std::nullopt;
}

std::string require_file(const std::string& folder, const std::string& name) {
    const std::optional<std::string> path = find_file(folder, name);
    if (!path) {
        fail("{} is missing from {}", name, folder);
    }
    return *path;
}

std::optional<DataSet> load_pairs(const DataRequest& request, FilePair train, FilePair valid,
                                  Array (*read)(const std::string&)) {
    const auto has_either = [&](FilePair pair) {
        return find_file(request.path, pair.inputs) || find_file(request.path, pair.labels);
    };
    const auto load = [&](FilePair pair) {
        Array inputs = read(require_file(request.path, pair.inputs));
        std::optional<Array> labels;
        if (!request.spec.targets.is_input) {
            labels = read(require_file(request.path, pair.labels));
        }
        return make_array_samples(std::move(inputs), std::move(labels), request.spec);
    };
    if (!has_either(train) && !has_either(valid)) {
        return std::nullopt;
    }
    DataSet data;
    data.train = request.for_training ? load(train) : nullptr;
    data.valid = has_either(valid) || !request.for_training ? load(valid) : nullptr;
    return data;
}

}  // namespace dusknet
