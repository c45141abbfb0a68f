#include <fmt/format.h>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common.h"
#include "cli/reports/data_report.h"
#include "cli/reports/progress.h"
#include "compute/mpi/join.h"
#include "network/weights.h"
#include "train/advice.h"
#include "train/distributed/agreement.h"

namespace dusknet::cli {
namespace {

struct TrainOptions {
    std::string weights;
    std::string data;
    std::string out = default_run_folder;
    std::optional<Index> seed;
    std::optional<Index> keep_layers;
    bool resume = false;

    explicit TrainOptions(Arguments& arguments) {
        arguments.optional("WEIGHTS", weights, "Weights to start from (default: random ones)");
        arguments.option("--data PATH", data, "The data set (default: the cfg's data=)");
        arguments.option("--out DIR", out, "Where to save (default: backup)");
        arguments.option("--seed N", seed, {0, no_size_limit},
                         "The seed of all random choices (default: 1)");
        arguments.flag("--resume", resume,
                       "Go on with the run that was stopped, from DIR/NAME_last");
        arguments.option("--keep-layers N", keep_layers, {-10'000, 10'001},
                         "Take only the first N layers from WEIGHTS, or all but the last -N");
    }

    void check() const {
        if (keep_layers && weights.empty()) {
            throw UsageError("--keep-layers needs WEIGHTS to take the layers from");
        }
        if (is_folder(weights)) {
            throw UsageError(
                fmt::format("{0} is a folder, not WEIGHTS; to train on it, write --data {0}",
                            shell_word(weights)));
        }
    }
};

Checkpoint find_checkpoint(const RunFiles& files, const TrainOptions& options, const Model& model) {
    if (!is_file(files.state())) {
        fail(
            "there is no run to resume: {} does not exist. Check --out, or leave out --resume to "
            "start one",
            files.state());
    }
    model.require_input_size();
    Checkpoint checkpoint =
        decode_checkpoint(read_file(files.state()), files.state(), model.architecture().layers);
    if (options.seed && static_cast<std::uint64_t>(*options.seed) != checkpoint.run.seed) {
        fail("--seed {}: the run in {} has seed {}", *options.seed, files.state(),
             checkpoint.run.seed);
    }
    return checkpoint;
}

void warn_of_a_long_run(Model& model, const DataSet& data, Index steps_done, Index ranks) {
    const Index steps = model.options().steps_for(data.train->size()) - steps_done;
    if (const std::optional<double> seconds = seconds_if_over_a_day(model, steps, ranks)) {
        const Index epochs = divide_up(steps, divide_up(data.train->size(), model.options().batch));
        print_warning(
            fmt::format("these {} steps are {}, and will take about {} here; for a shorter run, "
                        "add --set epochs=N",
                        steps, count_of(epochs, "epoch"), describe_duration(*seconds)));
    }
}

/// Returns how many layers were loaded.
Index load_kept_layers(Model& model, const TrainOptions& options) {
    const Index kept =
        load_first_layers(model, options.weights, options.keep_layers, print_warning);
    const Index last = model.architecture().layers.back()->index;
    if (kept <= last) {
        fmt::print(stderr, "Took {} from {}; layers {} to {} start fresh\n",
                   count_of(kept, "layer"), options.weights, kept, last);
    }
    if (const std::optional<double> rate = gentler_rate(model, kept)) {
        print_warning(
            fmt::format("learning_rate={} suits training from scratch, and may undo what {} has "
                        "learned; to fine-tune, add --set learning_rate={:.2g}",
                        model.options().rate.learning_rate, options.weights, *rate));
    }
    return kept;
}

void set_starting_weights(Model& model, const TrainOptions& options, const TrainingRun& run) {
    const Index first_fresh = options.weights.empty() ? 0 : load_kept_layers(model, options);
    initialize_weights(model, run.seed, first_fresh);
    if (run.files.hold_a_run()) {
        fmt::print(stderr, "Moving the earlier run to {}_*\n", run.files.previous().prefix);
    }
}

TrainingResult train_with_progress(Model& model, const DataSet& data, const TrainingRun& run,
                                   std::optional<Checkpoint> checkpoint) {
    Progress progress;  // which erases its bar when it goes
    return train(model, data, run, progress, std::move(checkpoint));
}

/// Returns the weights to use: the best, if there are any.
std::string report_finished_run(const TrainingResult& result, const RunFiles& files) {
    fmt::print("Trained for {} in {}{}\nSaved {}, and a chart in {}\n",
               count_of(result.steps, "step"), describe_duration(result.seconds),
               result.validation ? ": validation " + result.validation->describe() : "",
               result.weights, files.chart());
    if (!result.best || !is_file(files.weights("best"))) {
        return result.weights;
    }
    fmt::print("The best was epoch {} of {}, with {}: {}\n", result.best->epoch,
               result.best->epochs, result.best->validation.describe(), files.weights("best"));
    return files.weights("best");
}

/// Writes commands for the user to run next, on the same cfg.
struct CommandLine {
    const Arguments& arguments;
    const CommonOptions& common;

    /// With those of this run's overrides that are listed, or else all.
    std::string of(const char* command, const std::vector<std::string>& words,
                   Keys kept_overrides = {}) const {
        std::string line =
            fmt::format("{} {} {}", arguments.program(), command, shell_word(common.cfg_path()));
        for (const std::string& word : words) {
            line += fmt::format(" {}", shell_word(word));
        }
        for (const std::string& assignment : common.overrides()) {
            const std::string key = lower_case(split(assignment, '=').front());
            if (kept_overrides.size() == 0 ||
                std::count(kept_overrides.begin(), kept_overrides.end(), key) > 0) {
                line += " --set " + shell_word(assignment);
            }
        }
        return line;
    }

