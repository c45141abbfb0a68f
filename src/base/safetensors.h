#pragma once

#include <deque>
#include <map>

#include "base/host_tensor.h"

namespace dusknet {

/// A safetensors file: the length of a JSON header, that header, and then the tensors' bytes.
class Safetensors {
public:
    struct Tensor {
        std::string type;  // such as F32
        std::vector<Index> lengths;
        std::string_view bytes;
    };

    std::map<std::string, std::string> metadata;
    std::map<std::string, Tensor> tensors;

    /// Whether a file that starts with these bytes is one.
    static bool is_start(std::string_view bytes);

    Safetensors() = default;
    Safetensors(Safetensors&&) = default;
    Safetensors& operator=(Safetensors&&) = default;

    /// The bytes must outlive it. Throws if the header is damaged, or places a tensor outside them.
    explicit Safetensors(std::string_view bytes);

    bool has(const std::string& name) const {
        return tensors.contains(name);
    }

    /// Removes a tensor, and gives its values as floats. Throws if there is no such tensor.
    HostTensor take(const std::string& name);

    /// Adds a tensor, and keeps its bytes.
    void put(const std::string& name, std::string type, std::vector<Index> lengths,
             std::string bytes);

    /// The file, in pieces that last as long as this does. The header has the metadata first,
    /// starting with `first_key`.
    std::vector<std::string_view> pieces(const std::string& first_key);

    /// The same in one piece.
    std::string encode(const std::string& first_key);

private:
    std::deque<std::string> kept_;
};

template <class Value>
std::string as_bytes(const std::vector<Value>& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)};
}

}  // namespace dusknet
