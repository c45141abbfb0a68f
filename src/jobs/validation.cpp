#include "jobs/validation.h"

#include <fmt/format.h>

#include "base/files.h"
#include "base/output_files.h"
#include "base/spelling.h"
#include "base/text.h"
#include "base/usage_error.h"
#include "jobs/model_source.h"
#include "network/open_model.h"
#include "network/predictor.h"
#include "tasks/training/task_training.h"
#include "train/report/html_report.h"

namespace dusknet {
namespace {

/// `path` is empty if the option was not given.
void check_svg_output(std::string_view option, const std::string& path, const OutputGuard& guard) {
    if (!path.empty() && lower_case(extension_of(path)) != ".svg") {
        throw UsageError(spell_option(option, path) +
                         ": the picture is SVG, so its name must end with .svg");
    }
    guard.check(path, FileKind::svg_picture);
}

/// Those that only some tasks have.
OptionList task_options(ValidationRequest& request) {
    ReportOptions& shown = request.shown;
    return OptionList{{"confusion FILE", &shown.confusion,
                       "Save the confusion matrix as an SVG picture"}} +
           request.chosen.options() +
           OptionList{
               {"curves FILE", &shown.curves, "Detectors: save the precision-recall curves as SVG"},
               {"worst FILE", &shown.worst, "Save the worst boxes or masks as one PNG or JPEG"}};
}

/// Checks the request, which is quick, and fills in what it leaves open.
ValidationRequest settled(ValidationRequest request, const Model& model) {
    const std::string& cfg = model.architecture().path;
    ReportOptions& shown = request.shown;
    request.guard.add_inputs({cfg, request.weights});
    check_svg_output("confusion", shown.confusion, request.guard);
    check_svg_output("curves", shown.curves, request.guard);
    const std::string& worst = shown.worst;
    if (!worst.empty() && !is_named_as_jpeg(worst) && lower_case(extension_of(worst)) != ".png") {
        throw UsageError(spell_option("worst", worst) + ": the name must end with .png or .jpg");
    }
    request.guard.check(worst, FileKind::picture);
    if (!shown.page.empty() && !has_extension(shown.page, {".html", ".htm"})) {
        throw UsageError(spell_option("report", shown.page) + ": the name must end with .html");
    }
    request.guard.check(shown.page, FileKind::report);
    request.chosen.rules();  // which throws if they contradict each other
    require_task_options(model, task_options(request));
    request.data_path = data_path_for(model, request.data_path);
    shown.title = stem_of(request.weights.empty() ? cfg : request.weights);
    return request;
}

DataSet load_validation_data(Model& model, const ValidationRequest& request) {
    model.architecture().require_objectives();
    DataOptions loading = request.loading;
    loading.names = names_to_match(model, request);
    loading.validates_all = request.takes_all;
    loading.encoding = model.encoding();
    DataSet data = load_validation_set(request.data_path, model.data_spec(), loading);
    training_of(model.data_spec()).check(model, data, request.data_path, loading.warn);
    model.offer_input(data.valid->input_kind);
    return data;
}

/// Null if the set has none apart from the samples that are being validated.
std::unique_ptr<Samples> load_training_split(const Model& model, const ValidationRequest& request,
                                             const DataSet& data) {
    if (!request.shown.reviews_labels() || request.loading.arrays) {
        return nullptr;
    }
    try {
        DataSet both = load_data_set(request.data_path, model.data_spec(),
                                     {.names = data.names,
                                      .reading_images = request.loading.reading_images,
                                      .finds_levels = false,
                                      .encoding = model.encoding()});
        return both.valid && both.valid->size() == data.valid->size() ? std::move(both.train)
                                                                      : nullptr;
    } catch (const Error& error) {
        request.loading.warn(fmt::format("no training labels were looked at: {}", error.what()));
        return nullptr;
    }
}

ClassNames names_of_model(const Model& model, const ValidationRequest& request) {
    if (!model.names.names.empty() &&
        (request.names.empty() || request.names == model.names.path)) {
        return model.names;
    }
    OpenOptions files{.weights = FileOrBytes{request.weights}, .warn = request.loading.warn};
    if (!request.names.empty()) {
        files.names = {request.names};
    }
    return open_names(model, files);
}

}  // namespace

OptionList ChosenRules::options() {
    return {{"iou T", &iou, "Detectors: the IoU that a match must pass (default: 0.5)", up_to_one},
            {"points N",
             &points,
             "Detectors: average at N recalls, such as 11 or 101 (default: 0, all)",
             {0, 10'001}},
            {"thresh T", &threshold, "Detectors: count hits and misses above T (default: 0.25)",
             up_to_one},
            {"nms T", &overlap, "Detectors: as for test (default: 0.45)", up_to_one},
            {"coco", &coco, "Detectors: match by COCO's rule for mAP50 too"}};
}

OptionList ValidationRequest::options() {
    return OptionList{data_option(data_path),
                      {"all", &takes_all, "Take every image or row, not the held-out tenth"},
                      names_option(names),
                      {"report FILE", &shown.page,
                       "Save the scores, the worst results and the doubtful labels as HTML"},
                      {"mistakes N", &shown.mistakes,
                       "List N of the worst results and of the doubtful labels, in both splits"}} +
           task_options(*this) + OptionList{force_option(guard)};
}

DetectionRules ChosenRules::rules() const {
    const bool changes_darknets_rule = iou || points;
    if (coco && changes_darknets_rule) {
        throw UsageError(fmt::format("{} has its own IoUs and recalls, so leave out {} and {}",
                                     spell_flag("coco"), spell_option("iou"),
                                     spell_option("points")));
    }
    if (points == 1) {
        throw UsageError(spell_option("points", "1") +
                         ": expected at least 2 recalls, or 0 for all of them");
    }
    const DetectionRules usual;
    return {iou.value_or(usual.iou),
            points.value_or(usual.points),
            threshold.value_or(usual.threshold),
            overlap.value_or(usual.overlap),
            coco,
            false,
            changes_darknets_rule};
}

ClassNames names_to_match(const Model& model, const ValidationRequest& request) {
    const std::string own = request.names.empty()
                                ? training_of(model.data_spec()).names_of_data(request.data_path)
                                : "";
    if (own.empty()) {
        return names_of_model(model, request);
    }
    try {
        const ClassNames names = names_of_model(model, request);
        const std::vector<Index> numbers = find_classes(read_names(own), names.names);
        return std::count(numbers.begin(), numbers.end(), -1) == 0 ? names : ClassNames{};
    } catch (const Error&) {
        return {};  // the model's are not needed, and loading reports a fault in the data's
    }
}

Validation::Validation(Model& model, const ValidationRequest& asked)
    : request(settled(asked, model)),
      data(load_validation_data(model, request)),
      evaluator(model, *data.valid, inference_batch(model.architecture(), data.valid->size()),
                request.chosen.rules()),
      metrics(evaluator.evaluate()),
      train(load_training_split(model, request, data)) {
    evaluator.metric().check(request.shown);
    if (train) {
        review.look_into(*train, model,
                         request.takes_all ? train->size() : Review::usual_training_samples,
                         request.chosen.rules());
    }
}

void Validation::save_files(const Model& model) const {
    review.save_pictures();
    if (const std::string& path = request.shown.page; !path.empty()) {
        const std::string& weights =
            request.weights.empty() ? model.architecture().path : request.weights;
        const RunFiles run =
            RunFiles::that_wrote(weights).value_or(RunFiles::in(folder_of(weights), weights));
        const HtmlReport page{request.shown.title,
                              fmt::format("The scores of {} on {}.", weights, data.valid->source),
                              model.data_spec().input,
                              evaluator.names(),
                              run,
                              &review};
        prepare_output_folder(folder_of(path));
        write_file(path, page.text());
    }
}

}  // namespace dusknet
