#include "jobs/predict/job.h"

#include "base/fail.h"
#include "base/files.h"
#include "base/spelling.h"
#include "base/text.h"
#include "base/usage_error.h"
#include "data/table/csv.h"
#include "image/video/video_reader.h"
#include "jobs/outputs.h"

namespace dusknet {

// The stages, in the order in which results reach them. Each has a function NAME_stage(), which
// gives null unless the request asks for it. Drawing a video uses the frames up, so it comes last.
#define DUSKNET_STAGES(STAGE) \
    STAGE(tracks)             \
    STAGE(drawn_images)       \
    STAGE(labels)             \
    STAGE(masks)              \
    STAGE(drawn_video)

#define DUSKNET_DECLARE_STAGE(name) \
    std::unique_ptr<ResultStage> name##_stage(const ResultStage::Setup&);
DUSKNET_STAGES(DUSKNET_DECLARE_STAGE)

std::string Prediction::name() const {
    if (frame == nullptr && rows == nullptr) {
        return source;
    }
    return fmt::format("{}#{}", source, rows != nullptr ? number + 1 : number);
}

Json Prediction::as_json(const Legend& legend) const {
    const char* kind = frame != nullptr ? "video" : (rows != nullptr ? "file" : "image");
    Json object = Json::object({{kind, source}});
    if (frame != nullptr) {
        object.set("frame", number);
        object.set("time", Json::exact(frame->seconds));
    } else if (rows != nullptr) {
        object.set("row", number + 1);
    }
    result->add_to(object, legend);
    return object;
}

bool are_rows(const Model& model, const std::vector<std::string>& paths) {
    return std::ranges::all_of(paths, [&](const std::string& path) {
        return is_named_as_rows(path) || is_named_as_table(path, model.encoding().is_of_table());
    });
}

void predict_rows(const Recognizer& recognizer, const Rows& rows, const std::string& path,
                  const Selection& selection, const std::function<void(Prediction&)>& visit) {
    Model& model = recognizer.model();
    for_each_output(
        model, *rows.samples, recognizer.last_layer(), [&](Index row, const float* outputs) {
            const SharedResult result =
                recognizer.task().decode({model, model.architecture(), {&outputs, 1}}, selection);
            if (!result) {
                fail("{}, row {}: {}", path, row + 1, outputs_not_finite);
            }
            Prediction prediction{{{}, result, {}}, path, row, nullptr, &rows};
            visit(prediction);
        });
}

PredictingJob::PredictingJob(Recognizer& recognizer, PredictRequest request,
                             PredictionObserver observer)
    : recognizer_(recognizer),
      model_(recognizer.model()),
      request_(std::move(request)),
      observer_(std::move(observer)) {
    request_.selection = request_.selection_for(model_);
}

void PredictingJob::run(const std::vector<std::string>& paths) {
    recognizer_.task().check_outputs(model_.architecture());
    if (are_rows(model_, paths)) {
        run_rows(paths);
        return;
    }
    if (model_.encoding().is_of_table()) {
        fail("{} was trained on a table, so it takes only files that end with .csv, .tsv or .txt",
             model_.architecture().path);
    }
    std::vector<ImageSource> images;
    std::vector<std::string> videos;
    for (const std::string& file : find_files(paths)) {
        if (is_video_source(file)) {
            videos.push_back(file);
        } else {
            images.emplace_back(file);
        }
    }
    const std::string& draw = request_.draw;
    if (is_named_as_video(draw) && !is_folder(draw) && (!images.empty() || videos.size() > 1)) {
        throw UsageError(spell_option("draw", draw) +
                         ": images are drawn into a folder, and only one video into a video");
    }
    if (!images.empty()) {
        run_images(images);
    }
    run_videos(videos);
}

/// Replaces folders by the files in them.
std::vector<std::string> PredictingJob::find_files(const std::vector<std::string>& paths) const {
    std::vector<std::string> files;
    for (const std::string& path : paths) {
        try {
            std::ranges::copy(is_folder(path) ? files_in(path) : std::vector{path},
                              std::back_inserter(files));
        } catch (const Error& error) {
            observer_.failed(error.what());
        }
    }
    return files;
}

/// Its images or, if it has none or they cannot be tracked, its videos. A subfolder that is for
/// the outputs is left out.
std::vector<std::string> PredictingJob::files_in(const std::string& folder) const {
    std::vector<std::string> outputs{request_.draw, request_.masks, request_.labels};
    std::erase_if(outputs, [&](const std::string& one) {
        return !is_folder(one) || is_same_file(folder, one);
    });
    std::vector<std::string> images;
    std::vector<std::string> videos;
    for (const std::string& file : list_files(folder)) {
        if (std::ranges::any_of(outputs, std::bind_front(is_same_file, folder_of(file)))) {
            continue;
        }
        if (is_named_as_video(file)) {
            videos.push_back(file);
        } else if (seems_to_be_image(file)) {
            images.push_back(file);
        }
    }
    if (!videos.empty() && (images.empty() || request_.tracking.is_asked())) {
        return videos;
    }
    if (images.empty()) {
        fail("there are no images or videos in {}", folder);
    }
    if (!videos.empty()) {
        observer_.warn(fmt::format("{} has images, so the {} there will be passed over", folder,
                                   count_of(std::ssize(videos), "video")));
    }
    return images;
}

void PredictingJob::run_images(const std::vector<ImageSource>& images) {
    std::vector<std::string> names;
    for (const ImageSource& image : images) {
        const auto* file = std::get_if<ImageFile>(&image);
        names.push_back(file != nullptr ? file->name : fmt::format("image {}", names.size()));
    }
    const Index count = std::ssize(images);
    recognizer_.prepare(count, request_.selection.is_tiled);
    start_stages({model_, request_, names});
    for (Index next = 0; next < count && !observer_.should_stop();) {
        const auto files =
            std::span(images).subspan(next, std::min(recognizer_.group_size(), count - next));
        std::vector<Prediction> group;
        for (ImageResult& outcome : recognizer_.recognize(files, request_.selection)) {
            group.push_back({std::move(outcome), names[next], next});
            ++next;
        }
        pass_on(group);
    }
    finish_stages();
}

void PredictingJob::run_rows(const std::vector<std::string>& paths) {
    struct Stop : std::exception {};
    recognizer_.task().check_outputs(model_.architecture());
    start_stages({model_, request_, paths});
    for (const std::string& path : paths) {
        try {
            const Rows rows =
                load_rows(path, model_.data_spec(), model_.encoding(), observer_.warn);
            predict_rows(recognizer_, rows, path, request_.selection, [&](Prediction& row) {
                pass_on({&row, 1});
                if (observer_.should_stop()) {
                    throw Stop();
                }
            });
        } catch (const Error& error) {
            observer_.failed(error.what());
        } catch (const Stop&) {
            break;
        }
    }
    finish_stages();
}

void PredictingJob::start_stages(const ResultStage::Setup& setup) {
    if (request_.tracking.is_asked() && setup.video == nullptr) {
        throw UsageError(
            "tracking needs a video, since images have no times. To make one of them: ffmpeg "
            "-framerate 30 -i %06d.jpg clip.mp4");
    }
    stages_.clear();
#define DUSKNET_START_STAGE(name) stages_.push_back(name##_stage(setup));
    DUSKNET_STAGES(DUSKNET_START_STAGE)
    std::erase(stages_, nullptr);
}

void PredictingJob::pass_on(std::span<Prediction> group) {
    for (const auto& stage : stages_) {
        stage->take(group);
    }
    for (const Prediction& prediction : group) {
        if (!prediction.error.empty()) {
            observer_.failed(prediction.error);
        }
        if (prediction.result) {
            observer_.predicted(prediction);
        }
    }
}

void PredictingJob::finish_stages() {
    for (const auto& stage : stages_) {
        if (const std::string sentence = stage->finish(); !sentence.empty()) {
            observer_.note(sentence);
        }
    }
}

}  // namespace dusknet
