#include "base/files.h"

#include <array>

#include "base/fail.h"
#include "base/read_pieces.h"
#include "base/text.h"
#include "base/unicode.h"

namespace dusknet {
namespace {

using namespace std::string_view_literals;

constexpr Index telling_bytes = 4096;  // enough to say what a file is

void add_files_in(const std::string& folder, std::vector<std::string>& files) {
    for (const std::string& name : list_names(folder)) {
        std::string path = path_in(folder, name);
        if (const FileInfo::Kind kind = info_of(path).kind; kind == FileInfo::Kind::file) {
            files.push_back(std::move(path));
        } else if (kind == FileInfo::Kind::folder && !is_link(path)) {
            add_files_in(path, files);
        }
    }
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

void fail_with_errno(const char* action, const std::string& path) {
    fail("cannot {} {}: {}", action, path,
         errno == EBUSY ? "it is read-only, or another program has it open"
                        : std::generic_category().message(errno));
}

std::string read_file(const std::string& path, Index limit) {
    const CFile file = open_file(path, "rb");
    if (!file) {
        fail_with_errno("read", path);
    }
    std::string bytes = read_pieces(limit, info_of(path).size, [&](char* piece, Index count) {
        return static_cast<Index>(std::fread(piece, 1, count, file.get()));
    });
    if (std::ferror(file.get()) != 0) {
        fail_with_errno("read", path);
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
    return info_of(path).kind == FileInfo::Kind::file;
}

bool is_folder(const std::string& path) {
    return info_of(path).kind == FileInfo::Kind::folder;
}

bool is_file_or_folder(const std::string& path) {
    return is_file(path) || is_folder(path);
}

bool leads_nowhere(const std::string& path) {
    return info_of(path).kind == FileInfo::Kind::missing;
}

std::vector<std::string> list_names(const std::string& folder) {
    std::optional<std::vector<std::string>> names = read_folder(folder);
    if (!names) {
        fail_with_errno("list", folder);
    }
    std::erase_if(*names, [](const std::string& name) { return name.starts_with('.'); });
    std::ranges::sort(*names);
    return std::move(*names);
}

std::vector<std::string> paths_in(const std::string& folder) {
    std::vector<std::string> paths = read_folder(folder).value_or(std::vector<std::string>{});
    for (std::string& path : paths) {
        path = path_in(folder, path);
    }
    return paths;
}

std::vector<std::string> list_files(const std::string& folder) {
    std::vector<std::string> files;
    add_files_in(folder, files);
    std::ranges::sort(files);
    return files;
}

}  // namespace dusknet
