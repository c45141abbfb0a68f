#include "jobs/predict/request.h"

#include "base/lists.h"

namespace dusknet {

Option threshold_option(Selection& selection) {
    return {"thresh T", &selection.threshold,
            "Show only probabilities above T (default: 0.25 for boxes)", up_to_one};
}

OptionList PredictRequest::options() {
    return selection_options() +
           OptionList{
               {"draw DIR", &draw,
                "Save the images there, with their boxes or masks; for a video, DIR may be "
                "OUT.mp4"},
               {"labels DIR", &labels,
                "Save the boxes there as Darknet's txt files, to be corrected"},
               {"masks DIR", &masks, "Save a PNG there for each image, with a class in each pixel"},
               {"track", &tracking.tracks, "Give each object in a video a lasting number"}} +
           counting_options() +
           OptionList{{"reconnect S", &reconnect_seconds,
                       "How long to try to get a dropped stream back (default: 30 seconds)"},
                      force_option(guard)};
}

OptionList PredictRequest::selection_options() {
    return {{"top K", &selection.top, "How many results to show (default: 5 classes, or all boxes)",
             positive},
            threshold_option(selection),
            {"nms T", &selection.overlap,
             "Drop a box that overlaps a likelier one by more (default: 0.45)", up_to_one},
            {"classes A,B", &classes, "Keep only the objects of these classes, by name or number"},
            {"tile", &selection.is_tiled,
             "Look at overlapping parts at full resolution, for small things"}};
}

OptionList PredictRequest::counting_options() {
    return {{"line X,Y,X,Y", &tracking.lines,
             "Track, and count who crosses this line; may be repeated"},
            {"zone X,Y,X,Y,X,Y", &tracking.zones,
             "Track, and count who is within these corners; may be repeated"}};
}

OptionList PredictRequest::task_options() {
    constexpr std::array<std::string_view, 5> of_all_tasks{"top", "thresh", "nms", "reconnect",
                                                           "force"};
    OptionList own = options();
    std::erase_if(own, [&](const Option& option) { return contains(of_all_tasks, option.name()); });
    return own;
}

Selection PredictRequest::selection_for(const Model& model) {
    require_task_options(model, task_options());
    Selection chosen = selection;
    for (const std::string& list : classes) {
        std::ranges::copy(choose_classes(list, model.names, model.data_spec().targets.classes),
                          std::back_inserter(chosen.classes));
    }
    return chosen;
}

}  // namespace dusknet
