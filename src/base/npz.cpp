#include "base/npz.h"

#include "base/checksum.h"
#include "base/fail.h"
#include "base/files.h"
#include "base/npy.h"
#include "base/output_files.h"
#include "base/output_guard.h"

namespace dusknet {
namespace {

/// A number of a zip file, least significant byte first.
std::string zip_field(size_t value, size_t bytes) {
    std::string field;
    for (size_t i = 0; i < bytes; ++i) {
        field += static_cast<char>(value >> (8 * i));
    }
    return field;
}

}  // namespace

void write_npz(const std::string& path, const std::vector<NamedTensor>& arrays) {
    const std::string version = zip_field(20, 2);
    const std::string utf8_names = zip_field(1 << 11, 2);
    const std::string uncompressed = zip_field(0, 2);
    const std::string start_of_1980 = zip_field(0, 2) + zip_field(1 << 5 | 1, 2);
    std::string bytes;
    std::string directory;
    for (const auto& [stem, tensor] : arrays) {
        const std::string name = stem + ".npy";
        const std::string content = npy_bytes(tensor.lengths, tensor.values);
        const std::string size = zip_field(content.size(), 4);
        const std::string header =
            fmt::format("{}{}{}{}{}{}{}{}{}", version, utf8_names, uncompressed, start_of_1980,
                        zip_field(checksum(content), 4), size, size, zip_field(name.size(), 2),
                        zip_field(0, 2));
        const std::string no_comment_or_attributes(10, '\0');
        directory += fmt::format("PK\1\2{}{}{}{}{}", version, header, no_comment_or_attributes,
                                 zip_field(bytes.size(), 4), name);
        bytes.append("PK\3\4").append(header).append(name).append(content);
        if (bytes.size() >= UINT32_MAX || name.size() > UINT16_MAX) {
            fail("{} would be larger than 4 GB, or have too long a name in it; give fewer samples",
                 path);
        }
    }
    const std::string count = zip_field(arrays.size(), 2);
    const std::string end = fmt::format("PK\5\6{}{}{}{}{}{}{}", zip_field(0, 4), count, count,
                                        zip_field(directory.size(), 4), zip_field(bytes.size(), 4),
                                        zip_field(archive_mark.size(), 2), archive_mark);
    write_file(path, bytes.append(directory).append(end));
}

}  // namespace dusknet
