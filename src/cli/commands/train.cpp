#include <fmt/format.h>

#include "base/files.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common.h"
#include "cli/reports/data_report.h"
#include "cli/reports/next_command.h"
#include "cli/reports/progress.h"
#include "compute/mpi/join.h"
#include "jobs/training_job.h"

namespace dusknet::cli {
namespace {

TrainingResult train_with_progress(TrainingJob& job, const InputSpec& input) {
    Progress progress(input.samples_name());  // which erases its bar when it goes
    return job.train(progress);
}

void report_finished_run(const TrainingResult& result, const RunFiles& files) {
    fmt::print("Trained for {} in {}{}\nSaved {}, and a chart in {}\n",
               count_of(result.steps, "step"), describe_duration(result.seconds),
               result.validation ? ": validation " + result.validation->describe() : "",
               result.weights, files.chart());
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
               const std::string& resume_command, const NextCommand& command) {
    const TrainingRun& run = job.run();
    if (!result.finished) {
        fmt::print(stderr, "Stopped after step {}, and saved {}. To go on{}:\n  {}\n", result.steps,
                   result.weights, run.ranks.size > 1 ? ", give this to mpirun as before" : "",
                   resume_command);
        return 1;
    }
    if (result.stopped_early) {
        fmt::print("Stopped early, after {} without a better validation\n",
                   count_of(network.options.patience, "epoch"));
    }
    report_finished_run(result, run.files);
    fmt::print("Try it:\n  {}\n", command.to_try(network, job.data(), run.files.model()));
    return 0;
}

}  // namespace

int train_command(Arguments& arguments) {
    arguments.describe(
        "Train a network, or fit a MODEL to the data, and save it as DIR/NAME.safetensors.",
        {"train cfg/mnist.cfg", "train timm/resnet18.a1_in1k --data my-photos",
         "train yolov4-tiny.cfg yolov4-tiny.weights --data my-set --fit",
         "train cfg/photos.cfg --data my-photos --set epochs=60",
         "train cfg/photos.cfg --data my-photos --set epochs=60 --resume"});
    Communicator& ranks = join_ranks();
    CommonOptions common(arguments);
    TrainingRequest request{.loading = printing_progress(), .note = print_note, .ranks = ranks};
    std::string weights;
    bool fit = false;
    arguments.optional("WEIGHTS", weights, "Weights to start from (default: random ones)");
    arguments.add(request.options());
    arguments.add({{"fit", &fit,
                    "Size the last layers to the data's classes, and save that as DIR/NAME.cfg"}});
    common.parse();
    if (is_folder(weights) && !common.has_model()) {
        throw UsageError(fmt::format(
            "{0} is a folder, not WEIGHTS; to train on it, write --data {0}", shell_word(weights)));
    }
    if (!weights.empty()) {
        request.weights = common.weights_file(weights);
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

    const NextCommand next{arguments.program(), common, job.data_path()};
    return report_end(result, job, model.architecture(), next.to_resume(request.out, fit), next);
}

}  // namespace dusknet::cli
