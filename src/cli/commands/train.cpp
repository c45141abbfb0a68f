#include <fmt/format.h>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common.h"
#include "cli/fitting.h"
#include "cli/reports/data_report.h"
#include "cli/reports/next_command.h"
#include "cli/reports/progress.h"
#include "compute/mpi/join.h"
#include "network/quantized_file.h"
#include "network/weights.h"
#include "train/advice.h"
#include "train/distributed/agreement.h"
#include "train/run_length.h"

namespace dusknet::cli {
namespace {

struct TrainOptions {
    std::string weights;
    std::string data;
    std::string out = default_run_folder;
    std::optional<Index> seed;
    std::optional<Index> keep_layers;
    bool fit = false;
    bool resume = false;

    explicit TrainOptions(Arguments& arguments) {
        arguments.optional("WEIGHTS", weights, "Weights to start from (default: random ones)");
        arguments.option("--data PATH", data, "The data set (default: the cfg's data=)");
        arguments.option("--out DIR", out, "Where to save (default: backup)");
        arguments.option("--seed N", seed, {0, no_size_limit},
                         "The seed of all random choices (default: 1)");
        arguments.flag("--fit", fit,
                       "Size the last layers to the data's classes, and save that as DIR/NAME.cfg");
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

void require_a_checkpoint(const RunFiles& files) {
    if (!is_file(files.state())) {
        fail(
            "there is no run to resume: {} does not exist. Check --out, or leave out --resume to "
            "start one",
            files.state());
    }
}

Checkpoint read_checkpoint(const RunFiles& files, const TrainOptions& options, const Model& model) {
    Checkpoint checkpoint =
        decode_checkpoint(read_file(files.state()), files.state(), model.architecture().layers);
    if (options.seed && static_cast<std::uint64_t>(*options.seed) != checkpoint.run.seed) {
        fail("--seed {}: the run in {} has seed {}", *options.seed, files.state(),
             checkpoint.run.seed);
    }
    return checkpoint;
}

void warn_of_settings(Model& model, const DataSet& data, Index steps_done, Index ranks) {
    const Index all_steps = model.options().steps_for(data.train->size());
    for (const std::string& warning : doubtful_settings(model, all_steps)) {
        print_warning(warning);
    }
    const Index steps = all_steps - steps_done;
    if (const std::optional<double> seconds = seconds_if_over_a_day(model, steps, ranks)) {
        const Index epochs = divide_up(steps, divide_up(data.train->size(), model.options().batch));
        print_warning(
            fmt::format("these {} steps are {}, and will take about {} here; for a shorter run, "
                        "add --set epochs=N",
                        steps, count_of(epochs, "epoch"), describe_duration(*seconds)));
    }
}

void load_kept_layers(Model& model, const TrainOptions& options, std::optional<Fitting>& fitting) {
    const Index kept =
        fitting ? fitting->load(options.weights, options.keep_layers)
                : load_first_layers(model, options.weights, options.keep_layers, print_warning);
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
}

void set_starting_weights(Model& model, const TrainOptions& options, const TrainingRun& run,
                          std::optional<Fitting>& fitting) {
    initialize_weights(model, run.seed);
    if (!options.weights.empty()) {
        load_kept_layers(model, options, fitting);
    } else if (Section net = model.cfg().net; parse_finite(net.word("freeze", "0")) != 0) {
        print_warning(
            "freeze will keep layers at random values, because no WEIGHTS were given. To "
            "fine-tune, "
            "put them after the cfg; to train from scratch, add --set freeze=0 --set "
            "freeze_normalization=0");
    }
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

void announce_run(const CommonOptions& common, const Architecture& network, const DataSet& data,
                  Index first_step, Index ranks) {
    fmt::print(stderr, "Training {} on {}{}{}\n{:<12}{}\n{}{}", common.cfg_path(),
               common.device().description(),
               ranks > 1 ? fmt::format(" in each of {} ranks", ranks) : "",
               first_step > 0 ? fmt::format(", resuming after step {}", first_step) : "",
               "Parameters:", count_parameters(network.layers), describe_splits(data),
               describe_classes(data, network.classes()));
    if (network.data.input.kind == InputKind::sparse && common.device().gpu() != nullptr) {
        fmt::print(stderr, "Layer 0 runs on the CPU, which multiplies its sparse input\n");
    }
    if (!data.valid) {
        print_warning(fmt::format(
            "there are no samples to validate with, so there will be no {} and no _best weights{}",
            network.is_detector() ? "mAP" : "accuracy",
            network.options.patience > 0 ? ", and patience cannot stop the run" : ""));
    }
}

/// Returns the exit status.
int report_end(const TrainingResult& result, const TrainingRun& run, const Architecture& network,
               const DataSet& data, const TrainOptions& options, const NextCommand& command) {
    if (!result.finished) {
        fmt::print(stderr, "Stopped after step {}, and saved {}. To go on{}:\n  {}\n", result.steps,
                   result.weights, run.ranks.size > 1 ? ", give this to mpirun as before" : "",
                   command.to_resume(options.out, options.fit));
        return 1;
    }
    if (result.stopped_early) {
        fmt::print("Stopped early, after {} without a better validation\n",
                   count_of(network.options.patience, "epoch"));
    }
    const std::string weights = report_finished_run(result, run.files);
    fmt::print("Try it:\n  {}\n", command.to_try(network, data, weights,
                                                 run.fitted_cfg.empty() ? "" : run.files.cfg()));
    return 0;
}

}  // namespace

int train_command(Arguments& arguments) {
    arguments.describe(
        "Train a network, and save its weights as DIR/NAME_final.weights.",
        {"train cfg/mnist.cfg", "train yolov4-tiny.cfg yolov4-tiny.weights --data my-set --fit",
         "train cfg/photos.cfg --data my-photos --set epochs=60",
         "train cfg/photos.cfg --data my-photos --set epochs=60 --resume"});
    Communicator& ranks = join_ranks();
    CommonOptions common(arguments);
    TrainOptions options(arguments);
    common.parse();
    options.check();
    if (options.fit) {
        common.set("fit", "1");
    }
    if (FileOrBytes{options.weights}.is_quantized()) {  // before the data is read, which is slow
        refuse_quantized(options.weights);
    }

    Model model = common.open({.needs_names = false});
    const Architecture& network = model.architecture();
    network.require_trainable();
    if (model.options().steps_for(1) == 0) {
        fail("{}: [net] needs the length of the run, as in epochs=10 or max_batches=1000",
             network.path);
    }
    if (network.last_pretrained && options.weights.empty() && !options.resume) {
        fail(
            "{} has pretrained={}, so it needs WEIGHTS to start from. Its first lines may say "
            "which",
            network.path, network.layers[*network.last_pretrained]->name);
    }
    const RunFiles files = RunFiles::in(options.out, common.cfg_path());
    if (options.resume || !options.weights.empty()) {
        adopt_saved_encoding(model, options.resume ? files.weights("last") : options.weights);
    }
    if (options.resume && ranks.is_root()) {
        require_a_checkpoint(files);
    }
    const std::string data_path = data_path_for(model, options.data);
    DataOptions loading = printing_progress(names_for_data(model));
    loading.encoding = model.encoding();
    DataSet data = load_data_set(data_path, model.data_spec(), loading);
    model.adopt(data.encoding);
    const std::vector<std::string> notes = scale_schedule(model, data.train->size());
    std::optional<Fitting> fitting;
    if (network.data.targets.fits_data) {
        fitting.emplace(model, data);
    }
    std::optional<Checkpoint> checkpoint;
    if (options.resume && ranks.is_root()) {
        checkpoint = read_checkpoint(files, options, model);
    }
    require_agreement(ranks, network, data);
    model.offer_input(data.train->input_kind);
    const TrainingRun run{seed_of_root(ranks, checkpoint ? checkpoint->run.seed
                                                         : options.seed.value_or(default_seed)),
                          files, ranks,
                          fitting && ranks.is_root() ? fitting->cfg_to_save(files, data_path) : ""};
    if (!ranks.is_root()) {
        Interruptible silent;
        train(model, data, run, silent);
        return 0;
    }
    prepare_output_folder(options.out);
    const Index first_step = checkpoint ? checkpoint->run.step : 0;
    announce_run(common, network, data, first_step, ranks.size);
    for (const std::string& note : notes) {
        fmt::print(stderr, "{}\n", note);
    }
    warn_of_settings(model, data, first_step, ranks.size);
    if (!checkpoint) {
        set_starting_weights(model, options, run, fitting);
    }
    const TrainingResult result = train_with_progress(model, data, run, std::move(checkpoint));

    return report_end(result, run, network, data, options,
                      {arguments.program(), common, data_path});
}

}  // namespace dusknet::cli
