// Darknet's command lines. Each is rewritten in our own options, which then check the values.

#include <iostream>
#include <set>

#include "base/fail.h"
#include "base/files.h"
#include "base/output_files.h"
#include "base/run_files.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "cli/anchor_search.h"
#include "cli/commands/commands.h"
#include "cli/darknet/command_line.h"
#include "cli/darknet/output.h"
#include "cli/reports/predictions.h"
#include "data/formats/darknet_data.h"
#include "jobs/validation.h"
#include "network/weights.h"
#include "predict/drawing.h"
#include "tasks/classify/training/accuracy.h"
#include "tasks/detect/detect.h"
#include "tasks/detect/training/formats/label_folder.h"
#include "tasks/detect/training/formats/mixed_labels.h"
#include "tasks/detect/training/formats/text_labels.h"

namespace dusknet::cli {
namespace {

using Words = std::vector<std::string>;

DarknetData read_data(const std::string& path) {
    DarknetData data = read_darknet_data(path);
    std::for_each(data.warnings.begin(), data.warnings.end(), print_warning);
    return data;
}

/// Our arguments for a line, from the words that it has been translated to so far.
Arguments translated(DarknetLine& line, Words words) {
    line.finish(words);
    return {line.program, line.words[0], std::move(words)};
}

void translate_letter_box(DarknetLine& line, Words& words) {
    if (line.take("-letter_box")) {
        words.insert(words.end(), {"--set", "resize=letterbox"});
    }
}

/// Calls visit(path) for the image that is given, or else for each line of the standard input.
void for_each_image(const std::string& given,
                    const std::function<void(const std::string&)>& visit) {
    if (!given.empty()) {
        visit(given);
        return;
    }
    const auto prompt = [] {
        fmt::print("Enter Image Path: ");
        std::fflush(stdout);  // a program at the other end of a pipe waits for this
    };
    prompt();
    for (std::string line; std::getline(std::cin, line);) {
        const std::string_view path =
            trim(line.starts_with("\xef\xbb\xbf") ? std::string_view(line).substr(3) : line);
        if (!path.empty()) {
            visit(std::string(path));
            prompt();
        }
    }
}

/// `classifier predict`, `detector test` and `detect`.
struct ImageCommand {
    bool detects;
    DarknetData data;
    PredictRequest request;
    bool extended = false;
    bool saves_labels = false;
    std::set<std::string> label_folders{};  // those found to be of no set in another format

    /// `operands` are CFG WEIGHTS [IMAGE].
    int run(DarknetLine& line, Words operands) {
        extended = detects && line.take("-ext_output");
        saves_labels = detects && line.take("-save_labels");
        const std::string json_path = detects ? line.take("-out").value_or("") : "";
        line.translate(detects ? "-thresh" : "-t", detects ? "--thresh" : "--top", operands);
        translate_letter_box(line, operands);
        Arguments arguments = translated(line, operands);
        CommonOptions common(arguments);
        std::string weights;
        std::string image;
        std::string names = data.shown_names();
        std::optional<Index> top;
        arguments.required("WEIGHTS", weights, "");
        arguments.optional("IMAGE", image, "");
        arguments.add({names_option(names),
                       threshold_option(request.selection),
                       {"top K", &top, "", not_negative},
                       force_option(request.guard)});
        common.parse();
        request.selection.top = top.value_or(0) > 0 ? top : request.selection.top;

        Model model = common.open({weights, names});
        detects ? require_option(model, "boxes", "this command")
                : require_option_or_advise(model, "ranking", "use \"detector test\"");
        request.guard.add_inputs({common.cfg_path(), weights});
        DarknetJsonFile json(json_path, request.guard);
        return show_images(model, image, json);
    }

    void save_labels(const std::string& image, const std::vector<Detection>& found) {
        const std::string path = place_for_box_labels(image);
        if (!is_file(path) && !label_folders.contains(folder_of(path))) {
            require_no_labels_of_other_formats(folder_of(path));
            label_folders.insert(folder_of(path));
        }
        const std::string text = darknet_labels(found);
        request.guard.check_content(path, text);
        write_file(path, text);
    }

