#include "jobs/importing.h"

#include <fmt/format.h>

#include "base/files.h"
#include "base/output_files.h"
#include "base/text.h"
#include "base/usage_error.h"
#include "convert/darknet_files.h"
#include "network/model_file.h"

namespace dusknet {
namespace {

ImageSize parse_image_size(const std::string& text) {
    const std::string lower = lower_case(text);
    const std::vector<std::string_view> sides = split(lower, 'x');
    const Index width = parse_integer(sides.front()).value_or(0);
    const Index height = parse_integer(sides.back()).value_or(0);
    if (sides.size() > 2 || width < 1 || height < 1) {
        throw UsageError(
            fmt::format("--size {}: expected a width and a height, as in 224x224", excerpt(text)));
    }
    return {width, height};
}

std::string output_prefix(const std::string& out) {
    if (out.empty() || out.ends_with('/')) {
        throw UsageError(
            fmt::format("OUT begins the names of the files to write, as in {}model", out));
    }
    const std::string extension = extension_of(out);
    return extension == ".cfg" || extension == ".weights"
               ? out.substr(0, out.size() - extension.size())
               : out;
}

Preprocessing chosen_preprocessing(const ImportRequest& request) {
    Preprocessing chosen;
    const auto override_key = [&](const char* key, const char* flag, const std::string& text) {
        if (!text.empty()) {
            chosen[key] = {text, flag};
        }
    };
    override_key("mean", "--mean", request.mean);
    override_key("std", "--std", request.deviation);
    override_key("bgr", "--bgr", request.is_bgr ? "1" : "");
    override_key("crop_fraction", "--crop-fraction", request.crop_fraction);
    override_key("antialias", "--antialias", request.filter);
    return chosen;
}

}  // namespace

ImportReport import_to_files(const ImportRequest& request, const DownloadProgress& progress,
                             const Warn& warn) {
    const std::string prefix = output_prefix(request.out);
    const ImportOptions options{
        request.size.empty() ? std::nullopt : std::optional(parse_image_size(request.size)),
        chosen_preprocessing(request), request.names_file, progress, warn};
    const OutputGuard guard(force_if(request.replaces), {request.source});
    ImportReport report{import_model(request.source, options), {request.out}, {request.out}};
    const Model& model = report.imported.model;
    if (is_named_as_model_file(request.out)) {
        const std::string bytes = encode_model(model, request.out);
        guard.check_content(request.out, bytes);
        prepare_output_folder(folder_of(request.out));
        write_file(request.out, bytes);
        return report;
    }
    report.paths = save_darknet_files(model, report.imported.cfg_text, prefix, guard);
    report.words = {prefix + ".cfg", prefix + ".weights"};
    if (model.names.names.empty() && is_file(prefix + ".names")) {
        report.imported.notes.push_back(
            fmt::format("{}.names, which was already there, names the classes.", prefix));
    }
    return report;
}

}  // namespace dusknet
