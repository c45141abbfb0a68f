#include "api/jobs/given_data.h"

#include "api/boundary.h"
#include "base/text.h"

namespace dusknet {
namespace {

std::optional<Array> copy_array(const dusknet_array& array, const char* name) {
    constexpr std::array types{uint8_type, ElementType{ElementType::Kind::signed_integer, 8},
                               float32_type};
    if (array.values == nullptr) {
        return std::nullopt;
    }
    require(static_cast<size_t>(array.type) < types.size(), "an array's type is unknown");
    require(array.rank >= 1 && array.rank <= 4 && array.shape != nullptr,
            "an array needs a shape of 1 to 4 dimensions");
    const std::vector<Index> shape(array.shape, array.shape + array.rank);
    const Index bytes = Array::bytes_for(types[array.type], shape);
    require(bytes >= 0, "an array's shape is out of range");
    return Array(name, std::string(static_cast<const char*>(array.values), bytes), 0,
                 types[array.type], shape);
}

}  // namespace

void take_data(const dusknet_data* data, const JobCaller& caller, std::string& path,
               DataOptions& loading) {
    loading.warn = caller.warn;
    loading.reading_images = [&caller](Index images) {
        caller.note("Reading " + count_of(images, "image"));
    };
    if (data == nullptr) {
        return;
    }
    std::optional<Array> x = copy_array(data->x, "x");
    std::optional<Array> valid_x = copy_array(data->valid_x, "the validation x");
    require(data->path == nullptr || !x, "the data is either a path or arrays");
    require(x || !valid_x, "validation arrays go only with training arrays");
    if (!x) {
        path = data->path != nullptr ? data->path : path;
        return;
    }
    path = "the data";
    loading.arrays =
        std::make_shared<ArraySet>(ArraySet{{std::move(*x), copy_array(data->y, "y")}, {}});
    if (valid_x) {
        loading.arrays->valid = {std::move(*valid_x),
                                 copy_array(data->valid_y, "the validation y")};
    }
}

}  // namespace dusknet
