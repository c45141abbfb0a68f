#include "predict/recognizer.h"

#include "base/fail.h"
#include "base/finite.h"
#include "image/parallel_files.h"
#include "image/resize.h"
#include "predict/tiles.h"

namespace dusknet {
namespace {

constexpr Index usual_top = 5;
constexpr double usual_box_threshold = 0.25;

/// Writes an image as an input, and returns the image's own shape.
Shape fit_source(const ImageSource& source, const InputSpec& spec, float* input) {
    if (const auto* file = std::get_if<ImageFile>(&source)) {
        return spec.load(*file, input);
    }
    const auto& image = std::get<ImageView>(source);
    if (!channels_convert(image.shape.channels, spec.shape.channels) || image.shape.pixels() <= 0) {
        fail("cannot fit an image of {} to the network's input, {}", image.shape.text(),
             spec.shape.text());
    }
    spec.fit(image, input);
    return image.shape;
}

void throw_unless_empty(const std::string& error) {
    if (!error.empty()) {
        throw Error(error);
    }
}

}  // namespace

Recognizer::Recognizer(Plan& plan, const Selection& selection)
    : plan_(plan), predictor_(plan), selection_(selection) {}

const InputSpec& Recognizer::image_input() const {
    const Architecture& network = plan_.architecture();
    if (network.data.input.kind != InputKind::dense) {
        fail("{} takes ids, not images", network.path);
    }
    network.require_classes_or_boxes();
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
    if (selection_.is_tiled) {  // one at a time, since the images are large
        for (size_t i = 0; i < paths.size(); ++i) {
            try {
                findings[i] = recognize_file(paths[i]);
            } catch (const Error& error) {
                findings[i].error = error.what();
            }
        }
        return findings;
    }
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
    return std::move(recognize_all({&image, 1})[0]);
}

std::vector<Findings> Recognizer::recognize_all(std::span<const ImageView> images) {
    if (!selection_.is_tiled) {
        return run_images(images);
    }
    std::vector<Findings> findings;
    for (const ImageView& image : images) {
        findings.push_back(run_tiles(image));
    }
    return findings;
}

Findings Recognizer::recognize_file(const ImageFile& file) {
    if (selection_.is_tiled) {
        const InputSpec& input = image_input();
        return run_tiles(load_image(file, input.shape.channels, {}, input.levels).view);
    }
    return run_one(image_input().load(file, predictor_.next_input()));
}

std::vector<Findings> Recognizer::run_images(std::span<const ImageView> images) {
    return recognize_mixed(std::vector<ImageSource>(images.begin(), images.end()));
}

std::vector<Findings> Recognizer::recognize_mixed(std::span<const ImageSource> images) {
    const InputSpec& input = image_input();
    std::vector<Findings> findings(images.size());
    for (Index first = 0; first < std::ssize(images); first += plan_.options().batch) {
        std::vector<Findings*> batch;
        for (Index i = first; i < std::min(first + plan_.options().batch, std::ssize(images));
             ++i) {
            batch.push_back(&findings[i]);
        }
        float* inputs = predictor_.next_input();
        const std::vector<std::string> errors = try_in_parallel(std::ssize(batch), [&](Index i) {
            batch[i]->image = fit_source(images[first + i], input, inputs + i * input.shape.size());
        });
        std::ranges::for_each(errors, throw_unless_empty);
        run_batch(batch);
    }
    for (const Findings& found : findings) {
        throw_unless_empty(found.error);
    }
    return findings;
}

Findings Recognizer::run_tiles(const ImageView& image) {
    const std::vector<Tile> tiles = cut_into_tiles(image.shape, image_input().shape);
    std::vector<ImageView> views(tiles.size());
    std::transform(tiles.begin(), tiles.end(), views.begin(),
                   [&](const Tile& tile) { return tile.of(image); });
    std::vector<std::vector<Detection>> found;
    for (Findings& of_tile : run_images(views)) {
        found.push_back(std::move(of_tile.detections));
    }
    Findings findings;
    findings.image = image.shape;
    findings.detections =
        merge_tiles(image.shape, tiles, found, static_cast<float>(selection_.overlap));
    keep_top(findings.detections);
    return findings;
}

void Recognizer::keep_top(std::vector<Detection>& detections) const {
    detections.resize(std::min(std::ssize(detections), selection_.top.value_or(largest_count)));
}

Findings Recognizer::run_one(const Shape& image) {
    Findings findings;
    findings.image = image;
    run_batch(std::array{&findings});
    throw_unless_empty(findings.error);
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
    if (!selection_.is_tiled) {
        keep_top(*found);
    }
    findings.detections = std::move(*found);
}

}  // namespace dusknet
