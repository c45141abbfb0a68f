#include <fmt/format.h>

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common.h"
#include "data/batch_reader.h"
#include "data/image/resize.h"
#include "data/sampler.h"

namespace dusknet::cli {
namespace {

constexpr Index most_shown = 256;

/// Lays inputs out on a grey sheet, enlarged if they are small.
void save_sheet(const std::string& path, const Shape& input, const std::vector<float>& inputs) {
    constexpr Index gap = 4;
    constexpr Index legible_side = 96;
    const Index count = std::ssize(inputs) / input.size();
    const Index columns = std::llround(std::ceil(std::sqrt(count)));
    const Index zoom = std::max<Index>(legible_side / std::max(input.height, input.width), 1);
    const Index cell_height = input.height * zoom + gap;
    const Index cell_width = input.width * zoom + gap;
    const Shape sheet{input.channels, divide_up(count, columns) * cell_height + gap,
                      columns * cell_width + gap};
    std::vector<float> values(sheet.size(), 0.6F);
    for (Index i = 0; i < count; ++i) {
        for (Index y = 0; y < input.height * zoom; ++y) {
            for (Index x = 0; x < input.width * zoom; ++x) {
                const Pixel to{0, gap + i / columns * cell_height + y,
                               gap + i % columns * cell_width + x};
                std::copy_n(&inputs[offset_of(input, {i, y / zoom, x / zoom})], input.channels,
                            &values[offset_of(sheet, to)]);
            }
        }
    }
    save_image(ImageView::interleaved(sheet, to_pixels(values).data()), path);
}

std::vector<Index> count_classes(const Samples* samples, Index classes) {
    std::vector<Index> counts(classes);
    for (Index i = 0; samples != nullptr && samples->targets.classes() > 0 && i < samples->size();
         ++i) {
        ++counts[samples->targets.class_of(i)];
    }
    return counts;
}

void print_counts(const DataSet& data, Index classes) {
    constexpr std::string_view columns = "{:>5}{:>10}{:>12}  {}\n";
    fmt::print(columns, "class", "training", "validation", "name");
    if (data.train->targets.classes() > 0) {
        const std::vector<Index> training = count_classes(data.train.get(), classes);
        const std::vector<Index> validation = count_classes(data.valid.get(), classes);
        for (Index i = 0; i < classes; ++i) {
            fmt::print(columns, i, training[i], validation[i], data.names.of(i));
        }
    }
    fmt::print("{:>5}{:>10}{:>12}\n", "all", data.train->size(),
               data.valid ? data.valid->size() : 0);
}

}  // namespace

int preview_command(Arguments& arguments) {
    arguments.describe(
        "Count the samples in each class, and save the first training batch as a picture,\nwith "
        "its augmentation.",
        {"preview cfg/mnist.cfg", "preview cfg/photos.cfg --data my-photos --set angle=20"});
    CommonOptions common(arguments);
    std::string data_path;
    std::string out = "preview.png";
    std::optional<Index> chosen_seed;
    arguments.option("--data PATH", data_path, "The data set (default: the cfg's data=)");
    arguments.option("--out FILE", out, "The picture to write (default: preview.png)");
    arguments.option("--seed N", chosen_seed, {0, no_size_limit}, "As in train (default: 1)");
    common.parse();
    if (!is_named_as_jpeg(out) && lower_case(extension_of(out)) != ".png") {
        throw UsageError(fmt::format("--out {}: the name must end with .png or .jpg", out));
    }

    const Model model = common.open_on_cpu({});
    model.architecture().require_loss();
    model.architecture().require_no_training_obstacles();
    const DataSpec& spec = model.data_spec();
    const DataSet data =
        load_data_set(data_path_for(model, data_path), spec, reporting(model.names));
    const Index outputs = spec.targets.classes;
    print_counts(data, outputs);

    const Shape& input = spec.input.shape;
    if (input.pixels() == 1 || input.channels > 4 || spec.input.kind == InputKind::ids) {
        print_warning(
            fmt::format("an input of {} is not an image, so there is no picture", input.text()));
        return 0;
    }
    const std::uint64_t seed = chosen_seed.value_or(default_seed);
    Sampler sampler(data.train->size(), std::min(model.options().batch, most_shown), seed);
    const std::span<const Index> chosen = sampler.batch_of(1);
    std::vector<float> inputs(chosen.size() * input.size());
    std::vector<float> targets(chosen.size() * outputs);
    BatchReader(*data.train, spec)
        .read_augmented(chosen, {seed, 1}, {inputs.data(), targets.data()});
    save_sheet(out, input, inputs);
    fmt::print("\nSaved {} of the first batch in {}\n", count_of(std::ssize(chosen), "sample"),
               out);
    return 0;
}

}  // namespace dusknet::cli
