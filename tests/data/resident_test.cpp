// A training set that is kept on a GPU must give the batches that the host would.

#include <numeric>

#include "data/batch_reader.h"
#include "data/data_set.h"
#include "data/resident/resident_inputs.h"
#include "support/deep_files.h"
#include "support/simulated_gpu.h"
#include "tasks/training/task_training.h"

namespace dusknet {
namespace {

/// Twelve photos of different sizes, in two classes.
std::string write_varied_photos(const Scratch& scratch) {
    for (Index i = 0; i < 12; ++i) {
        const Index width = 9 + i;
        const Index height = 23 - i;
        std::string photo = "P6 " + std::to_string(width) + " " + std::to_string(height) + " 255\n";
        for (const float value : random_floats(3 * width * height, i)) {
            photo += static_cast<char>(static_cast<int>(127 * value));
        }
        scratch.write("photos/train/" + std::to_string(i % 2) + "/" + std::to_string(i) + ".ppm",
                      photo);
    }
    return scratch.path("photos");
}

std::string write_float_arrays(const Scratch& scratch, Index channels) {
    Floats values = random_floats(12 * channels * 64, 1);
    std::for_each(values.begin(), values.end(), [](float& value) { value = std::abs(value); });
    scratch.write(
        "arrays/train_x.npy",
        npy_bytes("<f4", "(12, " + std::to_string(channels) + ", 8, 8)", bytes_of_values(values)));
    scratch.write("arrays/train_y.npy",
                  npy_bytes("<f4", "(12, 2)", bytes_of_values(random_floats(24, 2))));
    return scratch.path("arrays");
}

DataSpec spec_with(const std::string& keys, const std::string& loss = "[softmax]") {
    return architecture_of("[net] width=8 height=8 " + keys + " [connected] output=2 " + loss).data;
}

void expect_the_hosts_batch(const std::string& path, const DataSpec& spec) {
    const DataSet data = load_data_set(path, spec);
    const BatchReader reader(*data.train, spec);
    std::vector<Index> chosen(data.train->size());
    std::iota(chosen.rbegin(), chosen.rend(), 0);
    const Index count = std::ssize(chosen);
    const BatchKey key{3, 7, 2};
    Floats inputs(count * spec.input.floats());
    Floats targets(count * reader.targets().floats());
    reader.read_augmented(chosen, key, {inputs.data(), targets.data()});
    on_every_gpu([&](Device& gpu) {
        // Little enough room that the set goes up in several blocks.
        const auto resident =
            ResidentInputs::upload(*gpu.gpu(), *data.train, spec, 2 * bytes_of(std::ssize(inputs)));
        ASSERT_NE(resident, nullptr);
        Floats descriptors(count * InputDescriptor::floats);
        Floats its_targets(targets.size());
        reader.read_descriptors(*resident, chosen, key, {descriptors.data(), its_targets.data()});
        TestBuffer made(std::ssize(inputs), gpu);
        resident->make_inputs(TestBuffer(descriptors, gpu).span(), count, made.span());
        EXPECT_TRUE(all_close(made.values(), inputs, 2e-5));  // a GPU fuses multiply-adds
        EXPECT_EQ(its_targets, targets);
    });
}

TEST(Resident, PhotosAreAugmentedAsOnTheHost) {
    const Scratch scratch;
    const std::string photos = write_varied_photos(scratch);
    for (const std::string keys :
         {"channels=3", "channels=3 mean=0.4,0.5,0.6 std=0.2,0.3,0.4 bgr=1",
          "channels=3 flip=1 shift=2 angle=20 aspect=1.3 min_crop=8 max_crop=12 cutout=3 "
          "label_smooth_eps=0.1",
          "channels=3 min_area=0.2 hue=0.1 saturation=1.5 exposure=1.5 mean=0.4,0.5,0.6 std=0.2 "
          "bgr=1 mixup=1 cutmix=1",
          "channels=3 resize=letterbox angle=30", "channels=3 exposure=1.5 mean=0.5",
          "channels=1 flip=1 exposure=1.5 mixup=1"}) {
        SCOPED_TRACE(keys);
        expect_the_hosts_batch(photos, spec_with(keys));
    }
}

TEST(Resident, DeepImagesAreAugmentedAsOnTheHost) {
    const Scratch scratch;
    for (Index i = 0; i < 12; ++i) {
        scratch.write("train/" + std::to_string(i % 2) + "/" + std::to_string(i) + ".png",
                      deep_png_bytes(thermal_image(7500, 100, i)));
    }
    for (const std::string keys :
         {"channels=1", "channels=1 exposure=1.5", "channels=3 flip=1 angle=20 mixup=1"}) {
        SCOPED_TRACE(keys);
        expect_the_hosts_batch(scratch.folder(), spec_with(keys));
    }
}

TEST(Resident, ArraysAreAugmentedAsOnTheHost) {
    const Scratch scratch;
    expect_the_hosts_batch(write_float_arrays(scratch, 3),
                           spec_with("channels=3 flip=1 shift=1 mixup=1", "[cost]"));
    expect_the_hosts_batch(write_float_arrays(scratch, 5), spec_with("channels=5", "[cost]"));
}

TEST(Resident, TheHostKeepsWhatDoesNotFitOrSuit) {
    const Scratch scratch;
    SimulatedGpu gpu;
    const auto stays_on_gpu = [&](const std::string& keys, Index most_bytes) {
        const DataSpec spec = spec_with(keys, "[cost]");
        const DataSet data = load_data_set(write_float_arrays(scratch, 5), spec);
        return ResidentInputs::upload(gpu, *data.train, spec, most_bytes) != nullptr;
    };
    const Index needed = bytes_of(Index{12} * 5 * 64);
    EXPECT_TRUE(stays_on_gpu("channels=5", needed));
    EXPECT_FALSE(stays_on_gpu("channels=5", needed / 2));
    EXPECT_FALSE(stays_on_gpu("channels=5 flip=1", needed));
}

}  // namespace
}  // namespace dusknet
