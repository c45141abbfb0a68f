#pragma once

// Predicting: each image, frame or row goes through the model, then the stages, then to the caller.

#include "data/rows.h"
#include "image/video/frame_pipe.h"
#include "jobs/predict/request.h"

namespace dusknet {

/// What has come of one image, frame or row. It lasts only while it is being handed on.
struct Prediction : ImageResult {
    const std::string& source;   // the path of its image, video or table
    Index number;                // among the images, frames or rows, from 0
    Frame* frame = nullptr;      // if it is of a video
    const Rows* rows = nullptr;  // if it is of one of these

    /// Its source, with the number of any frame or row, as in "clip.mp4#12".
    std::string name() const;

    /// What was looked at, and what was found.
    Json as_json(const Legend& legend) const;
};

/// Changes the results that pass through it, or saves them. The list of stages is in job.cpp.
class ResultStage {
public:
    struct Video {
        const VideoFormat& format;
        std::string name;     // for its files, which no other video of the job has
        std::string drawing;  // where to save that
    };

    struct Setup {
        const Model& model;
        const PredictRequest& request;
        const std::vector<std::string>& sources;  // the images, or the one video
        const Video* video = nullptr;
    };

    virtual ~ResultStage() = default;

    /// They come in order, several at a time. One whose file could not be read has no result.
    virtual void take(std::span<Prediction> group) = 0;

    /// After the last. It may return a sentence on what it has saved.
    virtual std::string finish() {
        return {};
    }
};

/// The caller's side of the job.
struct PredictionObserver {
    std::function<void(const Prediction&)> predicted;
    Warn failed;  // of one file, after which the others go on
    Warn warn;
    Warn note;
    std::function<bool()> should_stop;
    std::function<void()> video_opened = [] {
    };
    std::function<void()> waiting = [] {
    };  // whenever no frame has come for a moment
};

/// Whether the model takes these files as tables or LIBSVM files.
bool are_rows(const Model& model, const std::vector<std::string>& paths);

/// Shows each row's result in turn. The model is offered their kind of input, so no plan of it may
/// exist.
void predict_rows(const Recognizer& recognizer, const Rows& rows, const std::string& path,
                  const Selection& selection, const std::function<void(Prediction&)>& visit);

class PredictingJob {
public:
    /// Throws if the request has an option that the model's task lacks.
    PredictingJob(Recognizer& recognizer, PredictRequest request, PredictionObserver observer);

    /// Tells by their names what they are: images, videos, folders of either, or files of rows.
    void run(const std::vector<std::string>& paths);

    void run_images(const std::vector<ImageSource>& images);

    /// Until the video ends, or the observer stops it.
    void run_video(const std::string& source) {
        run_videos({source});
    }

    /// The model is offered their kind of input, so no plan of it may exist.
    void run_rows(const std::vector<std::string>& paths);

private:
    std::vector<std::string> find_files(const std::vector<std::string>& paths) const;
    std::vector<std::string> files_in(const std::string& folder) const;
    void run_videos(const std::vector<std::string>& sources);
    void run_frames(const std::string& address, const std::string& name,
                    const std::string& drawing);
    void start_stages(const ResultStage::Setup& setup);
    void pass_on(std::span<Prediction> group);
    void finish_stages();

    Recognizer& recognizer_;
    Model& model_;
    PredictRequest request_;
    PredictionObserver observer_;
    std::vector<std::unique_ptr<ResultStage>> stages_;
};

}  // namespace dusknet
