#include "cli/video.h"

#include "base/fail.h"
#include "base/files.h"
#include "base/output_files.h"
#include "base/text.h"
#include "cli/reports/progress.h"
#include "compute/cpu/threads.h"
#include "image/video/video_reader.h"
#include "image/video/video_writer.h"
#include "predict/drawing.h"
#include "predict/recognizer_pool.h"
#include "tasks/detect/training/formats/label_folder.h"

namespace dusknet::cli {
namespace {

/// How the work on frames is divided.
struct FrameShares {
    Index recognizers = 1;
    Index batch = 1;
    Index frames_in_task = 1;

    /// A live source must not wait for other frames, so it gets all threads for each.
    FrameShares(const Model& model, const VideoJob& job, const VideoReader& video) {
        constexpr Index most_recognizers = 4;  // each has a copy of the weights
        constexpr Index batch_for_gpu = 8;
        const Layers& layers = model.architecture().layers;
        if (std::all_of(layers.begin(), layers.end(),
                        [](const auto& layer) { return layer->device->gpu() == nullptr; })) {
            recognizers = video.is_live() ? 1 : std::min(cpu::thread_count(), most_recognizers);
        } else if (job.selection.is_tiled || !video.is_live()) {
            batch = inference_batch(model.architecture(), batch_for_gpu);
            frames_in_task = job.selection.is_tiled ? 1 : batch;
        }
    }
};

struct FrameTask {
    std::vector<Frame> frames;
    std::future<std::vector<ImageResult>> outcomes;
};

/// Fewer than `count` only if the source ends or pauses.
std::vector<Frame> take_frames(VideoReader& video, Index count) {
    std::vector<Frame> frames;
    while (std::ssize(frames) < count) {
        std::optional<Frame> frame = video.next();
        if (!frame) {
            break;
        }
        frames.push_back(std::move(*frame));
    }
    return frames;
}

/// A stream that has stopped cannot be told from one that will go on, so this only warns.
struct SilenceWatch {
    const std::string& source;
    std::optional<Stopwatch> since_last_frame = Stopwatch();

    void note(bool has_frames) {
        if (has_frames) {
            since_last_frame.emplace();
        } else if (since_last_frame && since_last_frame->seconds() > 5) {
            print_warning(
                fmt::format("no frame has come from {} for 5 s; Ctrl-C stops the wait", source));
            since_last_frame.reset();
        }
    }
};

/// Where the results go, besides being printed.
struct VideoOutputs {
    const VideoJob& job;
    const ClassNames& names;
    std::optional<LabelFolder> labels;
    std::optional<VideoWriter> drawing;

    VideoOutputs(const Model& model, const VideoJob& job, const VideoReader& video)
        : job(job), names(model.names) {
        if (!job.labels.empty()) {
            const std::string first = join_path(job.labels, name_of_frame(0) + ".jpg");
            job.guard.check_unused(first, "may be from another video");
            labels.emplace(job.labels, std::vector{first}, names, model.architecture().classes(),
                           job.guard);
        }
        if (!job.drawing.empty()) {
            prepare_output_folder(folder_of(job.drawing));
            drawing.emplace(job.drawing, video.format());
        }
    }

    std::string name_of_frame(Index number) const {
        return fmt::format("{}_{:06}", name_of_video(job.source), number);
    }

    void add(Frame frame, const SharedResult& result) {
        if (labels) {
            labels->save_with_image(name_of_frame(frame.number), frame.view(),
                                    result->detections());
        }
        if (drawing) {
            drawing->add(std::move(frame), [this, result](Frame& shown) {
                Canvas canvas(shown.shape, std::move(shown.pixels));
                result->draw(canvas, names);
                shown.pixels = canvas.take_pixels();
            });
        }
    }

    void finish() {
        if (labels) {
            fmt::print(stderr, "{}\n", labels->summary());
        }
        if (drawing) {
            drawing->finish();
            fmt::print(stderr, "Saved {}\n", job.drawing);
        }
    }
};

}  // namespace

void test_video(Model& model, const VideoJob& job, const FramePrinter& print) {
    if (!job.drawing.empty() && !is_named_as_video(job.drawing)) {
        fail("{} is not a name for a video, such as out.mp4", job.drawing);
    }
    OutputGuard guard = job.guard;
    guard.add_inputs({job.source});
    guard.check(job.drawing, FileKind::video);
    VideoReader video(job.source, model.data_spec().input.levels);
    const FrameShares shares(model, job, video);
    std::deque<FrameTask> under_way;  // which must outlast the pool
    RecognizerPool pool(model, job.selection, shares.recognizers, shares.batch);
    Interruptible interruptions;
    VideoOutputs outputs(model, job, video);
    const Stopwatch clock;
    SilenceWatch silence{job.source};
    Index count = 0;
    const auto finish_tasks = [&](Index leaving) {
        for (; std::ssize(under_way) > leaving; under_way.pop_front()) {
            for (size_t i = 0; const ImageResult& outcome : under_way.front().outcomes.get()) {
                Frame& frame = under_way.front().frames[i++];
                print(frame.number, frame.seconds, outcome);
                outputs.add(std::move(frame), outcome.result);
                ++count;
            }
        }
        std::fflush(stdout);  // for a program that follows a camera
    };
    while (!video.has_ended() && !interruptions.should_stop()) {
        std::vector<Frame> frames = take_frames(video, shares.frames_in_task);
        const bool has_frames = !frames.empty();
        if (has_frames) {
            std::vector<ImageView> views(frames.size());
            std::transform(frames.begin(), frames.end(), views.begin(), std::mem_fn(&Frame::input));
            under_way.push_back({std::move(frames), pool.start(std::move(views))});
        }
        silence.note(has_frames);
        finish_tasks(has_frames && !video.is_live() ? 2 * shares.recognizers : 0);
    }
    finish_tasks(0);
    if (count > 0) {
        outputs.finish();
    }
    if (!interruptions.should_stop()) {
        video.finish(print_warning);
    }
    if (count == 0) {
        fail("no frame came from {}", job.source);
    }
    fmt::print(stderr, "{} {}, at {:.1f} frames/s\n",
               interruptions.should_stop() ? "Stopped after" : "Finished", count_of(count, "frame"),
               static_cast<double>(count) / clock.seconds());
}

}  // namespace dusknet::cli
