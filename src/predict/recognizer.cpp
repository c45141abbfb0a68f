#include "predict/recognizer.h"

#include <atomic>

#include "base/fail.h"
#include "base/lists.h"
#include "image/parallel_files.h"
#include "image/resize.h"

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

}  // namespace

void require_results(std::span<const ImageResult> outcomes) {
    for (const ImageResult& outcome : outcomes) {
        if (!outcome.result) {
            throw Error(outcome.error);
        }
    }
}

Recognizer::Inference& Recognizer::prepare(Index samples, bool is_tiled) {
    constexpr Index tiles_at_once = 8;
    uses_lanes_ = wants_lanes(is_tiled ? tiles_at_once : samples);
    const Index batch =
        uses_lanes_ ? 1
                    : inference_batch(model_.architecture(), is_tiled ? tiles_at_once : samples);
    std::unique_ptr<Inference>& kept = batch == 1 ? single_ : batched_;
    if (!kept || batch > kept->plan.options().batch) {
        kept.reset();
        kept = std::make_unique<Inference>(
            model_, PlanOptions{.batch = batch,
                                .last_layer = last_layer_,
                                .is_for_one_pass = is_for_one_job && samples == 1 && !is_tiled});
    }
    chosen_ = kept.get();
    return *kept;
}

/// Threads that share one image wait for each other after every layer. With an image each, they
/// never do, but each needs its own tensors. A tiny network gains more from batches.
bool Recognizer::wants_lanes(Index images) const {
    constexpr Index batch_of_tiny_network = 64;
    constexpr Index most_outputs_in_all = 2'000'000'000;  // of which few are in memory at once
    const Architecture& network = model_.architecture();
    const Index threads = cpu::thread_count();
    const Index outputs = sum_of(network.layers, [](const auto& one) { return one->shape.size(); });
    const auto is_on_cpu = [](const auto& layer) {
        return layer->device->gpu() == nullptr;
    };
    return threads > 1 && images >= threads &&
           inference_batch(network, batch_of_tiny_network) < batch_of_tiny_network &&
           std::ranges::all_of(network.layers, is_on_cpu) &&
           threads * outputs <= most_outputs_in_all;
}

/// Weights that do not stay in the cache are fetched once for a few images.
Index Recognizer::batch_of_lane() const {
    constexpr Index most_cached_weights = 4'000'000;
    const Architecture& network = model_.architecture();
    return count_parameters(network.layers) > most_cached_weights ? inference_batch(network, 4) : 1;
}

void Recognizer::run_in_lanes(std::span<const ImageSource> images, const Selection& selection,
                              ImageResult* outcomes) {
    const Index threads = cpu::thread_count();
    const Index count = std::ssize(images);
    const Index batch = batch_of_lane();
    {
        const cpu::ThreadLimit limit(1);
        const PlanOptions options{.batch = batch, .last_layer = last_layer_};
        while (std::ssize(lanes_) < threads) {
            lanes_.push_back(lanes_.empty() ? std::make_unique<Inference>(model_, options)
                                            : std::make_unique<Inference>(&lanes_[0]->plan));
        }
        lanes_[0]->plan.refresh();
    }
    const Index at_once = std::min(batch, divide_up(count, threads));
    std::atomic<Index> next = 0;
    cpu::run_workers(threads, [&](Index lane) {
        const cpu::ThreadLimit limit(1);
        for (Index i = 0; (i = next.fetch_add(at_once)) < count;) {
            run_group(*lanes_[lane], images.subspan(i, std::min(at_once, count - i)), selection,
                      outcomes + i);
        }
    });
}

Index Recognizer::group_size() const {
    // Enough that large ones even out. A lane also waits for the slowest at the end of each group.
    const Index files_for_a_thread = uses_lanes_ ? std::max<Index>(16, 8 * batch_of_lane()) : 8;
    return round_up(files_for_a_thread * cpu::thread_count(), chosen_->plan.options().batch);
}

std::vector<ImageResult> Recognizer::recognize(std::span<const ImageSource> images,
                                               const Selection& selection) {
    if (model_.data_spec().input.kind != InputKind::dense) {
        fail("{} takes ids, not images", model_.architecture().path);
    }
    task_.check_outputs(model_.architecture());
    std::vector<ImageResult> outcomes(images.size());
    for (size_t first = 0, count = 1; first < images.size(); first += count) {
        if (selection.is_tiled || model_.data_spec().input.is_proportional) {
            try {
                outcomes[first] = run_alone(images[first], selection);
            } catch (const Error& error) {
                outcomes[first].error = error.what();
            }
        } else if (uses_lanes_ && images.size() > 1) {
            count = images.size();
            run_in_lanes(images, selection, outcomes.data());
        } else {
            const bool is_file = std::holds_alternative<ImageFile>(images[first]);
            count = std::min<size_t>(is_file ? group_size() : chosen_->plan.options().batch,
                                     images.size() - first);
            run_group(*chosen_, images.subspan(first, count), selection, &outcomes[first]);
        }
    }
    return outcomes;
}

