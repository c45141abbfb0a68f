#include "train/training.h"

#include "base/fail.h"
#include "base/files.h"
#include "base/stopwatch.h"
#include "data/sampler.h"
#include "network/weights.h"
#include "train/distributed/agreement.h"
#include "train/divergence.h"
#include "train/trainer.h"

namespace dusknet {
namespace {

/// Says when a chore is due: at first, then after a pause that also keeps it to 2% of the time.
class PeriodicTask {
public:
    explicit PeriodicTask(double least_pause) : least_pause_(least_pause) {}

    bool is_due() const {
        return since_done_.seconds() >= pause_;
    }

    void run(const std::function<void()>& work) {
        const Stopwatch duration;
        work();
        pause_ = std::max(least_pause_, 50 * duration.seconds());
        since_done_ = {};
    }

private:
    double least_pause_;
    double pause_ = 0;
    Stopwatch since_done_;
};

/// Of the classes' names, and of each training sample's class.
std::uint64_t checksum_of_classes(const DataSet& data) {
    std::string text;
    for (const std::string& name : data.names.names) {
        text += name + '\n';
    }
    const Targets& targets = data.train->targets;
    for (Index i = 0; targets.classes() > 0 && i < data.train->size(); ++i) {
        text += std::to_string(targets.class_of(i)) + '\n';
    }
    return checksum(text);
}

class TrainingLoop {
public:
    TrainingLoop(Plan& network, const DataSet& data, const TrainingRun& run,
                 TrainingObserver& observer)
        : network_(network),
          data_(data),
          run_(run),
          observer_(observer),
          state_{run.seed, data.train->size(), network.options().batch, checksum_of_classes(data)},
          last_step_(network.options().steps_for(state_.samples)),
          sampler_(state_.samples, state_.batch, run.seed),
          trainer_(network, run.seed, last_step_, run.ranks) {
        if (data.valid) {
            inference_.emplace(run.describe(), PlanOptions{Mode::inference, network.plan().batch});
            evaluator_.emplace(*inference_);
        }
    }

    /// Where the run stands. No step may be under way.
    Checkpoint checkpoint() {
        state_.seconds = seconds();
        return {state_, trainer_.optimizer().state()};
    }

    void resume(Checkpoint checkpoint) {
        const RunState& saved = checkpoint.run;
        const auto refuse = [&](const std::string& reason) {
            fail(
                "cannot resume from {}: {}. To start a new run from its weights, give {} in place "
                "of --resume",
                run_.files.state(), reason, run_.files.weights("last"));
        };
        if (saved.samples != state_.samples || saved.batch != state_.batch) {
            refuse(fmt::format(
                "it had {} samples in batches of {}, but now there are {} in batches of {}",
                saved.samples, saved.batch, state_.samples, state_.batch));
        }
        if (run_.ranks.is_root() && saved.classes != state_.classes) {
            refuse("the classes' names, or the samples' classes, have changed");
        }
        if (saved.step > last_step_) {
            refuse(fmt::format(
                "it is at step {}, but the run now ends at step {}; raise epochs or max_batches",
                saved.step, last_step_));
        }
        if (!trainer_.optimizer().restore(checkpoint.optimizer)) {
            refuse("the layers, those that are frozen, or the optimizer have changed");
        }
        state_ = std::move(checkpoint.run);
        started_ = state_.step;
        earlier_seconds_ = state_.seconds;
        has_checkpoint_ = started_ > 0;
    }

    TrainingResult run() {
        const bool leads = run_.ranks.is_root();
        while (started_ < last_step_ && !should_stop()) {
            start_step();
            const bool ends_epoch = is_epoch_end(started_);
            const bool saves = leads && saving_.is_due() &&
                               (ends_epoch || clock_.seconds() > seconds_between_saves);
            finish_steps(ends_epoch || saves ? 0 : trainer_.capacity() - 1);
            if (ends_epoch) {
                end_epoch();
            }
            if (saves && started_ < last_step_) {
                saving_.run([&] { save_last(); });
            }
            if (leads && !state_.log.empty() && logging_.is_due()) {
                logging_.run([&] { save_log(); });
            }
        }
        finish_steps(0);
        const bool finished = started_ == last_step_;
        if (leads) {
            save_last();
            save_log();
        }
        if (leads && finished) {
            save_weights(network_, run_.files.weights("final"), state_.seen);
        }
        return {finished, started_, seconds(), run_.files.weights(finished ? "final" : "last")};
    }

private:
    static constexpr double seconds_between_saves = 10;
    static constexpr double seconds_between_logs = 2;
    static constexpr Index least_log_rows = 200;

    bool is_epoch_end(Index step) const {
        return step % sampler_.steps_in_epoch() == 0 || step == last_step_;
    }

    double epochs_at(Index step) const {
        return static_cast<double>(step) / static_cast<double>(sampler_.steps_in_epoch());
    }

    double seconds() const {
        return earlier_seconds_ + clock_.seconds();
    }

    bool should_stop() {
        double votes = observer_.should_stop() ? 1 : 0;
        run_.ranks.sum({&votes, 1});
        return votes > 0;
    }

    std::span<const Index> own_part(std::span<const Index> chosen) const {
        const Range mine = run_.ranks.share_of(std::ssize(chosen));
        return chosen.subspan(mine.begin, mine.size());
    }

