#include "predict/recognizer.h"

#include "base/fail.h"
#include "base/finite.h"
#include "data/image/parallel_files.h"
#include "data/image/resize.h"

namespace dusknet {
namespace {

constexpr Index usual_top = 5;
constexpr double usual_box_threshold = 0.25;

}  // namespace

Recognizer::Recognizer(Plan& plan, const Selection& selection)
    : plan_(plan), predictor_(plan), selection_(selection) {}

const InputSpec& Recognizer::image_input() const {
    const Architecture& network = plan_.architecture();
    if (network.data.input.kind != InputKind::dense) {
        fail("{} takes ids, not images", network.path);
    }
    return network.data.input;
}

void Recognizer::for_each_group(
    std::span<const std::string> paths,
    const std::function<void(Index, const std::vector<Findings>&)>& visit) {
    constexpr Index files_for_a_thread = 4;  // so that large ones even out
    const Index most = round_up(files_for_a_thread * cpu::thread_count(), plan_.options().batch);
    for (Index first = 0; first < std::ssize(paths); first += most) {
        visit(first,
              recognize_files(paths.subspan(first, std::min(most, std::ssize(paths) - first))));
    }
}

std::vector<Findings> Recognizer::recognize_files(std::span<const std::string> paths) {
    const InputSpec& input = image_input();
    const Index size = input.shape.size();
    std::vector<Findings> findings(paths.size());
    fitted_.resize(paths.size() * size);
    const std::vector<std::string> errors = try_in_parallel(std::ssize(paths), [&](Index i) {
        findings[i].image = input.load(paths[i], &fitted_[i * size]);
    });
    std::vector<Findings*> batch;
    for (Index i = 0; i < std::ssize(paths); ++i) {
        if (errors[i].empty()) {
            std::copy_n(&fitted_[i * size], size,
                        predictor_.next_input() + std::ssize(batch) * size);
            batch.push_back(&findings[i]);
        }
        if (std::ssize(batch) == plan_.options().batch ||
            (i + 1 == std::ssize(paths) && !batch.empty())) {
            run_batch(batch);
            batch.clear();
        }
    }
    for (size_t i = 0; i < paths.size(); ++i) {
        std::string& error = findings[i].error;
        error = error.empty() ? errors[i] : fmt::format("{}: {}", paths[i], error);
    }
    return findings;
}

Findings Recognizer::recognize(const ImageView& image) {
    const InputSpec& input = image_input();
    if (!channels_convert(image.shape.channels, input.shape.channels) ||
        image.shape.pixels() <= 0) {
        fail("cannot fit an image of {} to the network's input, {}", image.shape.text(),
             input.shape.text());
    }
    input.fit(image, predictor_.next_input());
    return run_one(image.shape);
}

Findings Recognizer::recognize_file(const std::string& path) {
    return run_one(image_input().load(path, predictor_.next_input()));
}

Findings Recognizer::run_one(const Shape& image) {
    Findings findings;
    findings.image = image;
    run_batch(std::array{&findings});
    if (!findings.error.empty()) {
        throw Error(findings.error);
    }
    return findings;
}

void Recognizer::run_batch(std::span<Findings* const> batch) {
    const Architecture& network = plan_.architecture();
    const float* last = predictor_.predict(std::ssize(batch));
    std::vector<const float*> box_outputs;
    for (size_t i = 0; network.is_detector() && i < network.objectives.size(); ++i) {
        box_outputs.push_back(plan_.output_of(network.objectives[i]->index).on(host()).read());
    }
    const Index outputs = network.output_shape().size();
    cpu::parallel_rows(std::ssize(batch), outputs, [&](Range mine) {
        for (Index i = mine.begin; i < mine.end; ++i) {
            if (network.is_detector()) {
                detect(box_outputs, i, *batch[i]);
            } else {
                classify(last + i * outputs, *batch[i]);
            }
        }
    });
}

void Recognizer::classify(const float* outputs, Findings& findings) const {
    const Shape& shape = plan_.architecture().output_shape();
    if (!all_finite(outputs, shape.size())) {
        findings.error = outputs_not_finite;
        return;
    }
    findings.predictions = rank_classes(shape, outputs, selection_.top.value_or(usual_top),
                                        static_cast<float>(selection_.threshold.value_or(0)));
}

void Recognizer::detect(std::vector<const float*> outputs, Index sample, Findings& findings) const {
    const Architecture& network = plan_.architecture();
    for (size_t i = 0; i < outputs.size(); ++i) {
        outputs[i] += sample * network.objectives[i]->shape.size();
    }
    std::optional<std::vector<Detection>> found =
        find_objects(network, outputs, findings.image,
                     static_cast<float>(selection_.threshold.value_or(usual_box_threshold)),
                     static_cast<float>(selection_.overlap));
    if (!found) {
        findings.error = outputs_not_finite;
        return;
    }
    found->resize(std::min(std::ssize(*found), selection_.top.value_or(std::ssize(*found))));
    findings.detections = std::move(*found);
}

}  // namespace dusknet
