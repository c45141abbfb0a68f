#include "jobs/training_job.h"

#include "base/fail.h"
#include "base/files.h"
#include "base/output_files.h"
#include "base/spelling.h"
#include "base/text.h"
#include "base/usage_error.h"
#include "image/levels.h"
#include "jobs/model_source.h"
#include "network/quantized_file.h"
#include "network/trained_input.h"
#include "network/weights.h"
#include "tasks/task.h"
#include "tasks/training/task_training.h"
#include "train/advice.h"
#include "train/distributed/agreement.h"
#include "train/whitening.h"

namespace dusknet {
namespace {

void require_a_checkpoint(const RunFiles& files) {
    if (!is_file(files.state())) {
        fail(
            "there is no run to resume: {} does not exist. Give its folder with {}, or drop {} to "
            "start one",
            files.state(), spell_option("out"), spell_flag("resume"));
    }
}

/// The model's cfg with all its changes, to be saved in `folder`. Arrays have no `data_path`.
std::string cfg_of_run(const Model& model, const std::string& folder,
                       const std::string& data_path) {
    Cfg cfg = model.cfg();
    cfg.net.remove("names");  // they are saved beside it
    if (data_path.empty()) {
        cfg.net.remove("data");
    } else {
        cfg.net.set("data", path_from(folder, data_path), cfg.path);
    }
    return fmt::format("{}.\n{}", RunFiles::cfg_mark, text_to_save(cfg));
}

/// The data set that such a cfg names, if the run has saved one.
std::string data_of_run(const RunFiles& files) {
    const std::string cfg = files.saved_cfg();
    return cfg.empty() ? "" : read_cfg(cfg).net.path("data", folder_of(cfg));
}

}  // namespace

OptionList TrainingRequest::options() {
    return {data_option(data),
            task_option(task),
            {"out DIR", &out, "Where to save (default: backup)"},
            {"seed N", &seed, "The seed of all random choices (default: 1)", any_seed},
            {"resume", &resume, "Go on with the run that was stopped, from DIR/NAME_last"},
            {"keep_layers N",
             &keep_layers,
             "Take only the first N layers from WEIGHTS, or all but the last -N",
             {-10'000, 10'000}},
            {"add_classes", &adds_classes, "Keep a detector's classes, and add those of the data"},
            force_option(guard)};
}

TrainingJob::TrainingJob(Model& model, TrainingRequest request)
    : model_(model),
      request_(std::move(request)),
      run_{.files = RunFiles::in(request_.out, model.architecture().path),
           .ranks = request_.ranks} {
    const bool is_root = run_.ranks.is_root();
    check_request();
    if (is_root && is_folder(request_.out)) {
        lock_run();  // so that a refusal does not wait for the data
    }
    adopt_from_weights();
    load_data();
    training_of(model.data_spec()).check(model, data_, data_path_, request_.loading.warn);
    choices_ = scale_schedule(model, data_.train->size());
    if (model.data_spec().targets.fits_data) {
        fit();
    }
    std::ranges::copy(training_of(model.data_spec()).remarks(model, data_),
                      std::back_inserter(choices_));
    if (request_.resume && is_root) {
        read_checkpoint();
    }
    require_agreement(run_.ranks, model.architecture(), data_);
    model.offer_input(data_.train->input_kind);
    run_.seed = seed_of_root(
        run_.ranks, checkpoint_ ? checkpoint_->run.seed : request_.seed.value_or(default_seed));
    if (is_root) {
        choose_files();
    }
}

void TrainingJob::lock_run() {
    prepare_output_folder(request_.out);
    if (!lock_ && !lock_.emplace(run_.files.lock()).is_held()) {
        fail("another run is still writing {}_*; wait for it, or choose another folder with {}",
             run_.files.prefix, spell_option("out"));
    }
}

/// Takes what was saved with the weights that the run starts or goes on from.
void TrainingJob::adopt_from_weights() {
    const std::optional<FileOrBytes> weights =
        request_.resume ? FileOrBytes(run_.files.weights("last")) : request_.weights;
    if (!weights) {
        return;
    }
    adopt_saved_input(model_, *weights, run_.ranks.is_root() ? request_.note : ignore_warning);
    adopt_saved_encoding(model_, *weights);
    const FileOrBytes& start = request_.weights ? *request_.weights : *weights;
    if (const ModelFile* file = start.model_file()) {
        model_.provenance = file->provenance();
        model_.names = start.name == model_.cfg().path ? file->names() : ClassNames{};
    }
}

void TrainingJob::choose_files() {
    const RunFiles& files = run_.files;
    const std::string& source = model_.cfg().path;
    run_.cfg = files.place_for_cfg(source);
    // People look for a fitted cfg under its usual name, unless their own serves as it is.
    if (fitting_ && run_.cfg != files.cfg() &&
        (fitting_->needs_new_cfg() || !is_same_file(files.cfg(), source))) {
        request_.guard.check_unused(files.cfg(), "is your own cfg");
        run_.cfg = files.cfg();
    }
    run_.cfg_text = cfg_of_run(model_, request_.out, request_.loading.arrays ? "" : data_path_);
    lock_run();
    check_run_files(files, data_, request_.guard);
}

/// This comes before the data is read, which is slow.
void TrainingJob::check_request() const {
    if (request_.keep_layers && !request_.weights) {
        throw UsageError(spell_option("keep_layers") + " needs WEIGHTS to take the layers from");
    }
    if (request_.adds_classes) {
        const DataSpec& spec = model_.data_spec();
        require_option(model_, "add_classes", spell_flag("add_classes"));
        if (!request_.weights || !spec.targets.fits_data || spec.are_names_overridden) {
            throw UsageError(
                fmt::format("{} needs a MODEL, or WEIGHTS with {}, and cannot go with {}",
                            spell_flag("add_classes"), spell_flag("fit"), spell_key("names=FILE")));
        }
    }
    if (request_.weights && request_.weights->is_quantized()) {
        refuse_quantized(request_.weights->name);
    }
    const Architecture& network = model_.architecture();
    network.require_trainable();
    if (model_.options().steps_for(1) == 0) {
        fail("{}: [net] needs the length of the run, as in epochs=10 or max_batches=1000",
             network.path);
    }
    if (network.last_pretrained && !request_.weights && !request_.resume) {
        fail(
            "{} has pretrained={}, so it needs WEIGHTS to start from. Its first lines may say "
            "which",
            network.path, network.layers[*network.last_pretrained]->name);
    }
    if (request_.resume && run_.ranks.is_root()) {
        require_a_checkpoint(run_.files);
    }
}

void TrainingJob::load_data() {
    const bool recalls_data =
        request_.resume && request_.data.empty() && model_.data_spec().data_path.empty();
    data_path_ = data_path_for(model_, recalls_data ? data_of_run(run_.files) : request_.data);
    cfg_of_weights_ = change_task(model_, request_.task, request_.loading.arrays ? "" : data_path_);
    loading_ = request_.loading;
    loading_.names = request_.adds_classes ? ClassNames{} : names_for_data(model_, loading_.warn);
    loading_.encoding = model_.encoding();
    loading_.finds_levels = !request_.resume;
    data_ = load_data_set(data_path_, model_.data_spec(), loading_);
    model_.adopt(data_.encoding);
    if (!data_.levels.empty()) {
        const std::string setting = "levels=" + text_of(data_.levels);
        Cfg cfg = model_.cfg();
        cfg.set(setting);
        model_.revise(std::move(cfg));
        if (run_.ranks.is_root()) {
            request_.note(fmt::format(
                "The images have more than 8 bits, so the model takes their range: {}", setting));
        }
    }
    if (request_.adds_classes) {
        loading_.names = names_with_added_classes(model_, *request_.weights, data_);
        load_data_again();
    }
}

/// For other classes or another input. Its warnings have been given.
void TrainingJob::load_data_again() {
    data_ = {};
    DataSpec spec = model_.data_spec();
    spec.targets.fits_data = true;
    data_ = load_data_set(data_path_, spec, {.names = loading_.names, .finds_levels = false});
}

void TrainingJob::fit() {
    const Shape loaded_for = model_.architecture().input_shape();
    fitting_.emplace(model_, data_, cfg_of_weights_);
    const bool takes_all_layers = request_.weights && !request_.keep_layers;
    if (const std::string saved = request_.resume ? run_.files.saved_cfg() : ""; !saved.empty()) {
        adopt_adapted_keys(model_, read_cfg(saved));
    } else if (takes_all_layers) {
        std::ranges::copy(fitting_->adapt(*request_.weights), std::back_inserter(choices_));
    }
    if (takes_all_layers) {
        fitting_->add_normalization();
    }
    if (model_.architecture().input_shape() != loaded_for) {
        load_data_again();
        data_.names = model_.names;
    }
}

void TrainingJob::read_checkpoint() {
    const std::string path = run_.files.state();
    checkpoint_ = decode_checkpoint(read_file(path), path, model_.architecture().layers);
    if (request_.seed && static_cast<std::uint64_t>(*request_.seed) != checkpoint_->run.seed) {
        fail("{}: the run in {} has seed {}", spell_option("seed", std::to_string(*request_.seed)),
             path, checkpoint_->run.seed);
    }
}

void TrainingJob::prepare() {
    if (!data_.valid) {
        warn(fmt::format(
            "there are no samples to validate with, so there will be no {} and no _best weights{}",
            training_of(model_.data_spec()).words().score,
            model_.options().patience > 0 ? ", and patience cannot stop the run" : ""));
    }
    std::ranges::for_each(choices_, request_.note);
    warn_of_settings();
    if (!checkpoint_) {
        set_starting_weights();
    }
}

void TrainingJob::warn_of_settings() {
    const Index samples = data_.train->size();
    const Index all_steps = model_.options().steps_for(samples);
    std::ranges::for_each(doubtful_settings(model_, all_steps), request_.loading.warn);
    const Index steps = all_steps - first_step();
    if (const std::optional<double> seconds =
            seconds_if_over_a_day(model_, steps, run_.ranks.size)) {
        const Index epochs = divide_up(steps, divide_up(samples, model_.options().batch));
        warn(fmt::format(
            "these {} steps are {}, and will take about {} here; for a shorter run, "
            "add {}",
            steps, count_of(epochs, "epoch"), describe_duration(*seconds), spell_key("epochs=N")));
    }
}

void TrainingJob::set_starting_weights() {
    initialize_weights(model_, run_.seed);
    whiten_first_layer(model_, *data_.train);
    if (request_.weights) {
        load_kept_layers();
    } else if (Section net = model_.cfg().net; parse_finite(net.word("freeze", "0")) != 0) {
        warn(fmt::format(
            "freeze will keep layers at random values, because no WEIGHTS were given. To "
            "fine-tune, put them after the cfg; to train from scratch, add {} {}",
            spell_key("freeze=0"), spell_key("freeze_normalization=0")));
    }
    if (run_.files.hold_a_run()) {
        request_.note(fmt::format("Moving the earlier run to {}_*", run_.files.previous().prefix));
    }
}

void TrainingJob::load_kept_layers() {
    const FileOrBytes& file = *request_.weights;
    const Warn& warning = request_.loading.warn;
    const auto load_as_it_is = [&](const FileOrBytes& weights) {
        return load_first_layers(model_, weights, request_.keep_layers, warning);
    };
    const Index kept = fitting_ ? fitting_->load(file, request_.keep_layers, warning, request_.note)
                                : load_as_it_is(file.as_darknet_weights());
    const Index last = model_.architecture().layers.back()->index;
    if (kept <= last) {
        request_.note(fmt::format("Took {} from {}; layers {} to {} start fresh",
                                  count_of(kept, "layer"), file.name, kept, last));
    }
    if (const std::optional<double> rate = gentler_rate(model_, kept)) {
        warn(fmt::format(
            "learning_rate={} suits training from scratch, and may undo what {} has "
            "learned; to fine-tune, add {}={:.2g}",
            model_.options().rate.learning_rate, file.name, spell_key("learning_rate"), *rate));
    }
}

void TrainingJob::warn(const std::string& message) const {
    request_.loading.warn(message);
}

TrainingResult TrainingJob::train(TrainingObserver& observer) {
    return dusknet::train(model_, data_, run_, observer, std::move(checkpoint_));
}

}  // namespace dusknet
