#include <array>

#include "base/fail.h"
#include "base/files.h"
#include "data/formats/format.h"

namespace dusknet {

// One line for each format, in the order that they are tried. Its own file defines NAME_format().
#define DUSKNET_FORMATS(FORMAT) \
    FORMAT(label_table)         \
    FORMAT(table_file)          \
    FORMAT(darknet_classes)     \
    FORMAT(idx)                 \
    FORMAT(npy)                 \
    FORMAT(cifar)               \
    FORMAT(libsvm)              \
    FORMAT(class_folders)       \
    FORMAT(table_folder)

#define DUSKNET_DECLARE_FORMAT(name) DataFormat name##_format();
DUSKNET_FORMATS(DUSKNET_DECLARE_FORMAT)

DataFormats common_formats() {
#define DUSKNET_LIST_FORMAT(name) name##_format(),
    return {DUSKNET_FORMATS(DUSKNET_LIST_FORMAT)};
}

DataSet load_any_format(const DataRequest& request, const DataFormats& formats) {
    std::string tried;
    for (const DataFormat& format : formats) {
        if (request.spec.input.is_unsized && !format.sizes_input) {
            continue;
        }
        if (std::optional<DataSet> data = format.load(request)) {
            return std::move(*data);
        }
        tried += fmt::format("\n  {}", format.description);
    }
    const bool exists = is_file(request.path) || is_folder(request.path);
    if (exists && request.spec.input.is_unsized) {
        fail(
            "{}: the input's size is missing, and {} holds no table to settle it; set inputs, or "
            "width, height and channels, in [net]",
            request.spec.cfg_path, request.path);
    }
    throw NoDataSet(fmt::format("{} {}. A data set is one of these:{}", request.path,
                                exists ? "holds no data set" : "does not exist", tried));
}

}  // namespace dusknet
