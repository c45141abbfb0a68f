#include "train/training.h"

#include "base/fail.h"
#include "base/files.h"
#include "base/output_files.h"
#include "base/spelling.h"
#include "base/stopwatch.h"
#include "data/fingerprint.h"
#include "data/input_sizes.h"
#include "data/resident/resident_inputs.h"
#include "data/sampler.h"
#include "network/file_or_bytes.h"
#include "network/plan/memory_check.h"
#include "network/weights.h"
#include "train/distributed/agreement.h"
#include "train/periodic_task.h"
#include "train/report/log.h"
#include "train/trainer.h"
#include "train/validation/evaluator.h"

namespace dusknet {
namespace {

InputSizes input_sizes(const Model& model, const DataSet& data, const TrainingRun& run) {
    const DataSpec& spec = model.data_spec();
    return {spec.input.shape, spec.augmentation, model.options().steps_for(data.train->size()),
            run.seed};
}

PlanOptions largest_plan(const Model& model, const InputSizes& sizes, const TrainingRun& run) {
    PlanOptions plan = training_plan(model, run.ranks.size);
    plan.input = sizes.largest();
    return plan;
}

/// Finds out now if the layers cannot take a size that would come up later.
void require_all_sizes(const Model& model, const InputSizes& sizes) {
    const DataSpec& usual = model.data_spec();
    const auto require = [&](const Shape& size, std::string_view key, std::string_view cure) {
        if (size == sizes.usual) {
            return;
        }
        try {
            const TargetSpec targets = model.instantiate(size).data.targets;
            if (usual.input.is_sequence() || usual.input.kind != InputKind::dense) {
                throw Error("its input is no image");
            }
            if (!targets.are_on_image && targets.shape != usual.targets.shape) {
                throw Error("its output would no longer have the size of its targets");
            }
        } catch (const Error& error) {
            fail("the {} key of {} asks for an input of {}, which its layers cannot take; {}\n  {}",
                 key, model.architecture().path, size.text(), cure, error.what());
        }
    };
    if (sizes.keys.start_scale < 1 && sizes.growing().size() == 1) {
        model.warn(
            fmt::format("start_scale changes nothing, since an input of {} has no side "
                        "that is longer than resize_step={}",
                        sizes.usual.text(), sizes.keys.size_step));
    }
    for (const Shape& size : sizes.growing()) {
        require(size, "start_scale", "set start_scale=1, or resize_step to the network's stride");
    }
    for (const Shape& size : sizes.random()) {
        require(size, "random",
                "set resize_step in [net] to the network's stride, or set random=0");
    }
}

/// What it means when fingerprint_run() differs.
std::string describe_changed_data(const DataSet& data) {
    if (data.encoding.is_of_table()) {
        return "the table's rows, or the column to predict, have changed";
    }
    return fmt::format("{}, have changed", data.train->targets->digest_subject());
}

/// For a run that is resumed. It keeps the provenance that its model file has, and gets such a file
/// if it has best weights but none.
void renew_model_file(Model& model, const RunFiles& files) {
    const FileOrBytes earlier(files.model());
    if (is_file(earlier.name)) {
        try {
            model.provenance = ModelFile(earlier.read(), earlier.name).provenance();
            return;
        } catch (const Error& error) {
            model.warn(fmt::format("{}. It will be written anew", error.what()));
        }
    }
    if (is_file(files.weights("best"))) {
        Model best(model.cfg(), DevicePlacement::all_on_cpu());
        load_weights(best, files.weights("best"));
        best.adopt(model.encoding());
        best.names = model.names;
        save_model(best, files.model());
    }
}

class TrainingLoop {
public:
    TrainingLoop(Model& model, const DataSet& data, const TrainingRun& run,
                 TrainingObserver& observer)
        : model_(model),
          data_(data),
          run_(run),
          observer_(observer),
          state_{run.seed, data.train->size(), model.options().batch,
                 fingerprint_run(data, model.data_spec())},
          last_step_(model.options().steps_for(state_.samples)),
          sampler_(state_.samples, state_.batch, run.seed),
          reader_(*data.train, model.data_spec()),
          sizes_(input_sizes(model, data, run)),
          plan_(model, largest_plan(model, sizes_, run)),
          trainer_(plan_,
                   {run.seed, last_step_, reader_.targets(), run.ranks, data.train->targets.get()}),
          loss_parts_(model.architecture().loss_parts()) {
        model.seen = 0;
        if (data.valid) {
            evaluator_.emplace(model, *data.valid, plan_.options().batch,
                               DetectionRules{.allows_overflow = true});
            evaluator_->follow_training();
            metric_names_ = evaluator_->names();
        }
    }

