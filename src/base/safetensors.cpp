#include "base/safetensors.h"

#include <cmath>
#include <cstring>

#include "base/fail.h"
#include "base/files.h"
#include "base/json.h"
#include "base/lists.h"
#include "base/text.h"

namespace dusknet {
namespace {

constexpr Index length_size = 8;
constexpr Index most_header_bytes = 100'000'000;  // as in the format's own library
constexpr const char* metadata_key = "__metadata__";

Index header_length(std::string_view bytes) {
    Index length = 0;
    std::memcpy(&length, bytes.data(), length_size);
    return length;
}

std::vector<Index> read_counts(const Json& list) {
    std::vector<Index> counts;
    for (const Json& item : list.items()) {
        const double number = item.as_number();
        if (number < 0 || number > 1e15 || number != std::floor(number)) {
            fail("its header has {} where a size belongs", number);
        }
        counts.push_back(static_cast<Index>(number));
    }
    return counts;
}

StoredType type_of_weights(const std::string& type, const std::string& tensor) {
    using Kind = ElementType::Kind;
    if (type == "BF16") {
        return {{Kind::unsigned_integer, 2}, true};
    }
    if (type != "F16" && type != "F32" && type != "F64") {
        fail("the tensor {} has the type {}, but weights must be F16, BF16, F32 or F64", tensor,
             excerpt(type));
    }
    return {{Kind::floating, std::stoi(type.substr(1)) / 8}};
}

}  // namespace

bool Safetensors::is_start(std::string_view bytes) {
    return std::ssize(bytes) > length_size && bytes[length_size] == '{' &&
           header_length(bytes) > 0 && header_length(bytes) <= most_header_bytes;
}

Safetensors::Safetensors(std::string_view bytes) {
    if (std::ssize(bytes) <= length_size || bytes[length_size] != '{') {
        fail("it is not in the safetensors format, and seems to be {}", describe_content(bytes));
    }
    const Index length = header_length(bytes);
    if (!is_start(bytes) || length > std::ssize(bytes) - length_size) {
        fail("its header claims {} bytes, so it is damaged or cut off", length);
    }
    const std::string_view data = bytes.substr(length_size + length);
    const Json header = Json::parse(bytes.substr(length_size, length));
    for (const std::string& name : header.keys()) {
        const Json entry = header.field(name);
        if (name == metadata_key) {
            for (const std::string& key :
                 entry.text() == "null" ? std::vector<std::string>{} : entry.keys()) {
                metadata[key] = entry.field(key).as_word();
            }
            continue;
        }
        const std::vector<Index> place = read_counts(entry.field("data_offsets"));
        if (place.size() != 2 || place[0] > place[1] || place[1] > std::ssize(data)) {
            fail("the tensor {} lies outside it, so it is damaged or cut off", excerpt(name));
        }
        tensors[name] = {entry.field("dtype").as_string(), read_counts(entry.field("shape")),
                         data.substr(place[0], place[1] - place[0])};
    }
}

HostTensor Safetensors::take(const std::string& name) {
    if (!has(name)) {
        fail("it has no tensor {}", name);
    }
    const Tensor tensor = tensors.extract(name).mapped();
    return decode_tensor(name, tensor.bytes, type_of_weights(tensor.type, name), tensor.lengths);
}

void Safetensors::put(const std::string& name, std::string type, std::vector<Index> lengths,
                      std::string bytes) {
    tensors[name] = {std::move(type), std::move(lengths), kept_.emplace_back(std::move(bytes))};
}

std::vector<std::string_view> Safetensors::pieces(const std::string& first_key) {
    Json described = Json::object({{first_key, ""}});
    for (const auto& [key, value] : metadata) {
        described.set(key, value);
    }
    std::string header = fmt::format(R"({{"{}": {})", metadata_key, described.text());
    std::vector<std::string_view> all(1);
    size_t size = 0;
    for (const bool takes_bytes : {false, true}) {  // which go last, so that the rest are aligned
        for (const auto& [name, tensor] : tensors) {
            if ((tensor.type == "I8") == takes_bytes) {
                header +=
                    fmt::format(R"(, {}: {{"dtype": "{}", "shape": {}, "data_offsets": [{}, {}]}})",
                                Json(name).text(), tensor.type, Json(tensor.lengths).text(), size,
                                size + tensor.bytes.size());
                size += all.emplace_back(tensor.bytes).size();
            }
        }
    }
    header += '}';
    header.resize(round_up(std::ssize(header), length_size), ' ');
    all[0] = kept_.emplace_back(as_bytes(std::vector{std::ssize(header)}) + header);
    return all;
}

std::string Safetensors::encode(const std::string& first_key) {
    const std::vector<std::string_view> all = pieces(first_key);
    std::string bytes;
    bytes.reserve(sum_of(all, [](std::string_view piece) { return std::ssize(piece); }));
    for (const std::string_view piece : all) {
        bytes += piece;
    }
    return bytes;
}

}  // namespace dusknet