/// For an image whose own size decides how it is run.
ImageResult Recognizer::run_alone(const ImageSource& source, const Selection& selection) {
    const InputSpec& input = model_.data_spec().input;
    const auto* file = std::get_if<ImageFile>(&source);
    const Image image = file != nullptr ? load_image(*file, input.shape.channels, {}, input.levels)
                                        : Image::borrowing(std::get<ImageView>(source));
    if (selection.is_tiled) {
        return run_tiles(image.view, selection);
    }
    const Shape shape = input.shape_for(image.view.shape);
    if (!proportional_ || proportional_->plan.options().input != shape) {
        proportional_.reset();
        proportional_ = std::make_unique<Inference>(
            model_, PlanOptions{.input = shape, .last_layer = last_layer_});
    }
    ImageResult outcome;
    run_group(*proportional_, std::array{ImageSource(image.view)}, selection, &outcome);
    return outcome;
}

ImageResult Recognizer::run_tiles(const ImageView& image, const Selection& selection) {
    const std::vector<Tile> tiles = cut_into_tiles(image.shape, model_.data_spec().input.shape);
    Selection of_part = selection;
    of_part.is_tiled = false;
    of_part.is_of_tile = true;
    of_part.top.reset();  // until the tiles are merged
    const std::unique_ptr<TileMerger> merger = task_.tile_merger(image.shape, selection);
    for (std::span<const Tile> rest = tiles; !rest.empty();) {
        const auto group = rest.first(std::min<Index>(group_size(), std::ssize(rest)));
        const std::vector<ImageResult> outcomes = recognize(
            transformed(group, [&](const Tile& tile) { return ImageSource(tile.of(image)); }),
            of_part);
        require_results(outcomes);
        for (size_t i = 0; i < group.size(); ++i) {
            merger->add(group[i], outcomes[i].result);
        }
        rest = rest.subspan(group.size());
    }
    return {image.shape, merger->finish(), {}};
}

void Recognizer::run_group(Inference& inference, std::span<const ImageSource> images,
                           const Selection& selection, ImageResult* outcomes) {
    const InputSpec& input = inference.plan.architecture().data.input;
    const Index size = input.shape.size();
    const Index count = std::ssize(images);
    const Index most = inference.plan.options().batch;
    inference.fitted.resize(count > most ? count * size : inference.fitted.size());
    float* fitted = count > most ? inference.fitted.data() : inference.predictor.next_input();
    const std::vector<std::string> errors = try_in_parallel(count, [&](Index i) {
        outcomes[i].image = fit_source(images[i], input, fitted + i * size);
    });
    std::vector<ImageResult*> batch;
    for (Index i = 0; i < count; ++i) {
        if (errors[i].empty()) {
            float* place = inference.predictor.next_input() + std::ssize(batch) * size;
            if (place != fitted + i * size) {
                std::copy_n(fitted + i * size, size, place);
            }
            batch.push_back(&outcomes[i]);
        }
        if (std::ssize(batch) == most || (i + 1 == count && !batch.empty())) {
            run_batch(inference, batch, selection);
            batch.clear();
        }
    }
    for (Index i = 0; i < count; ++i) {
        const auto* file = std::get_if<ImageFile>(&images[i]);
        outcomes[i].error = outcomes[i].result || !errors[i].empty()
                                ? errors[i]
                                : (file != nullptr ? file->name + ": " : "") + outputs_not_finite;
    }
}

void Recognizer::run_batch(Inference& inference, std::span<ImageResult* const> batch,
                           const Selection& selection) {
    Plan& plan = inference.plan;
    const Architecture& network = plan.architecture();
    const float* last = inference.predictor.predict(std::ssize(batch));
    const Layer* last_layer = network.layers[last_layer_.value_or(network.layers.size() - 1)].get();
    std::vector<const Layer*> ends = network.with_companions(plan.objectives());
    if (ends.empty()) {
        ends = {last_layer};
    }
    const std::vector<const float*> firsts = transformed(ends, [&](const Layer* end) {
        return end == last_layer ? last : plan.output_of(end->index).on(host()).read();
    });
    cpu::parallel_rows(std::ssize(batch), network.output_shape().size(), [&](Range mine) {
        std::vector<const float*> values(ends.size());
        for (Index i = mine.begin; i < mine.end; ++i) {
            for (size_t k = 0; k < ends.size(); ++k) {
                values[k] = firsts[k] + i * ends[k]->shape.size();
            }
            batch[i]->result = task_.decode({model_, network, values, batch[i]->image}, selection);
        }
    });
}

}  // namespace dusknet
