// A video as the source of a predicting job.

#include <deque>
#include <utility>

#include "base/fail.h"
#include "base/files.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "compute/cpu/threads.h"
#include "image/video/video_reader.h"
#include "jobs/predict/job.h"
#include "predict/drawing.h"

namespace dusknet {
namespace {

struct RecognizedFrames {
    std::vector<Frame> frames;
    std::vector<ImageResult> outcomes;
};

/// A recognizer with a thread of its own, and a share of the CPU's. The threads of a single one
/// wait for each other after every layer, and so lose much time whenever another program, such as
/// the video's decoder, takes one of their cores.
class FrameWorker {
public:
    FrameWorker(const Recognizer& like, Index batch)
        : recognizer_(like.model(), like.task(), like.last_layer()) {
        recognizer_.prepare(batch).plan.refresh();
        working_ = std::async(std::launch::async, [this, threads = cpu::thread_count()] {
            const cpu::ThreadLimit limit(threads);
            while (!tasks_.is_drained()) {
                if (auto task = tasks_.take(std::chrono::seconds(1))) {
                    (*task)();
                }
            }
        });
    }

    ~FrameWorker() {
        tasks_.close();
        working_.wait();
    }

    std::future<RecognizedFrames> start(std::vector<Frame> frames, const Selection& selection) {
        std::packaged_task<RecognizedFrames()> task(
            [this, selection, own = std::move(frames)]() mutable {
                std::vector<ImageSource> views;
                std::ranges::transform(own, std::back_inserter(views), &Frame::input);
                return RecognizedFrames{std::move(own), recognizer_.recognize(views, selection)};
            });
        std::future<RecognizedFrames> recognized = task.get_future();
        tasks_.put(std::move(task));
        return recognized;
    }

private:
    Recognizer recognizer_;
    Channel<std::packaged_task<RecognizedFrames()>> tasks_{2};
    std::future<void> working_;
};

/// Workers for one model, which take turns with the frames.
struct FramePool {
    std::deque<FrameWorker> workers;
    Index frames_in_task = 1;

    /// A live source must not wait for other frames, so it gets all threads for each.
    FramePool(const Recognizer& like, bool is_tiled, bool is_live) {
        const Model& model = like.model();
        constexpr Index most_workers = 4;  // each has a copy of the weights
        constexpr Index batch_for_gpu = 8;
        Index count = 1;
        Index batch = 1;
        if (std::ranges::all_of(model.architecture().layers, [](const auto& layer) {
                return layer->device->gpu() == nullptr;
            })) {
            count = is_live ? 1 : std::min(cpu::thread_count(), most_workers);
        } else if (is_tiled || !is_live) {
            batch = inference_batch(model.architecture(), batch_for_gpu);
            frames_in_task = is_tiled ? 1 : batch;
        }
        for (Index i = 0; i < count; ++i) {
            const cpu::ThreadLimit limit(share(cpu::thread_count(), i, count).size());
            workers.emplace_back(like, batch);
        }
    }
};

/// Fewer than `count` only if the source ends or pauses.
std::vector<Frame> take_frames(VideoReader& video, Index count) {
    std::vector<Frame> frames;
    for (std::optional<Frame> frame; std::ssize(frames) < count && (frame = video.next());) {
        frames.push_back(std::move(*frame));
    }
    return frames;
}

}  // namespace

/// Among several videos, a bad one does not stop the others.
void PredictingJob::run_videos(const std::vector<std::string>& sources) {
    const std::string& draw = request_.draw;
    const bool is_one_file = sources.size() == 1 && !is_folder(draw) && !extension_of(draw).empty();
    if (is_one_file && !is_named_as_video(draw)) {
        fail("{} is not a name for a video, such as out.mp4", draw);
    }
    const std::vector<std::string> drawings = name_drawings(
        transformed(sources, [](const std::string& one) { return name_of_video(one) + ".mp4"; }),
        draw, ".mp4");
    const auto drawing_of = [&](size_t i) {
        return is_one_file || draw.empty() ? draw : drawings[i];
    };
    request_.guard.add_inputs(sources);
    for (size_t i = 0; i < sources.size(); ++i) {
        request_.guard.check(drawing_of(i), FileKind::video);
    }
    for (size_t i = 0; i < sources.size() && !observer_.should_stop(); ++i) {
        if (sources.size() == 1) {
            run_frames(sources[i], stem_of(drawings[i]), drawing_of(i));
            return;
        }
        try {
            observer_.note(without_passwords(sources[i]));
            run_frames(sources[i], stem_of(drawings[i]), drawing_of(i));
        } catch (const Error& error) {
            observer_.failed(error.what());
        }
    }
}

void PredictingJob::run_frames(const std::string& address, const std::string& name,
                               const std::string& drawing) {
    const std::string source = without_passwords(address);
    const Selection selection = request_.tracking.is_asked()
                                    ? Tracking::for_detecting(request_.selection)
                                    : request_.selection;
    VideoReader video(address, model_.data_spec().input.levels, request_.reconnect_seconds);
    FramePool pool(recognizer_, selection.is_tiled, video.is_live());
    observer_.video_opened();
    const ResultStage::Video described{video.format(), name, drawing};
    start_stages({model_, request_, {source}, &described});
    const Stopwatch clock;
    Stopwatch silence;
    bool has_warned = false;
    bool was_lost = false;
    std::deque<std::future<RecognizedFrames>> under_way;
    Index count = 0;
    for (size_t turn = 0; !(video.has_ended() && under_way.empty()) && !observer_.should_stop();) {
        std::vector<Frame> frames = take_frames(video, pool.frames_in_task);
        const size_t most_ahead = frames.empty() || video.is_live() ? 0 : 2 * pool.workers.size();
        if (!frames.empty()) {
            FrameWorker& worker = pool.workers[turn++ % pool.workers.size()];
            under_way.push_back(worker.start(std::move(frames), selection));
            silence = {};
            has_warned = false;
        } else if (under_way.empty() && !video.has_ended()) {
            // A stream that has stopped cannot be told from one that will go on, so this only
            // warns.
            if (silence.seconds() > 5 && !std::exchange(has_warned, true)) {
                observer_.warn(fmt::format(
                    "no frame has come from {} for 5 s; Ctrl-C stops the wait", source));
            }
            observer_.waiting();
        }
        if (const bool is_lost = video.is_reconnecting();
            std::exchange(was_lost, is_lost) != is_lost) {
            observer_.warn(
                is_lost ? fmt::format("lost {}; trying to get it back", source)
                        : fmt::format("{} is back, but what passed meanwhile was missed", source));
        }
        for (; under_way.size() > most_ahead; under_way.pop_front()) {
            auto [done, outcomes] = under_way.front().get();
            require_results(outcomes);
            for (size_t i = 0; i < done.size() && !observer_.should_stop(); ++i, ++count) {
                Prediction prediction{outcomes[i], source, done[i].number, &done[i]};
                pass_on({&prediction, 1});
            }
        }
    }
    const bool was_stopped = observer_.should_stop();
    if (count > 0) {
        finish_stages();
    }
    if (!was_stopped) {
        video.finish(observer_.warn);
    }
    if (count == 0) {
        fail("no frame came from {}", source);
    }
    observer_.note(fmt::format("{} {}, at {:.1f} frames/s",
                               was_stopped ? "Stopped after" : "Finished", count_of(count, "frame"),
                               static_cast<double>(count) / clock.seconds()));
}

}  // namespace dusknet
