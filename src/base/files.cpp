#include "base/files.h"

#include <fcntl.h>
#include <zlib.h>

#include <array>
#include <filesystem>

#include "base/c_file.h"
#include "base/lists.h"
#include "base/text.h"
#include "base/unicode.h"

namespace dusknet {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

constexpr Index telling_bytes = 4096;  // enough to say what a file is

/// Calls read(destination, count) until it gives nothing. Memory follows the bytes that arrive,
/// so a false size in a header allocates nothing.
template <class Read>
std::string read_pieces(Index limit, Index expected_size, const Read& read) {
    std::string bytes;
    bytes.reserve(std::min(limit, expected_size));
    std::array<char, 1 << 16> piece{};
    while (std::ssize(bytes) < limit) {
        const Index count = read(piece.data(), std::min(std::ssize(piece), limit - ssize(bytes)));
        if (count <= 0) {
            break;
        }
        bytes.append(piece.data(), count);
    }
    return bytes;
}

Index size_or_zero(const std::string& path) {
    std::error_code error;
    const auto size = fs::file_size(path, error);
    return error ? 0 : static_cast<Index>(size);
}

bool is_hidden(const fs::path& path) {
    return path.filename().string().starts_with('.');
}

void visit_lines(std::string_view text, const LineVisitor& visit) {
    for (Index number = 1; !text.empty(); ++number) {
        if (text.starts_with(byte_order_mark)) {  // on any line, as files get concatenated
            text.remove_prefix(byte_order_mark.size());
        }
        const auto ends_line = [](char byte) {
            return byte == '\n' || byte == '\r';
        };
        const size_t end = std::find_if(text.begin(), text.end(), ends_line) - text.begin();
        visit(trim(text.substr(0, end)), number);
        text.remove_prefix(end);
        text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(1, text.size()));
    }
}

}  // namespace

std::string read_file(const std::string& path, Index limit) {
    const CFile file(std::fopen(path.c_str(), "rb"), std::fclose);
    if (!file) {
        fail_with_errno("read", path);
    }
    std::string bytes = read_pieces(limit, size_or_zero(path), [&](char* piece, Index count) {
        return static_cast<Index>(std::fread(piece, 1, count, file.get()));
    });
    if (std::ferror(file.get()) != 0) {
        fail_with_errno("read", path);
    }
    return bytes;
}

std::string read_gzipped_or_plain(const std::string& path, Index limit) {
    const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
    if (!file) {
        fail_with_errno("read", path);
    }
    int status = Z_OK;
    std::string bytes = read_pieces(limit, size_or_zero(path), [&](char* piece, Index count) {
        gzerror(file.get(), &status);  // from zlib 1.3.2, another read forgets a cut-off end
        return status == Z_OK ? gzread(file.get(), piece, static_cast<unsigned>(count)) : 0;
    });
    const char* problem = gzerror(file.get(), &status);
    if (status != Z_OK) {
        fail("{}; the file is damaged or cut off", problem);  // zlib's text starts with the path
    }
    return bytes;
}

std::string require_text(std::string bytes, const std::string& path, std::string_view kind,
                         Index limit) {
    const std::string start = bytes.substr(0, telling_bytes);
    const auto require_no_binary = [&](std::string_view text) {
        if (!is_plain_text(text)) {
            const std::string content = describe_content(start);
            fail("{} seems to be {}, but a {} must be text in UTF-8, UTF-16 or Windows-1252", path,
                 content == "text" ? "damaged" : content, kind);
        }
    };
    if (std::ssize(bytes) > limit) {
        require_no_binary(decode_text(start));
        fail("{} is larger than {} MB, the limit for a {}", path, limit >> 20, kind);
    }
    std::string text;
    try {
        text = decode_text(std::move(bytes));
    } catch (const Error& error) {
        fail("{}: {}", path, error.what());
    }
    require_no_binary(text);
    if (const Index valid = valid_utf8_length(text); valid < std::ssize(text)) {
        fail("{}:{}: the byte {} is not UTF-8, as the rest of the file is; type that letter again",
             path, 1 + std::count(text.begin(), text.begin() + valid, '\n'),
             excerpt(text.substr(valid, 1)));
    }
    return text;
}

std::string read_text(const std::string& path, std::string_view kind, Index limit) {
    return require_text(read_file(path, limit == no_size_limit ? limit : limit + 1), path, kind,
                        limit);
}

std::string peek_text(const std::string& path, Index limit) {
    return decode_text(read_file(path, limit));
}

std::vector<std::string> read_lines(const std::string& path, std::string_view kind) {
    return split_lines(read_file(path, text_size_limit + 1), path, kind);
}

