#include "data/fingerprint.h"

#include <fmt/format.h>

#include "base/checksum.h"
#include "base/files.h"
#include "compute/cpu/threads.h"

namespace dusknet {
namespace {

template <class Value>
std::uint32_t checksum_of(const Value* values, size_t count) {
    return checksum({reinterpret_cast<const char*>(values), count * sizeof(Value)});
}

std::uint32_t fingerprint_input(const Samples& samples, Index sample, const Shape& shape) {
    if (const SparseView* sparse = samples.sparse_inputs()) {
        const SparseRow row = sparse->row(sample);
        return checksum_of(row.columns, row.size) + checksum_of(row.values, row.size);
    }
    if (const std::optional<SharedImage> image = samples.pixels(sample)) {
        const std::vector<std::uint8_t> pixels = image->view.interleaved_copy();
        return checksum_of(pixels.data(), pixels.size());
    }
    std::vector<float> input(shape.size());
    samples.read(sample, input.data());
    return checksum_of(input.data(), input.size());
}

}  // namespace

std::uint32_t fingerprint(const Samples* samples, const DataSpec& spec) {
    const Index count = samples != nullptr ? samples->size() : 0;
    if (count == 0) {
        return checksum({});
    }
    // Checkpoints hold a table's fingerprint, so its classes must stay in dense form.
    const Targets& targets = *samples->targets;
    DataSpec plain = spec;
    plain.augmentation = {};
    const TargetSpec form = targets.classes() > 0
                                ? TargetSpec{TargetKind::dense, spec.targets.shape}
                                : targets.form_for(plain);
    std::vector<std::uint32_t> sums(2 * count);
    cpu::parallel_rows(count, spec.input.shape.size(), [&](Range mine) {
        for (Index i = mine.begin; i < mine.end; ++i) {
            std::vector<float> target(form.floats());
            targets.read(i, form, target.data());
            sums[2 * i] = fingerprint_input(*samples, i, spec.input.shape);
            sums[2 * i + 1] = checksum_of(target.data(), target.size());
        }
    });
    return checksum_of(sums.data(), sums.size());
}

std::uint32_t fingerprint_run(const DataSet& data, const DataSpec& spec) {
    std::string text;
    for (const std::string& name : data.names.names) {
        text += name + '\n';
    }
    text += data.train->targets->digest();
    if (data.encoding.is_of_table()) {
        text += std::to_string(fingerprint(data.train.get(), spec));
    }
    return checksum(text);
}

}  // namespace dusknet
