#include "base/output_guard.h"

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/files.h"
#include "base/run_files.h"
#include "base/spelling.h"
#include "base/text.h"
#include "base/usage_error.h"

namespace dusknet {
namespace {

using namespace std::string_view_literals;

/// How to know one of our files.
struct KindOfFile {
    FileKind kind;
    std::string_view name;
    std::string_view endings;                  // that its name may have, with spaces between them
    std::array<std::string_view, 2> starts{};  // it begins with one of these
    std::string_view mark{};                   // and holds this, near its start or its end
};

constexpr std::array<KindOfFile, 14> kinds_of_file{{
    // NumPy puts no space after a shape's last comma.
    {FileKind::array, "an npy array", ".npy", {"\x93NUMPY"}, ", ), }"},
    {FileKind::arrays, "an npz file", ".npz", {"PK"}, archive_mark},
    {FileKind::weights, "a weights file", ".weights", {"\0\0\0\0\2\0\0\0"sv}},
    {FileKind::model, "a model file", ".safetensors", {}, R"({"__metadata__": {"dusknet": )"},
    {FileKind::quantized_model, "a quantized model", ".int8", {"DUSKINT8"}},
    {FileKind::onnx_model, "an ONNX model", ".onnx", {"\x08"}, "\x12\7Dusknet"},  // the producer
    {FileKind::picture, "a picture", ".jpg .jpeg .png", {"\xff\xd8", "\x89PNG"}, drawing_mark},
    {FileKind::svg_picture, "an SVG picture", ".svg", {"<svg"}, drawing_mark},
    {FileKind::video, "a video", ".mp4 .mov .mkv .avi .webm", {}, drawing_mark},
    {FileKind::report, "a report", ".html .htm", {"<!DOCTYPE html>"}, drawing_mark},
    {FileKind::tracks, "a list of tracks", "", {}, mot_row_end},
    {FileKind::darknet_json, "a list of detections", ".json", {"[\n{\"frame_id\"", "[\n\n]"}},
    {FileKind::darknet_anchors, "a list of anchors", ""},
    {FileKind::darknet_counters, "a list of counts", "", {"counters_per_class = "}},
}};

/// Files that jobs read, and that none writes to a path of the user's choice.
constexpr std::string_view endings_of_inputs = ".cfg .names .data .encoding .csv .tsv .xml .yaml";

bool has_ending(const std::string& path, std::string_view endings) {
    const std::string ending = lower_case(extension_of(path));
    return !ending.empty() && std::ranges::count(split(endings, ' '), ending) > 0;
}

/// The first and the last few thousand bytes. An MP4 has its comment at the end.
std::string read_both_ends(const std::string& path) {
    constexpr Index length = 8192;
    std::string bytes = read_file(path, length);
    const CFile file = open_file(path, "rb");
    if (std::array<char, length> end{}; file && std::fseek(file.get(), -length, SEEK_END) == 0) {
        bytes.append(end.data(), std::fread(end.data(), 1, length, file.get()));
    }
    return bytes;
}

/// An empty file, as mktemp makes, has nothing to lose.
bool is_ours_or_empty(const std::string& path, const KindOfFile& form) {
    const std::string bytes = read_both_ends(path);
    if (form.kind == FileKind::darknet_anchors) {
        return bytes.find_first_not_of("0123456789., ") == std::string::npos;
    }
    const auto is_its_start = [&](std::string_view start) {
        return !start.empty() && bytes.starts_with(start);
    };
    const bool starts_so = form.starts[0].empty() || std::ranges::any_of(form.starts, is_its_start);
    return bytes.empty() || (starts_so && bytes.find(form.mark) != std::string::npos);
}

bool is_named_as_other_kind(const std::string& path, const KindOfFile& form) {
    return has_ending(path, endings_of_inputs) ||
           std::ranges::any_of(kinds_of_file, [&](const KindOfFile& other) {
               return other.kind != form.kind && has_ending(path, other.endings);
           });
}

}  // namespace

OutputGuard::OutputGuard(Force force, const std::vector<std::string>& inputs)
    : is_forced_(force == Force::on), offers_force_(force != Force::not_offered) {
    add_inputs(inputs);
}

void OutputGuard::add_inputs(const std::vector<std::string>& inputs) {
    for (const std::string& input : inputs) {
        if (is_file(input)) {
            inputs_.insert(real_path(input));
        }
    }
}

void OutputGuard::decide(const std::string& path, const std::function<bool()>& is_ours,
                         std::string_view objection) const {
    if (is_folder(path) || with_forward_slashes(path).ends_with('/')) {
        fail("{} is a folder; give the name of a file", path);
    }
    if (is_forced() || !is_file(path)) {
        return;
    }
    const bool is_input = inputs_.contains(real_path(path));
    if (is_input || !is_ours()) {
        fail("this would replace {}, which {}; choose another place, or {}", path,
             is_input ? "is one of the inputs" : objection,
             offers_force_ ? "add " + spell_flag("force") : "delete it first");
    }
}

void OutputGuard::check(const std::string& path, FileKind kind) const {
    check_kind(path, kind);
    if (kind == FileKind::model && is_file(RunFiles::in(folder_of(path), path).log())) {
        check_unused(path, "is the model of a run");
    }
}

void OutputGuard::check_kind(const std::string& path, FileKind kind) const {
    const KindOfFile& form = *std::ranges::find(kinds_of_file, kind, &KindOfFile::kind);
    decide(
        path, [&] { return is_ours_or_empty(path, form); },
        fmt::format("is not {} that Dusknet wrote", form.name));
    if (!is_forced() && is_named_as_other_kind(path, form)) {
        throw UsageError(
            fmt::format("{} is no name for {}; choose one that ends with {}", path, form.name,
                        form.endings.empty() ? ".txt" : split(form.endings, ' ').front()));
    }
}

void OutputGuard::check_content(const std::string& path, std::string_view bytes) const {
    decide(
        path, [&] { return read_file(path, std::ssize(bytes) + 1) == bytes; },
        "has other contents");
}

void OutputGuard::check_unused(const std::string& path, std::string_view objection) const {
    decide(
        path, [] { return false; }, objection);
}

}  // namespace dusknet
