// The C API's calls that describe, read and write parameters.

#include "api/boundary.h"
#include "layers/parts/window.h"

using namespace dusknet;

namespace {

/// The order of a weights file is PyTorch's, so only the dimensions are left to tell.
std::vector<Index> dimensions_of(const Parameter& parameter, const Model& model) {
    const auto [outer, middle, inner] = parameter.file_axes;
    const bool is_vector = outer.stride == 0;
    if (is_vector) {
        return {parameter.size()};
    }
    if (model.architecture().layers[parameter.layer]->type != "convolutional") {
        return {outer.length, middle.length * inner.length};
    }
    Section options = model.cfg().layers[parameter.layer];
    const Window window = read_window(options, 1).window;
    return {outer.length, middle.length, window.y.size, window.x.size};
}

std::vector<Parameter*> parameters_of(const dusknet_network* network) {
    return network != nullptr ? list_parameters(network->handle->architecture().layers)
                              : std::vector<Parameter*>{};
}

}  // namespace

int dusknet_parameter_count(const dusknet_network* network) {
    return static_cast<int>(parameters_of(network).size());
}

dusknet_parameter dusknet_describe_parameter(const dusknet_network* network, int index) {
    const std::vector<Parameter*> all = parameters_of(network);
    if (index < 0 || index >= std::ssize(all)) {
        return {};
    }
    const Parameter& parameter = *all[index];
    const std::vector<Index> dimensions = dimensions_of(parameter, network->handle->model());
    // The names are whole strings, so they end with a zero.
    dusknet_parameter described{static_cast<int>(parameter.layer),
                                parameter.name.data(),
                                static_cast<int>(dimensions.size()),
                                {}};
    std::ranges::copy(dimensions, described.shape);
    return described;
}

dusknet_status dusknet_read_parameters(dusknet_network* network, float* const* values) {
    return use(network, [&] {
        require(values != nullptr, "the values are null");
        network->handle->read_parameters(values);
    });
}

dusknet_status dusknet_write_parameters(dusknet_network* network, const float* const* values) {
    return use(network, [&] {
        require(values != nullptr, "the values are null");
        network->handle->write_parameters(values);
    });
}
