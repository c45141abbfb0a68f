#include "predict/recognizer.h"

#include "base/fail.h"
#include "base/finite.h"
#include "data/image/parallel_files.h"
#include "data/image/resize.h"

namespace dusknet {
namespace {

constexpr Index usual_top = 5;
constexpr double usual_box_threshold = 0.25;

constexpr const char* not_finite =
    "the network gives NaN or infinity; check that the weights are whole and belong to this cfg";

}  // namespace

Recognizer::Recognizer(Plan& network, const Selection& selection)
    : network_(network),
      predictor_(network),
      selection_(selection),
      heads_(network.architecture().heads()) {}

void Recognizer::for_each_group(
    std::span<const std::string> paths,
    const std::function<void(Index, const std::vector<Findings>&)>& visit) {
    constexpr Index files_for_a_thread = 4;  // so that large ones even out
    const Index most = round_up(files_for_a_thread * cpu::thread_count(), network_.plan().batch);
    for (Index first = 0; first < std::ssize(paths); first += most) {
        visit(first,
              recognize_files(paths.subspan(first, std::min(most, std::ssize(paths) - first))));
    }
}

std::vector<Findings> Recognizer::recognize_files(std::span<const std::string> paths) {
    const NetOptions& options = network_.options();
    const Index size = options.input.size();
    std::vector<Findings> findings(paths.size());
    fitted_.resize(paths.size() * size);
    const std::vector<std::string> errors = try_in_parallel(std::ssize(paths), [&](Index i) {
        const Image image = load_image(paths[i], options.input.channels);
        fit_image(image.view, options.input, options.resize, &fitted_[i * size]);
        findings[i].image = image.view.shape;
    });
    std::vector<Findings*> batch;
    for (Index i = 0; i < std::ssize(paths); ++i) {
        if (errors[i].empty()) {
            std::copy_n(&fitted_[i * size], size,
                        predictor_.next_input() + std::ssize(batch) * size);
            batch.push_back(&findings[i]);
        }
        if (std::ssize(batch) == network_.plan().batch ||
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
    const NetOptions& options = network_.options();
    if (!channels_convert(image.shape.channels, options.input.channels) ||
        image.shape.pixels() <= 0) {
        fail("cannot fit an image of {} to the network's input, {}", image.shape.text(),
             options.input.text());
    }
    fit_image(image, options.input, options.resize, predictor_.next_input());
    Findings findings;
    findings.image = image.shape;
    run_batch(std::array{&findings});
    if (!findings.error.empty()) {
        throw Error(findings.error);
    }
    return findings;
}

void Recognizer::run_batch(std::span<Findings* const> batch) {
    const float* last = predictor_.predict(std::ssize(batch));
    std::vector<const float*> of_heads;
    of_heads.reserve(heads_.size());
    for (const Layer* head : heads_) {
        of_heads.push_back(network_.output_of(head->index).on(host()).read());
    }
    const Shape& shape = network_.architecture().output_shape();
    cpu::parallel_rows(std::ssize(batch), shape.size(), [&](Range mine) {
        for (Index i = mine.begin; i < mine.end; ++i) {
            const float* outputs = last + i * shape.size();
            if (!heads_.empty()) {
                detect(of_heads, i, *batch[i]);
            } else if (all_finite(outputs, shape.size())) {
                batch[i]->predictions =
                    rank_classes(shape, outputs, selection_.top.value_or(usual_top),
                                 static_cast<float>(selection_.threshold.value_or(0)));
            } else {
                batch[i]->error = not_finite;
            }
        }
    });
}

void Recognizer::detect(std::span<const float* const> outputs, Index sample,
                        Findings& findings) const {
    const auto threshold = static_cast<float>(selection_.threshold.value_or(usual_box_threshold));
    std::vector<Detection> found;
    bool finite = true;
    for (size_t i = 0; i < heads_.size(); ++i) {
        const Shape& grid = heads_[i]->shape;
        const float* output = outputs[i] + sample * grid.size();
        finite = finite && all_finite(output, grid.size());
        decode_boxes(*heads_[i]->head, grid, output, threshold, found);
    }
    const NetOptions& options = network_.options();
    const Shape resized = resized_shape(findings.image, options.input, options.resize);
    for (Detection& detection : found) {
        detection.box = map_to_image(detection.box, options.input, resized);
        finite = finite && std::isfinite(detection.box.width + detection.box.height);
    }
    if (!finite) {
        findings.error = not_finite;
        return;
    }
    // As in Darknet, the last head chooses the measure.
    found = suppress_overlaps(std::move(found), heads_.back()->head->overlap,
                              static_cast<float>(selection_.overlap));
    found.resize(std::min(std::ssize(found), selection_.top.value_or(std::ssize(found))));
    findings.detections = std::move(found);
}

}  // namespace dusknet
