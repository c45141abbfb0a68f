#include <fmt/format.h>

#include "base/fail.h"
#include "base/files.h"
#include "base/json.h"
#include "cli/commands/commands.h"
#include "cli/detector_options.h"
#include "cli/row_predictions.h"
#include "data/image/parallel_files.h"
#include "data/rows.h"
#include "predict/drawing.h"
#include "predict/recognizer.h"

namespace dusknet::cli {
namespace {

void print_findings_json(const Model& model, const std::string& image, const Findings& findings) {
    const auto describe_class = [&](Index number, float probability) {
        return Json::object(
            {{"class", number}, {"name", model.names.of(number)}, {"probability", probability}});
    };
    Json list = Json::array();
    for (const auto [number, probability] : findings.predictions) {
        list.push_back(describe_class(number, probability));
    }
    for (const auto& [number, probability, box] : findings.detections) {
        const auto [left, top, width, height] = in_pixels(box, findings.image);
        Json detection = describe_class(number, probability);
        detection.set("box", Json::array({left, top, width, height}));
        list.push_back(detection);
    }
    const char* key = model.architecture().is_detector() ? "detections" : "predictions";
    fmt::print("{}\n", Json::object({{"image", image}, {key, list}}).text());
}

void print_findings_text(const Model& model, const std::string& image, const Findings& findings) {
    fmt::print("{}\n", image);
    for (const auto [number, probability] : findings.predictions) {
        fmt::print("  {:6.2f}%  {}\n", 100 * probability, model.names.of(number));
    }
    for (const auto& [number, probability, box] : findings.detections) {
        const auto [left, top, width, height] = in_pixels(box, findings.image);
        fmt::print("  {:6.2f}%  {:<14}  left {:4}  top {:4}  width {:4}  height {:4}\n",
                   100 * probability, model.names.of(number), std::llround(left), std::llround(top),
                   std::llround(width), std::llround(height));
    }
    if (model.architecture().is_detector() && findings.detections.empty()) {
        fmt::print("  nothing found\n");
    }
}

/// Reports what goes wrong with single files, so that the others can go on.
struct Failures {
    bool any = false;

    void note(std::string_view message) {
        if (!message.empty()) {
            print_error(message);
            any = true;
        }
    }
};

/// Replaces folders by the images in them, without those in a subfolder that is `drawings`.
std::vector<std::string> find_images(const std::vector<std::string>& paths,
                                     const std::string& drawings, Failures& failures) {
    std::vector<std::string> images;
    for (const std::string& path : paths) {
        try {
            std::vector<std::string> found =
                is_folder(path) ? list_images(path) : std::vector{path};
            if (is_folder(drawings) && is_folder(path) && !is_same_file(path, drawings)) {
                std::erase_if(found, [&](const std::string& image) {
                    return is_same_file(folder_of(image), drawings);
                });
            }
            images.insert(images.end(), found.begin(), found.end());
        } catch (const Error& error) {
            failures.note(error.what());
        }
    }
    return images;
}

int test_images(Model& model, const std::vector<std::string>& paths, const Selection& selection,
                const std::string& draw, bool json) {
    Failures failures;
    const std::vector<std::string> images = find_images(paths, draw, failures);
    Plan plan(model, {.batch = inference_batch(model.architecture(), std::ssize(images))});
    const std::vector<std::string> drawings =
        draw.empty() ? std::vector<std::string>{} : name_drawings(images, draw);
    if (!draw.empty()) {
        prepare_output_folder(draw);
    }

    Recognizer recognizer(plan, selection);
    recognizer.for_each_group(images, [&](Index first, const std::vector<Findings>& group) {
        const std::vector<std::string> errors = try_in_parallel(std::ssize(group), [&](Index i) {
            if (!draw.empty() && group[i].error.empty()) {
                draw_detections(images[first + i], group[i].detections, model.names,
                                drawings[first + i]);
            }
        });
        for (Index i = 0; i < std::ssize(group); ++i) {
            if (group[i].error.empty()) {
                (json ? print_findings_json : print_findings_text)(model, images[first + i],
                                                                   group[i]);
            }
            failures.note(group[i].error);
            failures.note(errors[i]);
        }
    });
    return failures.any ? 1 : 0;
}

int test_rows(Model& model, const std::vector<std::string>& paths, const Selection& selection,
              RowStyle style) {
    Failures failures;
    for (const std::string& path : paths) {
        try {
            print_row_predictions(model, path, selection, style);
        } catch (const Error& error) {
            failures.note(error.what());
        }
    }
    return failures.any ? 1 : 0;
}

}  // namespace

int test_command(Arguments& arguments) {
    arguments.describe(
        "Classify images, detect the objects in them, or predict for each row of a table.",
        {"test cfg/mnist.cfg backup/mnist_final.weights data/mnist-5k/examples/7.png",
         "test cfg/penguins.cfg backup/penguins_final.weights data/penguins/penguins.csv --csv",
         "test yolov4-tiny.cfg yolov4-tiny.weights photos --names coco.names --draw drawn"});
    CommonOptions common(arguments);
    std::string weights;
    std::vector<std::string> paths;
    std::string names;
    Selection selection;
    std::string draw;
    bool json = false;
    bool csv = false;
    arguments.required("WEIGHTS", weights, "The trained weights");
    arguments.required("IMAGE", paths, "Images, folders of them, or .csv, .tsv or .svm files");
    arguments.option("--names FILE", names, "The classes' names, one to a line");
    arguments.option("--top K", selection.top, {1, largest_count},
                     "How many results to show (default: 5 classes, or all boxes)");
    arguments.option("--thresh T", selection.threshold, 1,
                     "Show only probabilities above T (default: 0.25 for boxes)");
    arguments.option("--nms T", selection.overlap, 1,
                     "Drop a box that overlaps a likelier one by more (default: 0.45)");
    arguments.option("--draw DIR", draw, "Save the images there, with their labelled boxes");
    arguments.flag("--json", json, "Print a line of JSON for each image or row");
    arguments.flag("--csv", csv, "Print a table's rows as CSV, each with its prediction");
    common.parse();
    const bool has_rows = std::all_of(paths.begin(), paths.end(), is_named_as_rows);
    if (csv && (json || !has_rows || paths.size() > 1)) {
        throw UsageError("--csv takes one table or LIBSVM file, and cannot go with --json");
    }

    Model model = common.open({weights, names});
    if (!draw.empty()) {
        require_detector(model, "--draw");
    }
    if (has_rows) {
        const RowStyle style = json ? RowStyle::json : RowStyle::text;
        return test_rows(model, paths, selection, csv ? RowStyle::csv : style);
    }
    if (model.encoding().is_of_table()) {
        fail("{} was trained on a table, so it takes only files that end with .csv or .tsv",
             weights);
    }
    return test_images(model, paths, selection, draw, json);
}

}  // namespace dusknet::cli
