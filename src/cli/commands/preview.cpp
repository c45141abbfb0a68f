#include <fmt/format.h>

#include "base/fail.h"
#include "base/files.h"
#include "base/lists.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/common.h"
#include "cli/reports/data_report.h"
#include "data/batch_reader.h"
#include "data/contact_sheet.h"
#include "data/sampler.h"
#include "jobs/fitting.h"
#include "tasks/training/task_training.h"

namespace dusknet::cli {
namespace {

constexpr Index least_shown = 16;  // since a detector's batch may be as small as four
constexpr Index most_shown = 256;

std::vector<std::string> caption(const DataSet& data, std::span<const Index> chosen) {
    const std::vector<std::string> captions = transformed(
        chosen, [&](Index sample) { return data.train->targets->caption(sample, data.names); });
    return captions.front().empty() ? std::vector<std::string>{} : captions;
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
    std::string task;
    bool fit = false;
    std::optional<Index> chosen_seed;
    arguments.add({data_option(data_path),
                   {"fit", &fit, "Take the data's classes, as train --fit does"},
                   task_option(task),
                   {"out FILE", &out, "The picture to write (default: preview.png)"},
                   {"seed N", &chosen_seed, "As in train (default: 1)", any_seed}});
    common.offer_force();
    common.parse();
    if (!is_named_as_jpeg(out) && lower_case(extension_of(out)) != ".png") {
        throw UsageError(fmt::format("--out {}: the name must end with .png or .jpg", out));
    }
    common.output_guard({}).check(out, FileKind::picture);
    common.fit_if(fit);

    Model model = common.open_on_cpu({.needs_names = false});
    model.architecture().require_loss();
    model.architecture().require_no_training_obstacles();
    data_path = data_path_for(model, data_path);
    change_task(model, task, data_path);
    const DataSpec& spec = model.data_spec();
    DataSet data =
        load_data_set(data_path, spec, printing_progress(names_for_data(model, print_warning)));
    if (spec.targets.fits_data) {
        const Fitting fitting(model, data);
    }
    fmt::print(stderr, "{}", describe_splits(data));
    fmt::print("{}", tabulate_classes(data, spec.targets.classes));

    const Shape& input = spec.input.shape;
    if (input.pixels() == 1 || (input.channels > 4 && !data.train->pixels(0)) ||
        spec.input.kind == InputKind::ids) {
        print_warning("the input is not an image, so there is no picture");
        return 0;
    }
    const std::uint64_t seed = chosen_seed.value_or(default_seed);
    Sampler sampler(data.train->size(), std::clamp(model.options().batch, least_shown, most_shown),
                    seed);
    const std::span<const Index> chosen = sampler.batch_of(1);
    std::vector<float> inputs(chosen.size() * input.size());
    const BatchReader reader(*data.train, spec);
    std::vector<float> targets(chosen.size() * reader.targets().floats());
    reader.read_augmented(chosen, {seed, 1}, {inputs.data(), targets.data()});
    for (size_t i = 0; i < chosen.size(); ++i) {
        spec.input.normalization.undo(input, &inputs[i * input.size()]);
    }
    std::function<void(Index, Canvas&)> annotate;
    if (const auto* on_image = data.train->targets->as<ImageTargets>()) {
        annotate = [&, on_image](Index i, Canvas& picture) {
            on_image->draw(&targets[i * reader.targets().floats()], reader.targets(), data.names,
                           picture);
        };
    }
    save_contact_sheet(out, input, inputs, caption(data, chosen), annotate);
    fmt::print("\nSaved the first {} in {}\n", count_of(std::ssize(chosen), "sample"), out);
    return 0;
}

}  // namespace dusknet::cli
