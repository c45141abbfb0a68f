#include "layers/layer.h"

#include <functional>

#include "base/fail.h"

namespace dusknet {

onnx::Value Layer::export_to(onnx::Graph& /*graph*/, const onnx::Values& /*from*/) const {
    fail("layer {} [{}] cannot be exported to ONNX", index, type);
}

bool Layer::learns() {
    const std::vector<Parameter*> all = parameters();
    return std::any_of(all.begin(), all.end(), std::mem_fn(&Parameter::learns));
}

std::string Layer::list_inputs(size_t first) const {
    std::string text = "from";
    for (size_t i = first; i < inputs.size(); ++i) {
        text += fmt::format(" {}", inputs[i].layer);
    }
    return text;
}

Input LayerSetup::previous() const {
    if (earlier.empty()) {
        return {network_input, input.shape};
    }
    return {earlier.back()->index, earlier.back()->shape};
}

Input LayerSetup::referred_to(std::string_view key, Index number) const {
    const Index own = std::ssize(earlier);
    const Index layer = number < 0 ? own + number : number;
    if (own == 0) {
        options.reject(key, "this is the first layer, so there is no earlier one to refer to");
    }
    if (layer < 0 || layer >= own) {
        options.reject(key,
                       fmt::format("this is layer {}, so it can refer to layers 0 to {}, or -1 "
                                   "to -{} counting back, but not to {}",
                                   own, own - 1, own, number));
    }
    return {layer, earlier[layer]->shape};
}

}  // namespace dusknet
