#include "convert/hub/modules.h"

#include "base/fail.h"

namespace dusknet {
namespace {

/// The zeros before and after `length` pixels.
std::pair<Index, Index> zeros_around(Index length, Index window, Index stride, Padding padding) {
    if (padding == Padding::tensorflow) {
        const Index total = std::max<Index>((length - 1) / stride * stride + window - length, 0);
        return {total / 2, total - total / 2};
    }
    const Index half = padding == Padding::centred ? window / 2 : 0;
    return {half, half};
}

/// Returns add(), and names the module in any error.
template <class Add>
Index add_module(const std::string& module, const Add& add) {
    try {
        return add();
    } catch (Error& error) {
        rethrow_at(module, error);
    }
}

}  // namespace

std::vector<float> Modules::take_any(const std::string& tensor) const {
    return tensors.has(tensor) ? tensors.take(tensor).values : std::vector<float>{};
}

void Modules::skip(std::string_view start) const {
    std::erase_if(tensors.tensors,
                  [&](const auto& tensor) { return tensor.first.starts_with(start); });
}

Modules Modules::with(Padding other) const {
    Modules changed = *this;
    changed.padding = other;
    return changed;
}

Index Modules::convolution(Index x, const std::string& module, const std::string& name,
                           Index stride) const {
    HostTensor weights = tensors.take(module + ".weight");
    const Index size = weights.rank() == 4 ? weights.lengths[3] : 1;
    const auto [above, below] = zeros_around(draft.shape_of(x).height, size, stride, padding);
    const auto [left, right] = zeros_around(draft.shape_of(x).width, size, stride, padding);
    const PaddedWindow window{{{size, stride, above}, {size, stride, left}}, below, right};
    return add_module(module, [&] {
        return draft.named(
            draft.convolution(x, std::move(weights), take_any(module + ".bias"), window), name);
    });
}

Index Modules::linear(Index x, const std::vector<std::string>& modules,
                      const std::string& name) const {
    const Index channels = draft.shape_of(x).channels;
    HostTensor weights{{0, channels, 1, 1}, {}};
    std::vector<float> biases;
    for (const std::string& module : modules) {
        const HostTensor part = tensors.take(module + ".weight");
        if (part.rank() < 2 || part.lengths[1] != channels ||
            part.lengths[0] * channels != std::ssize(part.values)) {
            fail("{}: weights of {} do not suit {} inputs", module, describe_lengths(part.lengths),
                 channels);
        }
        weights.lengths[0] += part.lengths[0];
        weights.values.insert(weights.values.end(), part.values.begin(), part.values.end());
        const std::vector<float> more = take_any(module + ".bias");
        biases.insert(biases.end(), more.begin(), more.end());
    }
    return add_module(modules[0], [&] {
        return draft.named(draft.convolution(x, std::move(weights), biases, {}), name);
    });
}

Index Modules::linear(Index x, const std::string& module, const std::string& name) const {
    return linear(x, std::vector{module}, name);
}

Index Modules::batch_norm(Index x, const std::string& module) const {
    const DraftNormalization values{
        tensors.take(module + ".weight").values, tensors.take(module + ".running_mean").values,
        tensors.take(module + ".running_var").values, batch_norm_epsilon};
    const std::vector<float> biases = tensors.take(module + ".bias").values;
    return add_module(module, [&] { return draft.normalization(x, values, biases); });
}

Index Modules::layer_norm(Index x, const std::string& module, const std::string& name) const {
    const std::vector<float> scales = tensors.take(module + ".weight").values;
    const std::vector<float> biases = tensors.take(module + ".bias").values;
    return add_module(module, [&] {
        return draft.named(draft.layer_norm(x, scales, biases, layer_norm_epsilon), name);
    });
}

Index Modules::squeeze_and_excite(Index x, const std::string& squeeze, const std::string& excite,
                                  const std::string& name, Activation between,
                                  Activation gate) const {
    Index factors = convolution(draft.global_average_pool(x), squeeze, name + ".squeeze");
    factors = convolution(draft.activation(factors, between), excite, name + ".excite");
    return draft.product(x, draft.activation(factors, gate));
}

Index Modules::classifier(Index x, const std::string& module) const {
    HostTensor weights = tensors.take(module + ".weight");
    return add_module(module, [&] {
        return draft.named(draft.connected(x, std::move(weights), take_any(module + ".bias")),
                           "classifier");
    });
}

}  // namespace dusknet