    /// Where the run stands. No step may be under way.
    Checkpoint checkpoint() {
        state_.seconds = seconds();
        state_.seen = model_.seen;
        return {state_, trainer_.optimizer().save()};
    }

    void resume(Checkpoint checkpoint) {
        const RunState& saved = checkpoint.run;
        const auto refuse = [&](const std::string& reason) {
            fail(
                "cannot resume from {}: {}. To start a new run from its weights, give {} in place "
                "of {}",
                run_.files.state(), reason, run_.files.weights("last"), spell_flag("resume"));
        };
        if (saved.samples != state_.samples || saved.batch != state_.batch) {
            refuse(fmt::format(
                "it had {} samples in batches of {}, but now there are {} in batches of {}",
                saved.samples, saved.batch, state_.samples, state_.batch));
        }
        if (run_.ranks.is_root() && saved.classes != state_.classes) {
            refuse(describe_changed_data(data_));
        }
        if (saved.step > last_step_) {
            refuse(fmt::format(
                "it is at step {}, but the run now ends at step {}; raise epochs or max_batches",
                saved.step, last_step_));
        }
        if (!trainer_.optimizer().restore(std::move(checkpoint.optimizer))) {
            refuse("the layers, those that are frozen, or the optimizer have changed");
        }
        state_ = std::move(checkpoint.run);
        started_ = state_.step;
        model_.seen = state_.seen;
        earlier_seconds_ = state_.seconds;
        has_checkpoint_ = started_ > 0;
    }

    TrainingResult run() {
        const bool is_root = run_.ranks.is_root();
        check_patience();
        keep_inputs_on_gpu();
        observer_.run_started({started_, last_step_});
        while (!is_finished() && !is_true_on_any_rank(observer_.should_stop())) {
            start_step();
            const bool ends_epoch = is_epoch_end(started_);
            const bool saves = is_root && saving_.is_due() &&
                               (ends_epoch || clock_.seconds() > seconds_between_saves);
            finish_steps(ends_epoch || saves ? 0 : trainer_.capacity() - 1);
            if (ends_epoch) {
                end_epoch();
            }
            if (saves && !is_finished()) {
                saving_.run([&] { save_last(); });
            }
            if (is_root && !state_.log.empty() && logging_.is_due()) {
                logging_.run([&] { save_log(); });
            }
        }
        finish_steps(0);
        const bool finished = is_finished();
        if (is_root) {
            save_last();
            save_log();
        }
        if (finished) {
            trainer_.optimizer().swap_average();
        }
        if (is_root && finished) {
            save("final");
        }
        TrainingResult result{finished,
                              started_,
                              seconds(),
                              run_.files.weights(finished ? "final" : "last"),
                              validation_,
                              best_epoch(),
                              finished && started_ < last_step_};
        if (is_root) {
            save_report(result);
        }
        return result;
    }

private:
    static constexpr double seconds_between_saves = 10;
    static constexpr double seconds_between_logs = 2;
    static constexpr Index least_log_rows = 200;

    bool is_finished() const {
        return started_ == last_step_ || is_out_of_patience_;
    }

