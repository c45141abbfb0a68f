#include "jobs/predict/job.h"

#include "base/fail.h"
#include "base/files.h"
#include "base/spelling.h"
#include "base/usage_error.h"
#include "data/table/csv.h"
#include "image/video/video_reader.h"
#include "jobs/outputs.h"

namespace dusknet {

// The stages, in the order in which results reach them. Each has a function NAME_stage(), which
// gives null unless the request asks for it. Drawing a video uses the frames up, so it comes last.
#define DUSKNET_STAGES(STAGE) \
    STAGE(drawn_images)       \
    STAGE(labels)             \
    STAGE(masks)              \
    STAGE(drawn_video)

#define DUSKNET_DECLARE_STAGE(name) \
    std::unique_ptr<ResultStage> name##_stage(const ResultStage::Setup&);
DUSKNET_STAGES(DUSKNET_DECLARE_STAGE)

Option threshold_option(Selection& selection) {
    return {"thresh T", &selection.threshold,
            "Show only probabilities above T (default: 0.25 for boxes)", up_to_one};
}

OptionList PredictRequest::options() {
    const OptionList of_all_tasks{
        {"top K", &selection.top, "How many results to show (default: 5 classes, or all boxes)",
         positive},
        threshold_option(selection),
        {"nms T", &selection.overlap,
         "Drop a box that overlaps a likelier one by more (default: 0.45)", up_to_one}};
    return of_all_tasks + task_options() + OptionList{force_option(guard)};
}

OptionList PredictRequest::task_options() {
    return {{"classes A,B", &classes, "Keep only the objects of these classes, by name or number"},
            {"draw DIR", &draw,
             "Save the images there, with their boxes or masks; for a video, DIR may be OUT.mp4"},
            {"labels DIR", &labels, "Save the boxes there as Darknet's txt files, to be corrected"},
            {"masks DIR", &masks, "Save a PNG there for each image, with a class in each pixel"},
            {"tile", &selection.is_tiled,
             "Look at overlapping parts at full resolution, for small things"}};
}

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

PredictingJob::PredictingJob(Recognizer& recognizer, PredictRequest request,
                             PredictionObserver observer)
    : recognizer_(recognizer),
      model_(recognizer.model()),
      request_(std::move(request)),
      observer_(std::move(observer)) {
    require_task_options(model_, request_.task_options());
    for (const std::string& list : request_.classes) {
        const std::vector<Index> chosen =
            choose_classes(list, model_.names, model_.data_spec().targets.classes);
        std::ranges::copy(chosen, std::back_inserter(request_.selection.classes));
    }
}

void PredictingJob::run(const std::vector<std::string>& paths) {
    std::string& draw = request_.draw;
    recognizer_.task().check_outputs(model_.architecture());
    if (are_rows(model_, paths)) {
        run_rows(paths);
    } else if (model_.encoding().is_of_table()) {
        fail("{} was trained on a table, so it takes only files that end with .csv, .tsv or .txt",
             model_.architecture().path);
    } else if (std::ranges::none_of(paths, is_video_source)) {
        if (is_named_as_video(draw) && !is_folder(draw)) {
            throw UsageError(spell_option("draw", draw) +
                             ": images are drawn into a folder, and only a video into a video");
        }
        run_images(find_images(paths));
    } else if (paths.size() > 1) {
        throw UsageError("a video must be the only input; give each a command of its own");
    } else {
        if (!draw.empty() && (is_folder(draw) || extension_of(draw).empty())) {
            draw = join_path(draw, name_of_video(paths[0]) + ".mp4");
        }
        run_video(paths[0]);
    }
}

/// Replaces folders by the images in them, without those in a subfolder that is for the outputs.
std::vector<ImageSource> PredictingJob::find_images(const std::vector<std::string>& paths) const {
    std::vector<ImageSource> images;
    for (const std::string& path : paths) {
        try {
            std::vector<std::string> skipped{request_.draw, request_.masks};
            std::erase_if(skipped, [&](const std::string& folder) {
                return !is_folder(folder) || !is_folder(path) || is_same_file(path, folder);
            });
            for (const std::string& image :
                 is_folder(path) ? list_images(path) : std::vector{path}) {
                if (std::ranges::none_of(skipped,
                                         std::bind_front(is_same_file, folder_of(image)))) {
                    images.emplace_back(image);
                }
            }
        } catch (const Error& error) {
            observer_.failed(error.what());
        }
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
    const Task& task = recognizer_.task();
    task.check_outputs(model_.architecture());
    start_stages({model_, request_, paths});
    for (const std::string& path : paths) {
        try {
            const Rows rows =
                load_rows(path, model_.data_spec(), model_.encoding(), observer_.warn);
            const auto decode = [&](Index row, const float* outputs) {
                const SharedResult result =
                    task.decode({model_, model_.architecture(), {&outputs, 1}}, request_.selection);
                if (!result) {
                    fail("{}, row {}: {}", path, row + 1, outputs_not_finite);
                }
                Prediction prediction{{{}, result, {}}, path, row, nullptr, &rows};
                pass_on({&prediction, 1});
                if (observer_.should_stop()) {
                    throw Stop();
                }
            };
            for_each_output(model_, *rows.samples, recognizer_.last_layer(), decode);
        } catch (const Error& error) {
            observer_.failed(error.what());
        } catch (const Stop&) {
            break;
        }
    }
    finish_stages();
}

void PredictingJob::start_stages(const ResultStage::Setup& setup) {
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
