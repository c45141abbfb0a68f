#include "jobs/importing.h"

#include <fmt/format.h>

#include "base/files.h"
#include "base/output_files.h"
#include "base/spelling.h"
#include "base/text.h"
#include "base/usage_error.h"
#include "convert/darknet_files.h"
#include "network/model_file.h"

namespace dusknet {
namespace {

ImageSize parse_image_size(const std::string& text) {
    std::string lower = lower_case(text);
    std::ranges::replace(lower, ',', 'x');
    const std::vector<std::string_view> sides = split(lower, 'x');
    const Index width = parse_integer(sides.front()).value_or(0);
    const Index height = parse_integer(sides.back()).value_or(0);
    if (sides.size() > 2 || width < 1 || height < 1) {
        throw UsageError(spell_option("size", excerpt(text)) +
                         ": expected a width and a height, as in 224x224");
    }
    return {width, height};
}

std::string output_prefix(const std::string& out) {
    if (out.empty() || with_forward_slashes(out).ends_with('/')) {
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
    for (const auto& [key, text] : {std::pair{"mean", request.mean},
                                    {"std", request.deviation},
                                    {"bgr", request.is_bgr ? "1" : ""},
                                    {"crop_fraction", request.crop_fraction},
                                    {"antialias", request.filter}}) {
        if (!text.empty()) {
            chosen[key] = {text, spell_option(key)};
        }
    }
    return chosen;
}

}  // namespace

OptionList ImportRequest::options() {
    return {{"size WxH", &size, "The input's width and height, if not the source's"},
            {"mean R,G,B", &mean, "Subtracted from pixels, which run from 0 to 1"},
            {"std R,G,B", &deviation, "Then divides them"},
            {"bgr", &is_bgr, "The network takes blue first"},
            {"crop_fraction F", &crop_fraction, "How much of an image's short side is kept"},
            {"antialias FILTER", &filter, "Resizes with bilinear or bicubic; 0 is Darknet's way"},
            names_option(names_file),
            {"force", guard.force_flag(), "Replace files that are already there"}};
}

std::string usual_mean_advice() {
    return fmt::format("Most models of torchvision and timm need {} {}.",
                       spell_option("mean", "0.485,0.456,0.406"),
                       spell_option("std", "0.229,0.224,0.225"));
}

ImportReport import_to_files(const ImportRequest& request, const DownloadProgress& progress,
                             const Warn& warn) {
    const std::string prefix = output_prefix(request.out);
    const bool is_whole = asks_for_model_file(request.out);
    const ImportOptions options{
        request.size.empty() ? std::nullopt : std::optional(parse_image_size(request.size)),
        chosen_preprocessing(request), request.names_file, progress, warn};
    OutputGuard guard = request.guard;
    guard.add_inputs({request.source});
    ImportReport report{import_model(request.source, options), {request.out}, {request.out}};
    const Model& model = report.imported.model;
    if (is_whole) {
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