    /// This goes by the log alone, so a resumed run stops where an unbroken one does.
    void check_patience() {
        const Index patience = model_.options().patience;
        if (patience == 0) {
            return;
        }
        const std::optional<BestEpoch> best = best_epoch();
        const Index whole_epochs = started_ / sampler_.steps_in_epoch();
        const Index small_epochs = divide_up(sizes_.growing_steps(), sampler_.steps_in_epoch());
        const bool has_waited =
            best && whole_epochs - std::max(best->epoch, small_epochs) >= patience;
        is_out_of_patience_ = is_true_on_any_rank(run_.ranks.is_root() && has_waited);
    }

    bool is_epoch_end(Index step) const {
        return step % sampler_.steps_in_epoch() == 0 || step == last_step_;
    }

    /// From 1.
    Index epoch_of(Index step) const {
        return divide_up(step, sampler_.steps_in_epoch());
    }

    double epochs_at(Index step) const {
        return static_cast<double>(step) / static_cast<double>(sampler_.steps_in_epoch());
    }

    double seconds() const {
        return earlier_seconds_ + clock_.seconds();
    }

    bool is_true_on_any_rank(bool is_true_here) {
        double votes = is_true_here ? 1 : 0;
        run_.ranks.sum({&votes, 1});
        return votes > 0;
    }

    std::span<const Index> own_part(std::span<const Index> chosen) const {
        const Range mine = run_.ranks.share_of(std::ssize(chosen));
        return chosen.subspan(mine.begin, mine.size());
    }

    /// Uploading reads the whole set, which pays only if the run goes through it more than once.
    /// The inputs that a GPU makes have one size.
    void keep_inputs_on_gpu() {
        Gpu* gpu = plan_.sole_gpu();
        if (gpu == nullptr || last_step_ <= sampler_.steps_in_epoch() ||
            sizes_.keys.start_scale < 1) {
            return;
        }
        resident_ = ResidentInputs::upload(*gpu, *data_.train, model_.data_spec(),
                                           gpu->available_bytes() / 2);
        if (resident_) {
            trainer_.take_descriptors_for(*resident_);
        }
    }

    void start_step() {
        const Shape size = sizes_.at(started_ + 1);
        if (size != plan_.architecture().input_shape()) {
            finish_steps(0);
            trainer_.resize(size);
        }
        reader_.augment_for(plan_.architecture().data);
        if (const float share = model_.data_spec().augmentation.scene().close_mosaic;
            last_step_ - started_ <= std::lround(share * static_cast<float>(last_step_))) {
            reader_.close_mosaic();
        }
        const std::span<const Index> chosen = sampler_.batch_of(++started_);
        const BatchKey key{run_.seed, started_, run_.ranks.share_of(std::ssize(chosen)).begin,
                           epoch_of(started_)};
        if (resident_) {
            reader_.read_descriptors(*resident_, own_part(chosen), key, trainer_.next_batch());
        } else {
            reader_.read_augmented(own_part(chosen), key, trainer_.next_batch());
        }
        if (!resident_ && !is_epoch_end(started_)) {
            data_.train->prefetch(own_part(sampler_.batch_of(started_ + 1)));
        }
        trainer_.start_step(started_, std::ssize(chosen));
    }

