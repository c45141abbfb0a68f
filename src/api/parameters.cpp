// The C API's calls that describe, read and write parameters.

#include "api/boundary.h"
#include "network/model_file.h"

using namespace dusknet;

namespace {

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
    const std::vector<Index> dimensions = tensor_lengths(network->handle->model(), parameter);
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
