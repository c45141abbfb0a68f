#include "jobs/importing.h"

#include <fmt/format.h>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "base/usage_error.h"
#include "network/weights.h"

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

/// A file beside the weights that the import does not write would be taken for the new model's.
void require_no_leftovers(const ImportedModel& imported, const std::string& prefix) {
    const std::string weights = prefix + ".weights";
    for (const auto& [path, is_written] :
         {std::pair{prefix + ".names", !imported.model.names.names.empty()},
          {prefix + ".encoding", !imported.encoding.empty()}}) {
        if (!is_written && is_file(path) && is_file(weights) &&
            read_file(weights) != encode_weights(imported.model, weights)) {
            fail(
                "{} is of the model that was there before; delete it{}, or choose another OUT",
                path,
                path.ends_with(".names") ? ", give it as --names if it is right for this one" : "");
        }
    }
}

}  // namespace

bool ImportReport::assumes_mean() const {
    const auto mean = imported.preprocessing.find("mean");
    return mean != imported.preprocessing.end() && mean->second.origin.empty();
}

ImportReport import_to_files(const ImportRequest& request, const DownloadProgress& progress,
                             const Warn& warn) {
    const std::string prefix = output_prefix(request.out);
    const ImportOptions options{
        request.size.empty() ? std::nullopt : std::optional(parse_image_size(request.size)),
        chosen_preprocessing(request), request.names_file, progress, warn};
    ImportReport report{import_model(request.source, options), prefix, {}};
    require_no_leftovers(report.imported, prefix);
    report.paths = save_imported(report.imported, prefix, request.replaces);
    if (report.imported.model.names.names.empty() && is_file(prefix + ".names")) {
        report.imported.notes.push_back(
            fmt::format("{}.names, which was already there, names the classes.", prefix));
    }
    return report;
}

}  // namespace dusknet