    void start_step() {
        const std::span<const Index> chosen = sampler_.batch_of(++started_);
        const BatchKey key{run_.seed, started_, run_.ranks.share_of(std::ssize(chosen)).begin};
        const SparseView sparse = read_training_batch(
            *data_.train, own_part(chosen), network_.architecture(), key, trainer_.next_batch());
        if (!is_epoch_end(started_)) {
            data_.train->expect(own_part(sampler_.batch_of(started_ + 1)));
        }
        trainer_.start_step(started_, std::ssize(chosen), sparse);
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
            state_.seen += samples;
            for (LossTally* tally : {&state_.in_epoch, &state_.since_log_row}) {
                *tally = {tally->sum + loss, tally->samples + samples};
            }
            const Index rows_in_epoch =
                divide_up(least_log_rows * sampler_.steps_in_epoch(), last_step_);
            const auto row_of = [&](Index any_step) {
                return any_step * rows_in_epoch / sampler_.steps_in_epoch();
            };
            if (is_epoch_end(step) || row_of(step) != row_of(step - 1)) {
                state_.log.push_back({step, epochs_at(step), seconds(),
                                      trainer_.schedule().rate_at(step),
                                      state_.since_log_row.take_mean()});
            }
            observer_.step_finished({step, samples, loss / static_cast<double>(samples)});
        }
    }

    void end_epoch() {
        trainer_.optimizer().settle();
        observer_.epoch_finished({.epoch = divide_up(started_, sampler_.steps_in_epoch()),
                                  .epochs = divide_up(last_step_, sampler_.steps_in_epoch()),
                                  .step = started_,
                                  .loss = state_.in_epoch.take_mean(),
                                  .validation = validate()});
    }

    std::optional<Metrics> validate() {
        if (!evaluator_) {
            return std::nullopt;
        }
        copy_weights(network_, *inference_);
        const Metrics metrics = evaluator_->evaluate(*data_.valid, run_.ranks);
        // Earlier on, the rolling statistics may only be lagging behind the weights.
        if (started_ == last_step_ && !std::isfinite(metrics.loss)) {
            fail(
                "the run ended with a validation loss that is NaN or infinite, so its weights "
                "are of no use; try a lower learning_rate, or a longer run");
        }
        const double top1 = metrics.top1.value_or(NAN);
        // By accuracy if there is one, and then by loss. Comparisons with NaN are false.
        const auto is_as_good = [&](const LogRow& row) {
            return row.valid_top1 > top1 ||
                   (!(row.valid_top1 < top1) && row.valid_loss <= metrics.loss);
        };
        if (run_.ranks.is_root() && std::isfinite(metrics.loss) &&
            std::none_of(state_.log.begin(), state_.log.end(), is_as_good)) {
            save_weights(network_, run_.files.weights("best"), state_.seen);
        }
        state_.log.back().valid_loss = metrics.loss;
        state_.log.back().valid_top1 = top1;
        return metrics;
    }

    /// The weights go first, because saving them checks that they are finite.
    void save_last() {
        Optimizer& optimizer = trainer_.optimizer();
        const Checkpoint now = checkpoint();
        optimizer.settle();
        save_weights(network_, run_.files.weights("last"), state_.seen);
        write_file(run_.files.state(), encode_checkpoint(now));
        has_checkpoint_ = true;
        if (now.optimizer.backlog.drift_since.size() > 1) {
            optimizer.restore(now.optimizer);  // when saves happen must not change results
        }
    }

    void save_log() const {
        write_file(run_.files.log(), log_as_csv(state_.log));
        const std::string title = fmt::format(
            "{}: step {} of {}", stem_of(network_.architecture().path), state_.step, last_step_);
        write_file(run_.files.chart(), log_as_svg(state_.log, title, epochs_at(last_step_)));
    }

    [[noreturn]] void report_divergence(Index step, float loss) {
        const std::string place =
            trace_divergence(network_, run_, step, *data_.train, sampler_.batch_of(step));
        if (run_.ranks.is_root()) {
            save_log();
        }
        fail(
            "the loss became {} at step {}{}. Try a lower rate, such as --set "
            "learning_rate={:.2g}{}",
            std::isnan(loss) ? "NaN" : "infinite", step, place,
            network_.options().rate.learning_rate / 10,
            has_checkpoint_ ? ". The last good checkpoint is " + run_.files.weights("last") : "");
    }

    Plan& network_;
    const DataSet& data_;
    const TrainingRun& run_;
    TrainingObserver& observer_;
    RunState state_;
    Index last_step_;
    Sampler sampler_;
    Trainer trainer_;
    std::optional<Plan> inference_;
    std::optional<Evaluator> evaluator_;
    Index started_ = 0;
    bool has_checkpoint_ = false;
    PeriodicTask saving_{seconds_between_saves};
    PeriodicTask logging_{seconds_between_logs};
    Stopwatch clock_;
    double earlier_seconds_ = 0;
};

void prepare_files(const RunFiles& files, const DataSet& data, const Architecture& network,
                   bool is_new) {
    prepare_output_folder(folder_of(files.prefix));
    for (const std::string& path : files.all()) {
        remove_unfinished_writes(path);
    }
    if (is_new && files.hold_a_run()) {
        files.set_aside();
    }
    if (data.train->targets.classes() > 0) {
        write_class_names(data.names, network, folder_of(files.prefix));
    }
}

}  // namespace

TrainingResult train(Plan& network, const DataSet& data, const TrainingRun& run,
                     TrainingObserver& observer, std::optional<Checkpoint> resumed) {
    TrainingLoop loop(network, data, run, observer);
    const bool is_new = !resumed;
    if (run.ranks.size > 1) {
        resumed = resumed ? std::move(resumed) : loop.checkpoint();
        share_checkpoint(run.ranks, *resumed);
    }
    if (resumed) {
        loop.resume(std::move(*resumed));
    }
    if (run.ranks.is_root()) {
        prepare_files(run.files, data, network.architecture(), is_new);
    }
    return loop.run();
}

}  // namespace dusknet
