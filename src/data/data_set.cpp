#include "data/data_set.h"

#include "base/fail.h"
#include "base/files.h"
#include "base/run_files.h"
#include "base/spelling.h"
#include "base/text.h"
#include "data/formats/format.h"

namespace dusknet {
namespace {

/// Throws if the samples cannot be given, or changed, in the way that the cfg asks.
void check_inputs(const DataRequest& request, const Samples& samples) {
    const DataSpec& spec = request.spec;
    if (spec.input.kind == InputKind::ids && samples.input_kind != InputKind::ids) {
        fail("{} takes ids, but {} holds other data; save the ids as arrays", spec.cfg_path,
             request.path);
    }
    if (!request.for_training) {
        return;
    }
    if (spec.input.kind == InputKind::ids && spec.augmentation.changes_inputs()) {
        fail("{} takes ids, which cannot be augmented; remove those keys", spec.cfg_path);
    }
    if (spec.augmentation.changes_colours() && !samples.pixels(0)) {
        fail(
            "{} asks for hue, saturation or exposure, which change pixels, but {} holds other "
            "numbers; save the inputs as uint8, or remove those keys",
            spec.cfg_path, request.path);
    }
}

/// Whether the names were only found beside the cfg, where an earlier run had left them.
bool are_left_by_a_run(const ClassNames& names, const DataSpec& spec) {
    const RunFiles run = RunFiles::in(folder_of(names.path), spec.cfg_path);
    return spec.names_path.empty() && is_same_file(names.path, run.names()) &&
           (run.hold_a_run() || !run.saved_cfg().empty());
}

DataSet take_arrays(const DataRequest& request) {
    const DataSpec& spec = request.spec;
    const auto take = [&](ArraySet::Split& split) {
        if (!split.y && !spec.targets.is_input) {
            fail("{} needs targets to go with {}", spec.cfg_path, split.x.path());
        }
        return make_array_samples(std::move(split.x),
                                  spec.targets.is_input ? std::nullopt : std::move(split.y), spec);
    };
    auto& [main, valid] = *request.options.arrays;
    if (!request.for_training) {
        return {.valid = take(valid ? *valid : main)};
    }
    return {take(main), valid ? take(*valid) : nullptr};
}

}  // namespace

DataSet load_samples(const DataRequest& request, const DataFormats& formats) {
    const DataSpec& spec = request.spec;
    const Index outputs = spec.targets.classes;
    if (spec.targets.is_input && !spec.input.is_unsized && outputs != spec.input.shape.size()) {
        fail("{} has target=input, so it needs {} outputs, but it has {}", spec.cfg_path,
             spec.input.shape.size(), outputs);
    }
    DataSet data =
        request.options.arrays ? take_arrays(request) : load_any_format(request, formats);
    if (!request.for_training && !data.valid) {
        fail("{} has no samples to validate with", request.path);
    }
    check_inputs(request, request.for_training ? *data.train : *data.valid);
    return data;
}

void settle_classes(const DataRequest& request, DataSet& data) {
    const TargetSpec& targets = request.spec.targets;
    Index classes = 0;
    for (Samples* samples : {data.train.get(), data.valid.get()}) {
        if (samples != nullptr && targets.is_input) {
            samples->targets = std::make_shared<Targets>();
        } else if (samples != nullptr) {
            classes = std::max(classes, samples->targets->classes());
        }
    }
    const ClassNames& given = request.options.names;
    const bool keeps_own =
        request.for_training && !data.names.names.empty() && are_left_by_a_run(given, request.spec);
    if (!given.names.empty() && !keeps_own) {
        require_same_order(given, data.names.names, request.path);
        data.names = given;
    }
    data.classes = classes > 0 ? std::max<Index>(classes, std::ssize(data.names.names)) : 0;
    const Index outputs = targets.fits_data && classes > 0 ? data.classes : targets.classes;
    if (classes > outputs ||
        (request.for_training && classes > 0 && (data.classes < outputs || outputs == 1))) {
        require_classes(request, classes);
    }
    if (std::ssize(data.names.names) < outputs) {
        data.names = {};
    }
}

DataSet load_classes_or_values(const DataRequest& request, const DataFormats& formats) {
    DataSet data = load_samples(request, formats);
    settle_classes(request, data);
    return data;
}

void require_classes(const DataRequest& request, Index classes) {
    const DataSpec& spec = request.spec;
    if (spec.targets.is_input) {
        return;
    }
    // A softmax of one output is always 1, so it would learn nothing and report no mistakes.
    if (classes == 1 && request.for_training &&
        (spec.targets.kind == TargetKind::class_id || spec.targets.classes > 1)) {
        fail("{} has only one class, and a classifier needs at least two to tell apart",
             request.path);
    }
    if (classes == spec.targets.classes || spec.targets.fits_data) {
        return;
    }
    std::string remedy;
    if (!request.advice_on_classes.empty()) {
        remedy = request.advice_on_classes;
    } else if (!request.for_training) {
        remedy = classes < spec.targets.classes
                     ? fmt::format("; {} tells which of the model's classes these are",
                                   spell_option("names", "FILE"))
                     : "";
    } else if (!spec.output_key.empty()) {
        remedy = fmt::format("; add {}, or set {}={} in {}", spell_flag("fit"), spec.output_key,
                             classes, spec.output_layer);
    }
    fail("{} has {}, but {} has {}{}", spec.cfg_path, count_of(spec.targets.classes, "output"),
         request.path, count_of(classes, "class"), remedy);
}

}  // namespace dusknet
