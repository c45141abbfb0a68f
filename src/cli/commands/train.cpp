#include <fmt/ranges.h>

#include "base/files.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common.h"
#include "cli/reports/data_report.h"
#include "cli/reports/progress.h"
#include "compute/mpi/join.h"
#include "jobs/training_job.h"
#include "tasks/training/task_training.h"

namespace dusknet::cli {
namespace {

/// One of the set's own, or one that comes with it.
std::string image_to_try(const DataSet& data, const std::string& data_path) {
    if (std::string own = (data.valid ? data.valid : data.train)->file_of(0); !own.empty()) {
        return own;
    }
    const std::string folder = join_path(data_path, "examples");
    const std::vector<std::string> files =
        is_folder(folder) ? list_files(folder) : std::vector<std::string>{};
    const auto image = std::find_if(files.begin(), files.end(), seems_to_be_image);
    return image == files.end() ? "IMAGE" : *image;
}

/// `test` for images or a table; otherwise `valid`, or `run` if there is nothing to validate with.
std::string command_to_try(const TrainingJob& job, const Architecture& network) {
    const DataSet& data = job.data();
    const std::string& data_path = job.data_path();
    std::vector<std::string> words =
        training_of(network.data).command_to_try(network, data, image_to_try(data, data_path));
    if (words.empty()) {
        words = data.valid ? std::vector<std::string>{"valid", "--data", data_path}
                           : std::vector<std::string>{"run", "IN.npy", "OUT.npy"};
    }
    words.insert(words.begin() + 1, job.run().files.model());
    return shell_line(words);
}

TrainingResult train_with_progress(TrainingJob& job, const InputSpec& input) {
    Progress progress(input.samples_name());  // which erases its bar when it goes
    return job.train(progress);
}

void report_finished_run(const TrainingResult& result, const RunFiles& files) {
    fmt::print("Trained for {} in {}{}\nSaved {}, and a report in {}\n",
               count_of(result.steps, "step"), describe_duration(result.seconds),
               result.validation ? ": validation " + result.validation->describe() : "",
               result.weights, files.report());
    if (result.best && is_file(files.weights("best"))) {
        fmt::print("The best was epoch {} of {}, with {}: {}\n", result.best->epoch,
                   result.best->epochs, result.best->validation.describe(), files.weights("best"));
    }
}

void announce_run(const CommonOptions& common, const Architecture& network, const DataSet& data,
                  Index first_step, Index ranks) {
    fmt::print(stderr, "Training {} on {}{}{}\n{:<12}{}\n{}{}", common.cfg_path(),
               common.describe_device(network.options),
               ranks > 1 ? fmt::format(" in each of {} ranks", ranks) : "",
               first_step > 0 ? fmt::format(", resuming after step {}", first_step) : "",
               "Parameters:", count_parameters(network.layers), describe_splits(data),
               describe_classes(data, network.classes()));
    if (network.data.input.kind == InputKind::sparse && common.device().gpu() != nullptr) {
        fmt::print(stderr, "Layer 0 runs on the CPU, which multiplies its sparse input\n");
    }
}

/// Returns the exit status.
int report_end(const TrainingResult& result, const TrainingJob& job, const Architecture& network,
               const Arguments& arguments, bool has_resumed) {
    const TrainingRun& run = job.run();
    if (!result.finished) {
        fmt::print(stderr, "Stopped after step {}, and saved {}. To go on{}:\n  {}\n", result.steps,
                   result.weights, run.ranks.size > 1 ? ", give this to mpirun as before" : "",
                   arguments.line_with(has_resumed ? "train" : "train --resume"));
        return 1;
    }
    if (result.stopped_early) {
        fmt::print("Stopped early, after {} without a better validation\n",
                   count_of(network.options.patience, "epoch"));
    }
    report_finished_run(result, run.files);
    fmt::print("Try it:\n  {} {}\n", arguments.program(), command_to_try(job, network));
    return 0;
}

}  // namespace

int train_command(Arguments& arguments) {
    arguments.describe(
        "Train a network, or fit a MODEL to the data, and save it as DIR/NAME.safetensors.",
        {"train cfg/mnist.cfg", "train timm/resnet18.a1_in1k --data my-photos",
         "train cfg/segmenter.cfg timm/resnet18.a1_in1k --data my-set",
         "train yolov4-tiny.cfg yolov4-tiny.weights --data my-set --fit",
         "train cfg/photos.cfg --data my-photos --set epochs=60",
         "train cfg/photos.cfg --data my-photos --set epochs=60 --resume"});
    Communicator& ranks = join_ranks();
    CommonOptions common(arguments);
    TrainingRequest request{.loading = printing_progress(), .note = print_note, .ranks = ranks};
    std::string weights;
    bool fit = false;
    arguments.optional("WEIGHTS", weights,
                       "Weights or a MODEL to start from (default: random weights)");
    arguments.add(request.options());
    arguments.add({{"fit", &fit,
                    "Size the last layers to the data's classes, and save that as DIR/NAME.cfg"}});
    common.parse();
    if (is_folder(weights) && !names_a_model(weights)) {
        throw UsageError(fmt::format(
            "{0} is a folder, not WEIGHTS; to train on it, write --data {0}", shell_word(weights)));
    }
    if (!weights.empty()) {
        DownloadBar bar;
        request.weights = common.has_model() ? common.weights_file(weights)
                                             : find_weights(weights, std::ref(bar), print_warning);
    }
    request.guard.add_inputs({common.cfg_path()});
    common.fit_if(fit);

    Model model = common.open({.needs_names = false});
    TrainingJob job(model, request);
    if (!ranks.is_root()) {
        Interruptible silent;
        job.train(silent);
        return 0;
    }
    announce_run(common, model.architecture(), job.data(), job.first_step(), ranks.size);
    job.prepare();
    const TrainingResult result = train_with_progress(job, model.data_spec().input);

    return report_end(result, job, model.architecture(), arguments, request.resume);
}

}  // namespace dusknet::cli
