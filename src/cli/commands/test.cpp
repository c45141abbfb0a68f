#include <fmt/format.h>

#include "base/fail.h"
#include "base/files.h"
#include "base/output_files.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/detector_options.h"
#include "cli/row_predictions.h"
#include "cli/video.h"
#include "data/rows.h"
#include "image/parallel_files.h"
#include "image/video/video_reader.h"
#include "predict/drawing.h"
#include "predict/recognizer.h"
#include "tasks/detect/training/formats/label_folder.h"

namespace dusknet::cli {
namespace {

struct TestOptions {
    Selection selection;
    std::string draw;
    std::string labels;
    bool json = false;
    OutputGuard guard{};
};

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

/// `source` is an object with the fields that say what was looked at, and `heading` says so in
/// words.
void print_result(const Result& result, const Legend& legend, const TestOptions& options,
                  Json source, const std::string& heading) {
    if (options.json) {
        result.add_to(source, legend);
        print_json(source);
        return;
    }
    fmt::print("{}\n", heading);
    for (const std::string& line : result.lines(legend)) {
        fmt::print("  {}\n", line);
    }
}

int test_images(Model& model, const std::vector<std::string>& paths, const TestOptions& options) {
    const std::string& draw = options.draw;
    Failures failures;
    const std::vector<std::string> images = find_images(paths, draw, failures);
    constexpr Index tiles_at_once = 8;
    Plan plan(model, {.batch = inference_batch(model.architecture(), options.selection.is_tiled
                                                                         ? tiles_at_once
                                                                         : std::ssize(images))});
    const std::vector<std::string> drawings =
        draw.empty() ? std::vector<std::string>{} : name_drawings(images, draw);
    if (!draw.empty()) {
        OutputGuard guard = options.guard;
        guard.add_inputs(images);
        for (const std::string& drawing : drawings) {
            guard.check(drawing, FileKind::picture);
        }
        prepare_output_folder(draw);
    }
    std::optional<LabelFolder> labels;
    if (!options.labels.empty()) {
        labels.emplace(options.labels, images, model.names, model.architecture().classes(),
                       options.guard);
    }

    const Legend legend(model);
    Recognizer recognizer(plan, options.selection);
    recognizer.for_each_group(images, [&](Index first, const std::vector<ImageResult>& group) {
        const std::vector<std::string> errors = try_in_parallel(std::ssize(group), [&](Index i) {
            if (!draw.empty() && group[i].error.empty()) {
                draw_result(images[first + i], *group[i].result, model.names, drawings[first + i]);
            }
        });
        for (Index i = 0; i < std::ssize(group); ++i) {
            const std::string& image = images[first + i];
            failures.note(group[i].error);
            failures.note(errors[i]);
            if (!group[i].error.empty()) {
                continue;
            }
            print_result(*group[i].result, legend, options, Json::object({{"image", image}}),
                         image);
            if (labels) {
                labels->save(image, group[i].result->detections());
            }
        }
    });
    if (labels) {
        fmt::print(stderr, "{}\n", labels->summary());
    }
    return failures.any ? 1 : 0;
}

void test_frames(Model& model, const std::string& source, const TestOptions& options) {
    const bool draws_in_folder =
        !options.draw.empty() && (is_folder(options.draw) || extension_of(options.draw).empty());
    const std::string drawing =
        draws_in_folder ? join_path(options.draw, name_of_video(source) + ".mp4") : options.draw;
    const Legend legend(model);
    const auto print = [&](Index frame, double time, const ImageResult& outcome) {
        print_result(
            *outcome.result, legend, options,
            Json::object({{"video", source}, {"frame", frame}, {"time", Json::exact(time)}}),
            fmt::format("frame {} at {:.3f} s", frame, time));
    };
    test_video(model, {source, options.selection, drawing, options.labels, options.guard}, print);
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

/// Throws if an option is given that the model's task lacks.
void require_options(const Model& model, const TestOptions& options) {
    for (const auto& [option, is_given] : {std::pair{"draw", !options.draw.empty()},
                                           {"labels", !options.labels.empty()},
                                           {"tile", options.selection.is_tiled}}) {
        if (is_given) {
            require_option(model, option, fmt::format("--{}", option));
        }
    }
}

}  // namespace

int test_command(Arguments& arguments) {
    arguments.describe(
        "Classify images or a video's frames, detect the objects in them, or predict for each row "
        "of a table.",
        {"test cfg/mnist.cfg backup/mnist_final.weights data/mnist-5k/examples/7.png",
         "test cfg/penguins.cfg backup/penguins_final.weights data/penguins/penguins.csv --csv",
         "test yolov4-tiny.cfg yolov4-tiny.weights photos --names coco.names --draw drawn",
         "test backup/detector.safetensors clip.mp4 --draw out.mp4"});
    CommonOptions common(arguments);
    std::string weights;
    std::vector<std::string> paths;
    std::string names;
    TestOptions options;
    auto& [selection, draw, labels, json, guard] = options;
    bool csv = false;
    arguments.required("WEIGHTS", weights, "The trained weights");
    arguments.required(
        "IMAGE", paths,
        "Images or folders of them; a video, camera or stream; or .csv, .tsv or .svm files");
    arguments.option("--names FILE", names, "The classes' names, one to a line");
    arguments.option("--top K", selection.top, {1, largest_count},
                     "How many results to show (default: 5 classes, or all boxes)");
    arguments.option("--thresh T", selection.threshold, 1,
                     "Show only probabilities above T (default: 0.25 for boxes)");
    arguments.option("--nms T", selection.overlap, 1,
                     "Drop a box that overlaps a likelier one by more (default: 0.45)");
    arguments.option(
        "--draw DIR", draw,
        "Save the images there, with their labelled boxes; for a video, DIR may be OUT.mp4");
    arguments.option("--labels DIR", labels,
                     "Save the boxes there as Darknet's txt files, to be corrected");
    arguments.flag("--tile", selection.is_tiled,
                   "Also look at overlapping parts at full resolution, for small objects");
    arguments.flag("--json", json, "Print a line of JSON for each image, frame or row");
    arguments.flag("--csv", csv, "Print a table's rows as CSV, each with its prediction");
    common.offer_force();
    common.parse();
    guard = common.output_guard({weights});
    const bool has_rows = std::all_of(paths.begin(), paths.end(), is_named_as_rows);
    const bool may_be_tables = std::all_of(paths.begin(), paths.end(), [](const std::string& path) {
        return is_named_as_table(path, true);
    });
    if (csv && (json || !(has_rows || may_be_tables) || paths.size() > 1)) {
        throw UsageError("--csv takes one table or LIBSVM file, and cannot go with --json");
    }

    const bool has_video = std::any_of(paths.begin(), paths.end(), is_video_source);
    if (has_video && paths.size() > 1) {
        throw UsageError("a video must be the only input; give each a command of its own");
    }
    if (!has_video && is_named_as_video(draw) && !is_folder(draw)) {
        throw UsageError(fmt::format(
            "--draw {}: images are drawn into a folder, and only a video into a video", draw));
    }

    Model model = common.open({weights, names});
    require_options(model, options);
    const Task& task = task_of(model);
    if (!has_rows) {
        task.check_takes_images(model.architecture(), [&](std::string_view command) {
            return fmt::format("{} {} {} {}", arguments.program(), command,
                               shell_word(common.cfg_path()), shell_word(weights));
        });
    }
    task.check_outputs(model.architecture());
    if (has_rows || (may_be_tables && (csv || model.encoding().is_of_table()))) {
        const RowStyle style = json ? RowStyle::json : RowStyle::text;
        return test_rows(model, paths, selection, csv ? RowStyle::csv : style);
    }
    if (model.encoding().is_of_table()) {
        fail("{} was trained on a table, so it takes only files that end with .csv, .tsv or .txt",
             weights);
    }
    if (has_video) {
        test_frames(model, paths[0], options);
        return 0;
    }
    return test_images(model, paths, options);
}

}  // namespace dusknet::cli