    void show_objects(const Prediction& one, const ClassNames& names, DarknetJsonFile& json) {
        std::vector<Detection> found = one.result->detections();
        std::erase_if(found, [&](const Detection& object) {
            return names.of(object.number).starts_with("dont_show");
        });
        print_as_darknet(found, one.image, names, extended);
        json.add(one.source, found, names);
        if (saves_labels) {
            save_labels(one.source, found);
        }
        request.guard.add_inputs({one.source});
        request.guard.check("predictions.jpg", FileKind::picture);
        draw_result(one.source, FoundObjects(one.image, found), names, "predictions.jpg");
    }

    int show_images(Model& model, const std::string& given, DarknetJsonFile& json) {
        Stopwatch stopwatch;
        PredictionConsole console;
        const PredictionObserver observer = console.observer([&](const Prediction& one) {
            fmt::print("{}: Predicted in {:f} milli-seconds.\n", one.source,
                       1e3 * stopwatch.seconds());
            detects ? show_objects(one, model.names, json)
                    : print_as_darknet(one.result->detections(), model.names);
        });
        Recognizer recognizer(model);
        recognizer.prepare(1);  // before the clock starts
        PredictingJob job(recognizer, request, observer);
        for_each_image(given, [&](const std::string& path) {
            try {
                stopwatch = {};
                job.run_images({path});
            } catch (const Error& error) {
                observer.failed(error.what());
            }
        });
        json.finish();
        return console.status;
    }
};

Words after_first(const Words& words) {
    return {words.begin() + 1, words.end()};
}

/// `classifier train` and `detector train`.
int train_as_darknet(DarknetLine& line, const Words& operands) {
    Words words = after_first(operands);
    words.insert(words.end(), {"--data", operands[0]});
    std::string backup = read_darknet_data(operands[0]).backup;
    backup = backup.empty() ? default_run_folder : backup;
    words.insert(words.end(), {"--out", backup});
    // In Darknet, a run goes on when it is given its own last weights.
    const RunFiles files = RunFiles::in(backup, operands[1]);
    if (!line.take("-clear") && is_same_file(operands.back(), files.weights("last")) &&
        is_file(files.state())) {
        words.emplace_back("--resume");
    }
    // We validate after every epoch anyway, and save the chart as a file.
    for (const char* needless : {"-topk", "-map", "-mAP_epochs", "-mjpeg_port"}) {
        line.take(needless);
    }
    Arguments arguments = translated(line, words);
    return train_command(arguments);
}

int classifier_valid(DarknetLine& line, const Words& operands) {
    Arguments arguments = translated(line, {operands[1]});
    CommonOptions common(arguments);
    common.parse();
    Model model = common.open({.weights = operands[2], .needs_names = false});
    require_option_or_advise(model, "ranking", "use \"detector map\"");
    const DarknetData data = read_darknet_data(operands[0]);
    const Index top = data.top.value_or(1);
    const Validation validation(model, {.data_path = operands[0],
                                        .weights = operands[2],
                                        .names = data.shown_names(),
                                        .loading = printing_progress()});
    const auto* accuracy = dynamic_cast<const Accuracy*>(&validation.evaluator.metric());
    if (accuracy == nullptr) {
        fail("classifier valid needs classes, but {} learns values", common.cfg_path());
    }
    fmt::print("{}: top 1: {:f}, top {}: {:f}\n", validation.metrics.samples - 1, accuracy->top(1),
               top, accuracy->top(top));
    return 0;
}

int classifier_predict(DarknetLine& line, const Words& operands) {
    const DarknetData data = read_data(operands[0]);
    return ImageCommand{false, data, {{.top = data.top.value_or(1)}}}.run(line,
                                                                          after_first(operands));
}

int detector_test(DarknetLine& line, const Words& operands) {
    return ImageCommand{true, read_data(operands[0]), {}}.run(line, after_first(operands));
}

int detect(DarknetLine& line, const Words& operands) {
    const std::string coco = "cfg/coco.data";
    constexpr double threshold = 0.24;
    return ImageCommand{
        true, is_file(coco) ? read_data(coco) : DarknetData{}, {{.threshold = threshold}}}
        .run(line, operands);
}

int detector_demo(DarknetLine& line, const Words& operands) {
    const std::string camera = std::string(camera_prefix) + line.take("-c").value_or("0");
    PredictRequest request{.draw = line.take("-out_filename").value_or("")};
    const bool extended = line.take("-ext_output").has_value();
    Words words{operands[1]};
    line.translate("-thresh", "--thresh", words);
    translate_letter_box(line, words);
    Arguments arguments = translated(line, words);
    CommonOptions common(arguments);
    std::string names = read_data(operands[0]).shown_names();
    arguments.add(
        {names_option(names), threshold_option(request.selection), force_option(request.guard)});
    common.parse();
    request.guard.add_inputs({common.cfg_path()});
    Model model = common.open({operands[2], names});
    require_option(model, "boxes", "detector demo");
    Recognizer recognizer(model);
    PredictionConsole console;
    const PredictionObserver observer = console.observer([&](const Prediction& one) {
        fmt::print("\nObjects:\n\n");
        print_as_darknet(one.result->detections(), one.image, model.names, extended);
    });
    PredictingJob(recognizer, request, observer)
        .run_video(operands.size() > 3 ? operands[3] : camera);
    return 0;
}

int detector_map(DarknetLine& line, const Words& operands) {
    Words words{operands[1]};
    line.translate("-iou_thresh", "--iou", words);
    line.translate("-points", "--points", words);
    line.translate("-thresh", "--thresh", words);
    translate_letter_box(line, words);
    Arguments arguments = translated(line, words);
    CommonOptions common(arguments);
    ChosenRules chosen;
    std::string names;
    arguments.add(chosen.options() + OptionList{names_option(names)});
    common.parse();
    Model model = common.open({.weights = operands[2], .needs_names = false});
    require_option(model, "boxes", "detector map");
    const DetectionRules rules = chosen.rules();
    const Validation validation(model, {.data_path = operands[0],
                                        .weights = operands[2],
                                        .names = names,
                                        .chosen = chosen,
                                        .loading = printing_progress()});
    print_as_darknet(dynamic_cast<const AveragePrecision&>(validation.evaluator.metric())
                         .score()
                         .with_absent_classes_as_zero(),
                     validation.data.names, rules);
    return 0;
}

int calc_anchors(DarknetLine& line, const Words& operands) {
    Words words;
    line.translate("-num_of_clusters", "--num_of_clusters", words);
    line.translate("-width", "--width", words);
    line.translate("-height", "--height", words);
    line.take("-show");
    Arguments arguments = translated(line, words);
    constexpr Bounds<Index> sides{1, 10'000};
    std::optional<Index> count;
    std::optional<Index> width;
    std::optional<Index> height;
    std::optional<Index> seed;
    std::string unused_device;
    OutputGuard guard;
    arguments.add({force_option(guard),
                   {"num_of_clusters N", &count, "", anchor_counts},
                   {"width W", &width, "", sides},
                   {"height H", &height, "", sides},
                   {"seed N", &seed, "", any_seed},
                   {"device DEVICE", &unused_device}});
    arguments.parse();
    if (!width || !height) {
        throw UsageError("-width and -height must give the size of the network's input");
    }
    // Darknet takes so small a size for the grid of a [region] layer.
    const int decimals = *width <= 32 ? 4 : 0;
    const Shape size{3, *height, *width};
    const AnchorSearch search(
        {operands[0], {size, Resize::stretch}, count.value_or(5), seed, size, decimals});
    report_as_darknet(search, decimals, guard);
    return 0;
}

int partial(DarknetLine& line, const Words& operands) {
    Arguments arguments = translated(line, {operands[0]});
    CommonOptions common(arguments);
    common.offer_force();
    common.parse();
    Model model = common.open_on_cpu({.needs_names = false});
    const Index layers = std::ssize(model.architecture().layers);
    const Index count = parse_integer(operands[3]).value_or(0);
    if (count < 1 || count > layers) {
        fail("N is {}, but it counts the layers to keep, from 1 to the {} of {}", operands[3],
             layers, operands[0]);
    }
    if (const Index kept = load_first_layers(model, operands[1], count, print_warning);
        kept < count) {
        fail("N can be at most {}; to keep more, give the cfg that {} was trained with", kept,
             operands[1]);
    }
    const std::string bytes = encode_first_layers(model, operands[2], count);
    common.output_guard({operands[1]}).check_content(operands[2], bytes);
    write_file(operands[2], bytes);
    fmt::print(stderr, "Saved the first {} as {}\n", count_of(count, "layer"), operands[2]);
    return 0;
}

struct DarknetCommand {
    std::string_view name;
    std::string_view operands;  // the last may be in brackets
    std::string_view flags;
    int (*run)(DarknetLine&, const Words& operands);

    std::string usage() const {
        return std::string(trim(fmt::format("{} {} {}", name, operands, flags)));
    }
};

constexpr std::string_view detection_flags =
    "[-thresh T] [-ext_output] [-out JSON] [-save_labels] [-letter_box]";

constexpr std::array darknet_commands{
    DarknetCommand{"classifier train", "DATA CFG [WEIGHTS]", "", train_as_darknet},
    DarknetCommand{"classifier valid", "DATA CFG WEIGHTS", "", classifier_valid},
    DarknetCommand{"classifier predict", "DATA CFG WEIGHTS [IMAGE]", "[-t K]", classifier_predict},
    DarknetCommand{"detector train", "DATA CFG [WEIGHTS]", "[-map] [-clear] [--fit]",
                   train_as_darknet},
    DarknetCommand{"detector test", "DATA CFG WEIGHTS [IMAGE]", detection_flags, detector_test},
    DarknetCommand{"detector demo", "DATA CFG WEIGHTS [VIDEO]",
                   "[-c CAMERA] [-out_filename OUT.mp4] [-thresh T] [-ext_output] [-letter_box]",
                   detector_demo},
    DarknetCommand{"detector map", "DATA CFG WEIGHTS",
                   "[-iou_thresh T] [-points N] [-thresh T] [-letter_box]", detector_map},
    DarknetCommand{"detector calc_anchors", "DATA", "-width W -height H [-num_of_clusters N]",
                   calc_anchors},
    DarknetCommand{"detect", "CFG WEIGHTS [IMAGE]", detection_flags, detect},
    DarknetCommand{"partial", "CFG WEIGHTS OUT N", "", partial}};

std::string list_usages(const std::string& program) {
    std::string text = "These command lines of Darknet's work:";
    for (const DarknetCommand& command : darknet_commands) {
        text += fmt::format("\n  {} {}", program, command.usage());
    }
    return text;
}

int run_line(const DarknetCommand& command, DarknetLine& line) {
    const Words operands(line.words.begin() + std::ssize(split(command.name, ' ')),
                         line.words.end());
    const size_t most = split(command.operands, ' ').size();
    try {
        if (operands.size() > most ||
            operands.size() < most - (command.operands.ends_with(']') ? 1 : 0)) {
            throw UsageError(fmt::format("expected {}, but found {}", command.operands,
                                         count_of(std::ssize(operands), "argument")));
        }
        return command.run(line, operands);
    } catch (const UsageError& error) {
        throw UsageError(
            fmt::format("{}\nUsage: {} {}", error.what(), line.program, command.usage()));
    }
}

}  // namespace

std::optional<int> try_darknet_command(const std::string& program, const Words& words) {
    const auto names_one = [](std::string_view word) {
        return std::any_of(
            darknet_commands.begin(), darknet_commands.end(),
            [&](const DarknetCommand& command) { return split(command.name, ' ')[0] == word; });
    };
    // Darknet's flags may come before the command too.
    if (!names_one(words[0]) && !words[0].starts_with('-')) {
        return std::nullopt;
    }
    DarknetLine line(program, words);
    if (line.words.empty() || !names_one(line.words[0])) {
        return std::nullopt;
    }
    if (line.take("--help") || line.take("-h")) {
        fmt::print("{}\n", list_usages(program));
        return 0;
    }
    const std::string two_words =
        fmt::format("{} {}", line.words[0], line.words.size() > 1 ? line.words[1] : "");
    for (const DarknetCommand& command : darknet_commands) {
        if (command.name == line.words[0] || command.name == two_words) {
            return run_line(command, line);
        }
    }
    throw UsageError(
        fmt::format("\"{}\" is not supported. {}", trim(two_words), list_usages(program)));
}

}  // namespace dusknet::cli
