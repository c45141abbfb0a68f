// Data sets that are stored as arrays: IDX, npy and CIFAR-10.

#include "base/fail.h"
#include "base/files.h"
#include "base/idx.h"
#include "base/npy.h"
#include "data/array_samples.h"
#include "data/formats/format.h"

namespace dusknet {
namespace {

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

struct FilePair {
    const char* inputs;
    const char* labels;
};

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

/// A record is a byte for the class, then the red, green and blue planes.
std::unique_ptr<Samples> load_cifar_files(const std::vector<std::string>& paths,
                                          const DataSpec& spec) {
    constexpr Shape image{3, 32, 32};
    constexpr Index record_size = 1 + image.size();
    constexpr int classes = 10;
    std::string pixels;
    std::string labels;
    for (const std::string& path : paths) {
        const std::string bytes = read_file(path);
        if (bytes.empty() || bytes.size() % record_size != 0) {
            fail("{} has {} bytes, but a CIFAR-10 file is whole records of {}; it may be cut off",
                 path, bytes.size(), record_size);
        }
        for (size_t at = 0; at < bytes.size(); at += record_size) {
            if (const int label = static_cast<unsigned char>(bytes[at]); label >= classes) {
                fail("{}: record {} (counting from 0) has class {}, but CIFAR-10's are 0 to 9",
                     path, at / record_size, label);
            }
            labels += bytes[at];
            pixels.append(bytes, at + 1, image.size());
        }
    }
    const Index count = std::ssize(labels);
    std::unique_ptr<Samples> samples = make_array_samples(
        {paths[0], std::move(pixels), 0, uint8_type, {count, 3, image.height, image.width}},
        Array(paths[0], std::move(labels), 0, uint8_type, {count}), spec);
    if (paths.size() > 1) {
        samples->source += " to " + paths.back();
    }
    return samples;
}

std::optional<DataSet> load_idx_set(const DataRequest& request) {
    return load_pairs(request, {"train-images-idx3-ubyte", "train-labels-idx1-ubyte"},
                      {"t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte"}, read_idx);
}

std::optional<DataSet> load_npy_set(const DataRequest& request) {
    FilePair valid{"valid_x.npy", "valid_y.npy"};
    for (const FilePair other :
         {FilePair{"val_x.npy", "val_y.npy"}, {"test_x.npy", "test_y.npy"}}) {
        if (!find_file(request.path, valid.inputs) && find_file(request.path, other.inputs)) {
            valid = other;
        }
    }
    return load_pairs(request, {"train_x.npy", "train_y.npy"}, valid, read_npy);
}

std::optional<DataSet> load_cifar_set(const DataRequest& request) {
    const std::string& folder = request.path;
    const auto batch_name = [](int number) {
        return fmt::format("data_batch_{}.bin", number);
    };
    if (find_file(folder, "data_batch_1")) {
        fail("{} holds CIFAR-10's Python version; get its binary version instead", folder);
    }
    int batches = 0;
    for (int number = 1; number < 100; ++number) {
        batches = find_file(folder, batch_name(number)) ? number : batches;
    }
    const bool has_test = find_file(folder, "test_batch.bin").has_value();
    if (batches == 0 && !has_test) {
        return std::nullopt;
    }

    DataSet data;
    if (request.for_training) {
        std::vector<std::string> paths;
        for (int number = 1; number <= std::max(batches, 1); ++number) {
            paths.push_back(require_file(folder, batch_name(number)));
        }
        data.train = load_cifar_files(paths, request.spec);
    }
    if (has_test || !request.for_training) {
        data.valid = load_cifar_files({require_file(folder, "test_batch.bin")}, request.spec);
    }
    if (const std::optional<std::string> path = find_file(folder, "batches.meta.txt")) {
        data.names = {*path, read_names(*path)};
    }
    return data;
}

}  // namespace

DataFormat idx_format() {
    return {"a folder of IDX files, such as train-images-idx3-ubyte", load_idx_set};
}

DataFormat npy_format() {
    return {"a folder of NumPy arrays, train_x.npy and train_y.npy", load_npy_set};
}

DataFormat cifar_format() {
    return {"a folder of CIFAR-10's files, such as data_batch_1.bin", load_cifar_set};
}

}  // namespace dusknet