std::vector<std::string> split_lines(std::string_view text, const std::string& name,
                                     std::string_view kind) {
    std::vector<std::string> lines;
    visit_lines(require_text(std::string(text), name, kind, text_size_limit),
                [&](std::string_view line, Index /*number*/) { lines.emplace_back(line); });
    return lines;
}

void for_each_line(const std::string& path, std::string_view kind, const LineVisitor& visit) {
    visit_lines(read_text(path, kind), visit);
}

void start_reading(const std::string& path) {
    if (const CFile file{std::fopen(path.c_str(), "rb"), std::fclose}) {
        posix_fadvise(fileno(file.get()), 0, 0, POSIX_FADV_WILLNEED);
    }
}

std::uint32_t checksum(std::string_view bytes, std::uint32_t so_far) {
    return bytes.empty()
               ? so_far
               : crc32_z(so_far, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::uint32_t joined_checksum(std::uint32_t first, std::uint32_t second, Index second_length) {
    return crc32_combine(first, second, second_length);
}

bool looks_like_text(std::string_view bytes) {
    const std::string_view start = bytes.substr(0, 256);
    return std::ranges::all_of(
        start, [](unsigned char byte) { return byte >= ' ' || (byte >= '\t' && byte <= '\r'); });
}

bool is_plain_text(std::string_view bytes) {
    return looks_like_text(bytes) && bytes.find('\0') == std::string_view::npos;
}

std::string describe_content(std::string_view bytes) {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 10> signatures{{
        {"\x89PNG", "a PNG image"},
        {"\xff\xd8\xff", "a JPEG image"},
        {"\x1f\x8b", "a gzip archive"},
        {"PK\3\4", "a zip archive"},
        {"\x93NUMPY", "an npy array"},
        {"\0\0\0\0\1\0\0\0"sv, "a weights file"},
        {"\0\0\0\0\2\0\0\0"sv, "a weights file"},
        {"version https://git-lfs", "a Git LFS pointer"},
        {"{\\rtf", "rich text"},
        {"%PDF", "a PDF document"},
    }};
    for (const auto& [signature, description] : signatures) {
        if (bytes.starts_with(signature)) {
            return std::string(description);
        }
    }
    if (bytes.empty()) {
        return "an empty file";
    }
    const std::string start = decode_text(std::string(bytes.substr(0, telling_bytes)));
    if (!is_plain_text(start)) {
        return "binary data";
    }
    return trim(start).starts_with('<') ? "an HTML page" : "text";
}

bool is_file(const std::string& path) {
    std::error_code ignored;
    return fs::is_regular_file(path, ignored);
}

bool is_folder(const std::string& path) {
    std::error_code ignored;
    return fs::is_directory(path, ignored);
}

bool is_file_or_folder(const std::string& path) {
    return is_file(path) || is_folder(path);
}

bool is_same_file(const std::string& a, const std::string& b) {
    std::error_code ignored;
    return fs::equivalent(a, b, ignored);
}

std::vector<std::string> list_names(const std::string& folder) {
    std::vector<std::string> names;
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
        if (!is_hidden(entry)) {
            names.push_back(entry.path().filename());
        }
    }
    if (error) {
        fail("cannot list {}: {}", folder, error.message());
    }
    std::sort(names.begin(), names.end());
    return names;
}

std::vector<std::string> list_files(const std::string& folder) {
    std::vector<std::string> files;
    std::error_code error;
    for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
        if (is_hidden(*entry)) {
            entry.disable_recursion_pending();
        } else if (is_file(entry->path())) {
            files.push_back(entry->path());
        }
    }
    if (error) {
        fail("cannot list {}: {}", folder, error.message());
    }
    std::sort(files.begin(), files.end());
    return files;
}

std::string join_path(const std::string& folder, const std::string& name) {
    const fs::path joined = fs::path(folder) / name;
    // "cfg/../data" reads better as "data", but through a symbolic link they are different places.
    const fs::path tidied = joined.lexically_normal();
    return is_same_file(joined, tidied) ? tidied : joined;
}

std::string relative_path(const std::string& path, const std::string& folder) {
    return fs::path(path).lexically_normal().lexically_relative(
        fs::path(folder).lexically_normal());
}

std::string folder_of(const std::string& path) {
    return fs::path(path).parent_path();
}

std::string stem_of(const std::string& path) {
    return fs::path(path).stem();
}

std::string extension_of(const std::string& path) {
    return fs::path(path).extension();
}

bool has_extension(const std::string& path, std::initializer_list<std::string_view> extensions) {
    return contains(extensions, lower_case(extension_of(path)));
}

}  // namespace dusknet
