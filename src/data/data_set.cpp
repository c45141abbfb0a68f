#include "data/data_set.h"

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "data/formats/format.h"

namespace dusknet {
namespace {

DataSet load_any_layout(const DataRequest& request) {
    for (const auto load : {load_darknet_set, load_idx_set, load_npy_set, load_cifar_set,
                            load_libsvm_set, load_folder_set}) {
        if (std::optional<DataSet> data = load(request)) {
            return std::move(*data);
        }
    }
    const char* problem = is_file(request.path) ? "is a file" : "does not exist";
    fail(
        "{} {}; a data set is a Darknet .data file, or a folder that holds a folder of images for "
        "each class, IDX files (train-images-idx3-ubyte), arrays (train_x.npy, train_y.npy), "
        "CIFAR-10's data_batch_1.bin or train.svm",
        request.path, is_folder(request.path) ? "holds no data set" : problem);
}

DataSet load(const DataRequest& request) {
    const Architecture& network = request.network;
    const Index outputs = network.output_shape().size();
    if (network.options.target_is_input && outputs != network.options.input.size()) {
        fail("{} has target=input, so it needs {} outputs, but it has {}", network.path,
             network.options.input.size(), outputs);
    }
    DataSet data = load_any_layout(request);
    Index classes = 0;
    for (Samples* samples : {data.train.get(), data.valid.get()}) {
        if (samples != nullptr && network.options.target_is_input) {
            samples->targets = {};
        } else if (samples != nullptr) {
            classes = std::max(classes, samples->targets.classes());
        }
    }
    if (const ClassNames& given = request.options.names; !given.names.empty()) {
        const std::vector<std::string>& own = data.names.names;
        if (own != given.names &&
            std::is_permutation(own.begin(), own.end(), given.names.begin(), given.names.end())) {
            fail("{} has the classes of {} in another order; put them in the same one", given.path,
                 request.path);
        }
        data.names = given;
    }
    const bool has_spare_outputs = std::max(classes, std::ssize(data.names.names)) < outputs;
    if (classes > outputs || (request.for_training && classes > 0 && has_spare_outputs)) {
        require_classes(request.path, classes, network);
    }
    if (std::ssize(data.names.names) < outputs) {
        data.names = {};
    }
    return data;
}

}  // namespace

DataSet load_data_set(const std::string& path, const Architecture& network,
                      const DataOptions& options) {
    DataSet data = load({path, network, options, true});
    if (network.options.augmentation.changes_colours() && !data.train->picture(0)) {
        fail(
            "{} asks for hue, saturation or exposure, which change pixels, but {} holds other "
            "numbers; save the inputs as uint8, or remove those keys",
            network.path, path);
    }
    return data;
}

DataSet load_validation_set(const std::string& path, const Architecture& network,
                            const DataOptions& options) {
    DataSet data = load({path, network, options, false});
    if (!data.valid) {
        fail("{} has no samples to validate with", path);
    }
    return data;
}

void require_classes(const std::string& path, Index classes, const Architecture& network) {
    const Index outputs = network.output_shape().size();
    if (classes == outputs || network.options.target_is_input) {
        return;
    }
    std::string remedy;
    for (const auto& layer : network.layers) {
        if (layer->type == "connected" || layer->type == "convolutional") {
            remedy =
                fmt::format("; set {}={} in {}", layer->type == "connected" ? "output" : "filters",
                            classes, describe_layer(*layer));
        }
    }
    fail("{} has {}, but {} has {}{}", network.path, count_of(outputs, "output"), path,
         count_of(classes, "class"), remedy);
}

}  // namespace dusknet
