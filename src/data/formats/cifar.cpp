// CIFAR-10's binary version.

#include "base/fail.h"
#include "base/files.h"
#include "data/formats/array_files.h"
#include "data/formats/format.h"

namespace dusknet {
namespace {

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

DataFormat cifar_format() {
    return {"a folder of CIFAR-10's files, such as data_batch_1.bin", load_cifar_set};
}

}  // namespace dusknet