    /// Waits until no more than `left` steps are under way.
    void finish_steps(Index left) {
        while (trainer_.unfinished() > left) {
            const Index step = ++state_.step;
            const Index samples = std::ssize(sampler_.batch_of(step));
            const float loss = trainer_.finish_step();
            if (!std::isfinite(loss)) {
                report_divergence(step, loss);
            }
            model_.seen += samples;
            for (LossSum* losses : {&state_.in_epoch, &state_.since_log_row}) {
                *losses = {losses->sum + loss, losses->samples + samples};
            }
            for (size_t i = 0; i < loss_parts_.size(); ++i) {
                state_.parts_since_log_row[loss_parts_[i]] += trainer_.loss_parts()[i];
            }
            // The log gets at least least_log_rows rows, spread evenly within each epoch.
            const Index rows_in_epoch =
                divide_up(least_log_rows * sampler_.steps_in_epoch(), last_step_);
            const auto row_of = [&](Index any_step) {
                return any_step * rows_in_epoch / sampler_.steps_in_epoch();
            };
            if (is_epoch_end(step) || row_of(step) != row_of(step - 1)) {
                add_log_row(step);
            }
            observer_.step_finished({step, samples, loss / static_cast<double>(samples)});
        }
    }

    void add_log_row(Index step) {
        LogRow row{step, epochs_at(step), seconds(), trainer_.schedule().rate_at(step)};
        for (const auto& [name, sum] : std::exchange(state_.parts_since_log_row, {})) {
            row.loss_parts[name] = sum / static_cast<double>(state_.since_log_row.samples);
        }
        row.loss = state_.since_log_row.take_mean();
        state_.log.push_back(std::move(row));
    }

    std::optional<BestEpoch> best_epoch() const {
        const LogRow* row = best_row(state_.log, metric_names_);
        if (row == nullptr || !data_.valid) {
            return std::nullopt;
        }
        BestEpoch best{epoch_of(row->step), epoch_of(last_step_), {data_.valid->size()}};
        for (const MetricName& name : metric_names_) {
            if (!std::isnan((*row)[name])) {  // a run may be resumed from before a metric existed
                best.validation.entries.push_back({name, (*row)[name]});
            }
        }
        return best;
    }

    void end_epoch() {
        trainer_.optimizer().flush();
        if (evaluator_) {
            trainer_.optimizer().swap_average();
            validate();
            trainer_.optimizer().swap_average();
            check_patience();
        }
        observer_.epoch_finished({.epoch = epoch_of(started_),
                                  .epochs = epoch_of(last_step_),
                                  .step = started_,
                                  .loss = state_.in_epoch.take_mean(),
                                  .validation = validation_});
    }

    void validate() {
        const Metrics& metrics = validation_.emplace(evaluator_->evaluate(run_.ranks));
        // Earlier on, the rolling statistics may only be lagging behind the weights.
        if (started_ == last_step_ && !std::isfinite(metrics[loss_name])) {
            fail(
                "the run ended with a validation loss that is NaN or infinite, so its weights "
                "are of no use; try a lower rate, such as {}, or a longer run",
                lower_rates());
        }
        LogRow& row = state_.log.back();
        for (const auto& [name, value] : metrics.entries) {
            row.validation.emplace(name.key, value);
        }
        if (run_.ranks.is_root() && best_row(state_.log, metric_names_) == &row) {
            save("best");
            best_metric_ = evaluator_->whole_metric();
        }
    }

    /// The model file has the best weights, or the latest while there are no best.
    void save(const std::string& which) const {
        save_weights(model_, run_.files.weights(which));
        if (which == "best" || !is_file(run_.files.weights("best"))) {
            save_model(model_, run_.files.model());
        }
    }

    /// Returns with the optimizer as it found it, so that when saves happen cannot change results.
    void save_last() {
        Optimizer& optimizer = trainer_.optimizer();
        const Checkpoint now = checkpoint();
        const bool flushed = optimizer.flush();
        // The weights go first, because saving them checks that they are finite.
        save("last");
        write_file(run_.files.state(), encode_checkpoint(now));
        has_checkpoint_ = true;
        if (flushed) {
            optimizer.restore(now.optimizer);
        }
    }