    std::string to_resume(const std::string& data_path, const std::string& out) const {
        std::vector<std::string> words{"--resume", "--data", data_path, "--out", out};
        const std::vector<std::string> hardware = common.hardware_options();
        words.insert(words.end(), hardware.begin(), hardware.end());
        return of("train", words);
    }

    /// `test` for a table or a classifier of images; otherwise `valid`, or `run` if there is
    /// nothing to validate with.
    std::string to_try(const Shape& input, const DataSet& data, const std::string& data_path,
                       const std::string& weights) const {
        const Keys kept{"width",  "height",     "channels",  "inputs",
                        "resize", "letter_box", "antialias", "target"};
        if (data.train->targets.classes() > 0 && input.pixels() > 1 && input.channels <= 4) {
            return of("test", {weights, image_to_try(data, data_path)}, kept);
        }
        if (data.encoding.is_of_table()) {
            return of("test", {weights, data.train->source}, kept);
        }
        return data.valid ? of("valid", {weights, "--data", data_path}, kept)
                          : of("run", {weights, "IN.npy", "OUT.npy"}, kept);
    }

    /// One of the set's own, or one that comes with it.
    static std::string image_to_try(const DataSet& data, const std::string& data_path) {
        if (std::string own = (data.valid ? data.valid : data.train)->file_of(0); !own.empty()) {
            return own;
        }
        const std::string folder = join_path(data_path, "examples");
        const std::vector<std::string> files =
            is_folder(folder) ? list_files(folder) : std::vector<std::string>{};
        const auto image = std::find_if(files.begin(), files.end(), seems_to_be_image);
        return image == files.end() ? "IMAGE" : *image;
    }
};

}  // namespace

int train_command(Arguments& arguments) {
    arguments.describe(
        "Train a network, and save its weights as DIR/NAME_final.weights.",
        {"train cfg/mnist.cfg", "train cfg/photos.cfg --data my-photos --set epochs=60",
         "train cfg/photos.cfg --data my-photos --set epochs=60 --resume"});
    Communicator& ranks = join_ranks();
    CommonOptions common(arguments);
    TrainOptions options(arguments);
    common.parse();
    options.check();

    Model model = common.open({});
    const Architecture& network = model.architecture();
    network.require_trainable();
    if (model.options().steps_for(1) == 0) {
        fail("{}: [net] needs the length of the run, as in epochs=10 or max_batches=1000",
             network.path);
    }
    const RunFiles files = RunFiles::in(options.out, common.cfg_path());
    if (options.resume || !options.weights.empty()) {
        adopt_saved_encoding(model, options.resume ? files.weights("last") : options.weights);
    }
    std::optional<Checkpoint> checkpoint;
    if (options.resume && ranks.is_root()) {
        checkpoint = find_checkpoint(files, options, model);
    }
    const std::string data_path = data_path_for(model, options.data);
    DataOptions loading = printing_progress(model.names);
    loading.encoding = model.encoding();
    const DataSet data = load_data_set(data_path, model.data_spec(), loading);
    model.adopt(data.encoding);
    require_agreement(ranks, network, data);
    if (!data.valid) {
        print_warning(
            fmt::format("{} has no samples to validate with, so there will be no "
                        "accuracy and no _best weights",
                        data_path));
    }

    model.offer_input(data.train->input_kind);
    const TrainingRun run{seed_of_root(ranks, checkpoint ? checkpoint->run.seed
                                                         : options.seed.value_or(default_seed)),
                          files, ranks};
    if (!ranks.is_root()) {
        Interruptible silent;
        train(model, data, run, silent);
        return 0;
    }
    prepare_output_folder(options.out);
    const Index first_step = checkpoint ? checkpoint->run.step : 0;
    fmt::print(stderr, "Training {} on {}{}{}\n{:<12}{}\n{}{}", common.cfg_path(),
               common.device().description(),
               ranks.size > 1 ? fmt::format(" in each of {} ranks", ranks.size) : "",
               checkpoint ? fmt::format(", resuming after step {}", first_step) : "",
               "Parameters:", count_parameters(network.layers), describe_splits(data),
               describe_classes(data, network.classes()));
    warn_of_a_long_run(model, data, first_step, ranks.size);
    if (!checkpoint) {
        set_starting_weights(model, options, run);
    }
    if (network.data.input.kind == InputKind::sparse && common.device().gpu() != nullptr) {
        fmt::print(stderr, "Layer 0 runs on the CPU, which multiplies its sparse input\n");
    }
    const TrainingResult result = train_with_progress(model, data, run, std::move(checkpoint));

    const CommandLine command{arguments, common};
    if (!result.finished) {
        fmt::print(stderr, "Stopped after step {}, and saved {}. To go on{}:\n  {}\n", result.steps,
                   result.weights, ranks.size > 1 ? ", give this to mpirun as before" : "",
                   command.to_resume(data_path, options.out));
        return 1;
    }
    const std::string weights = report_finished_run(result, files);
    fmt::print("Try it:\n  {}\n", command.to_try(network.input_shape(), data, data_path, weights));
    return 0;
}

}  // namespace dusknet::cli
