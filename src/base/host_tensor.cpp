#include "base/host_tensor.h"

#include <bit>

#include "base/fail.h"
#include "base/text.h"

namespace dusknet {

HostTensor decode_tensor(std::string_view name, std::string_view bytes, StoredType type,
                         std::vector<Index> lengths) {
    const Array array(fmt::format("the tensor {}", excerpt(name)), std::string(bytes), 0,
                      type.element, lengths);
    std::vector<float> values(count_elements(lengths));
    array.read(0, std::ssize(values), values.data());
    if (type.is_bfloat16) {
        for (float& value : values) {
            value = std::bit_cast<float>(static_cast<std::uint32_t>(value) << 16);
        }
    }
    return {std::move(lengths), std::move(values), array.is_integer() && !type.is_bfloat16};
}

Index count_elements(const std::vector<Index>& lengths) {
    const Index count = Array::bytes_for(uint8_type, lengths);
    if (count < 0) {
        fail("{} is an impossible size for a tensor", describe_lengths(lengths));
    }
    return count;
}

std::string describe_lengths(const std::vector<Index>& lengths) {
    return lengths.empty() ? "a scalar" : join(lengths, "x");
}

}  // namespace dusknet