    /// The checkpoint holds the log too, so a spreadsheet that has the file open need not end the
    /// run.
    void save_log() try {
        write_file(run_.files.log(), log_as_csv(state_.log, metric_names_));
        const std::string title = fmt::format(
            "{}: step {} of {}", name_of_run(model_.architecture().path), state_.step, last_step_);
        write_file(run_.files.chart(),
                   log_as_svg(state_.log, metric_names_, title, epochs_at(last_step_)));
        log_is_behind_ = false;
    } catch (const Error& error) {
        if (!std::exchange(log_is_behind_, true)) {
            model_.warn(fmt::format("the log or its chart is out of date: {}", error.what()));
        }
    }

    /// The weights are safe by now, so a failure is no reason to call the run failed.
    void save_report(const TrainingResult& result) {
        try {
            save_run_report(model_, data_, run_.files, result, metric_names_, best_metric_.get());
        } catch (const Error& error) {
            model_.warn(fmt::format("the run has no report: {}", error.what()));
        }
    }

    std::string lower_rates() const {
        const double rate = model_.options().rate.learning_rate / 10;
        const double of_muon = rate * model_.options().muon.rate_factor;
        return fmt::format("{}={:.2g}", spell_key("learning_rate"), rate) +
               (of_muon > 0 ? fmt::format(" {}={:.2g}", spell_key("muon"), of_muon) : "");
    }

    [[noreturn]] void report_divergence(Index step, float loss) {
        const std::string place =
            trace_divergence(plan_, reader_, sampler_.batch_of(step), {run_.seed, step});
        if (run_.ranks.is_root()) {
            save_log();
        }
        fail("the loss became {} at step {}{}. Try a lower rate, such as {}{}",
             std::isnan(loss) ? "NaN" : "infinite", step, place, lower_rates(),
             has_checkpoint_ ? ". The last good checkpoint is " + run_.files.weights("last") : "");
    }

    Model& model_;
    const DataSet& data_;
    const TrainingRun& run_;
    TrainingObserver& observer_;
    RunState state_;
    Index last_step_;
    Sampler sampler_;
    BatchReader reader_;
    std::unique_ptr<ResidentInputs> resident_;
    InputSizes sizes_;
    Plan plan_;
    Trainer trainer_;
    std::vector<std::string> loss_parts_;  // their names
    std::optional<Evaluator> evaluator_;
    std::vector<MetricName> metric_names_;
    std::shared_ptr<const Metric> best_metric_;
    std::optional<Metrics> validation_;  // of the last epoch
    Index started_ = 0;
    bool has_checkpoint_ = false;
    bool is_out_of_patience_ = false;
    PeriodicTask saving_{seconds_between_saves};
    PeriodicTask logging_{seconds_between_logs};
    bool log_is_behind_ = false;
    Stopwatch clock_;
    double earlier_seconds_ = 0;
};

}  // namespace

TrainingResult train(Model& model, const DataSet& data, const TrainingRun& run,
                     TrainingObserver& observer, std::optional<Checkpoint> resumed) {
    model.adopt(data.encoding);
    model.offer_input(data.train->input_kind);
    const InputSizes sizes = input_sizes(model, data, run);
    require_all_sizes(model, sizes);
    if (data.valid) {
        const PlanOptions plan = largest_plan(model, sizes, run);
        check_memory(model, {plan, {Mode::inference, plan.batch}});
    }
    TrainingLoop loop(model, data, run, observer);
    const bool is_new = !resumed;
    if (run.ranks.size > 1) {
        resumed = resumed ? std::move(resumed) : loop.checkpoint();
        share_checkpoint(run.ranks, model.architecture().layers, *resumed);
    }
    if (resumed) {
        loop.resume(*std::exchange(resumed, std::nullopt));
    }
    if (run.ranks.is_root()) {
        prepare_files(run, data, model.architecture(), is_new);
        model.names = data.names;
        if (data.classes > 0 && data.names.names.empty()) {
            model.names.names = read_names(run.files.names());  // numbers, or the user's own
        }
        if (!is_new) {
            renew_model_file(model, run.files);
        }
    }
    return loop.run();
}

}  // namespace dusknet
