#include "predict/recognizer.h"

#include "base/fail.h"
#include "image/parallel_files.h"
#include "image/resize.h"
#include "predict/tiling.h"

namespace dusknet {
namespace {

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
    : plan_(plan), predictor_(plan), task_(task_of(plan.model())), selection_(selection) {}

const InputSpec& Recognizer::image_input() const {
    const Architecture& network = plan_.architecture();
    if (network.data.input.kind != InputKind::dense) {
        fail("{} takes ids, not images", network.path);
    }
    task_.check_outputs(network);
    return network.data.input;
}

void Recognizer::for_each_group(
    std::span<const std::string> paths,
    const std::function<void(Index, const std::vector<ImageResult>&)>& visit) {
    constexpr Index files_for_a_thread = 4;  // so that large ones even out
    const Index most = round_up(files_for_a_thread * cpu::thread_count(), plan_.options().batch);
    for (Index first = 0; first < std::ssize(paths); first += most) {
        visit(first,
              recognize_files(paths.subspan(first, std::min(most, std::ssize(paths) - first))));
    }
}

std::vector<ImageResult> Recognizer::recognize_files(std::span<const std::string> paths) {
    const InputSpec& input = image_input();
    const Index size = input.shape.size();
    std::vector<ImageResult> outcomes(paths.size());
    if (selection_.is_tiled) {  // one at a time, since the images are large
        for (size_t i = 0; i < paths.size(); ++i) {
            try {
                outcomes[i] = recognize_file(paths[i]);
            } catch (const Error& error) {
                outcomes[i].error = error.what();
            }
        }
        return outcomes;
    }
    fitted_.resize(paths.size() * size);
    const std::vector<std::string> errors = try_in_parallel(std::ssize(paths), [&](Index i) {
        outcomes[i].image = input.load(paths[i], &fitted_[i * size]);
    });
    std::vector<ImageResult*> batch;
    for (Index i = 0; i < std::ssize(paths); ++i) {
        if (errors[i].empty()) {
            std::copy_n(&fitted_[i * size], size,
                        predictor_.next_input() + std::ssize(batch) * size);
            batch.push_back(&outcomes[i]);
        }
        if (std::ssize(batch) == plan_.options().batch ||
            (i + 1 == std::ssize(paths) && !batch.empty())) {
            run_batch(batch);
            batch.clear();
        }
    }
    for (size_t i = 0; i < paths.size(); ++i) {
        std::string& error = outcomes[i].error;
        error = error.empty() ? errors[i] : fmt::format("{}: {}", paths[i], error);
    }
    return outcomes;
}

ImageResult Recognizer::recognize(const ImageView& image) {
    return std::move(recognize_all({&image, 1})[0]);
}

std::vector<ImageResult> Recognizer::recognize_all(std::span<const ImageView> images) {
    if (!selection_.is_tiled) {
        return run_images(images);
    }
    std::vector<ImageResult> outcomes;
    for (const ImageView& image : images) {
        outcomes.push_back(run_tiles(image));
    }
    return outcomes;
}

ImageResult Recognizer::recognize_file(const ImageFile& file) {
    if (selection_.is_tiled) {
        const InputSpec& input = image_input();
        return run_tiles(load_image(file, input.shape.channels, {}, input.levels).view);
    }
    return run_one(image_input().load(file, predictor_.next_input()));
}

std::vector<ImageResult> Recognizer::run_images(std::span<const ImageView> images) {
    return recognize_mixed(std::vector<ImageSource>(images.begin(), images.end()));
}

std::vector<ImageResult> Recognizer::recognize_mixed(std::span<const ImageSource> images) {
    const InputSpec& input = image_input();
    std::vector<ImageResult> outcomes(images.size());
    for (Index first = 0; first < std::ssize(images); first += plan_.options().batch) {
        std::vector<ImageResult*> batch;
        for (Index i = first; i < std::min(first + plan_.options().batch, std::ssize(images));
             ++i) {
            batch.push_back(&outcomes[i]);
        }
        float* inputs = predictor_.next_input();
        const std::vector<std::string> errors = try_in_parallel(std::ssize(batch), [&](Index i) {
            batch[i]->image = fit_source(images[first + i], input, inputs + i * input.shape.size());
        });
        std::ranges::for_each(errors, throw_unless_empty);
        run_batch(batch);
    }
    for (const ImageResult& found : outcomes) {
        throw_unless_empty(found.error);
    }
    return outcomes;
}

ImageResult Recognizer::run_tiles(const ImageView& image) {
    const std::vector<Tile> tiles = cut_into_tiles(image.shape, image_input().shape);
    std::vector<ImageView> views(tiles.size());
    std::transform(tiles.begin(), tiles.end(), views.begin(),
                   [&](const Tile& tile) { return tile.of(image); });
    std::vector<SharedResult> results;
    for (ImageResult& of_tile : run_images(views)) {
        results.push_back(std::move(of_tile.result));
    }
    return {image.shape, task_.merge(image.shape, tiles, results, selection_), {}};
}

ImageResult Recognizer::run_one(const Shape& image) {
    ImageResult outcome;
    outcome.image = image;
    run_batch(std::array{&outcome});
    throw_unless_empty(outcome.error);
    return outcome;
}

void Recognizer::run_batch(std::span<ImageResult* const> batch) {
    const Architecture& network = plan_.architecture();
    const float* last = predictor_.predict(std::ssize(batch));
    std::vector<const Layer*> ends = network.ends();
    std::erase_if(ends,
                  [](const Layer* end) { return end->objective && end->objective->is_auxiliary; });
    std::vector<const float*> firsts(ends.size());
    std::ranges::transform(ends, firsts.begin(), [&](const Layer* end) {
        return end == network.layers.back().get() ? last
                                                  : plan_.output_of(end->index).on(host()).read();
    });
    Selection selection = selection_;
    if (selection.is_tiled) {
        selection.top.reset();  // until the tiles are merged
    }
    cpu::parallel_rows(std::ssize(batch), network.output_shape().size(), [&](Range mine) {
        std::vector<const float*> values(ends.size());
        for (Index i = mine.begin; i < mine.end; ++i) {
            for (size_t k = 0; k < ends.size(); ++k) {
                values[k] = firsts[k] + i * ends[k]->shape.size();
            }
            batch[i]->result =
                task_.decode({plan_.model(), network, values, batch[i]->image}, selection);
            batch[i]->error = batch[i]->result ? "" : outputs_not_finite;
        }
    });
}

}  // namespace dusknet
