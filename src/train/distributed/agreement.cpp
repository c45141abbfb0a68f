#include "train/distributed/agreement.h"

#include "base/fail.h"
#include "base/files.h"
#include "compute/cpu/threads.h"

namespace dusknet {
namespace {

template <class Value>
std::uint32_t checksum_of(const Value* values, size_t count) {
    return checksum({reinterpret_cast<const char*>(values), count * sizeof(Value)});
}

std::uint32_t fingerprint_input(const Samples& samples, Index sample, const Shape& shape) {
    if (const SparseMatrix* sparse = samples.sparse_inputs()) {
        const SparseRow row = sparse->view().row(sample);
        return checksum_of(row.columns, row.size) + checksum_of(row.values, row.size);
    }
    if (const std::optional<Picture> picture = samples.picture(sample)) {
        const std::vector<std::uint8_t> pixels = picture->view.interleaved_copy();
        return checksum_of(pixels.data(), pixels.size());
    }
    std::vector<float> input(shape.size());
    samples.read(sample, input.data());
    return checksum_of(input.data(), input.size());
}

/// Of the content, since paths may differ between machines.
std::uint32_t fingerprint(const Samples* samples, const Architecture& network) {
    const Index count = samples != nullptr ? samples->size() : 0;
    std::vector<std::uint32_t> sums(2 * count);
    cpu::parallel_rows(count, network.options.input.size(), [&](Range mine) {
        std::vector<float> target(network.output_shape().size());
        for (Index i = mine.begin; i < mine.end; ++i) {
            if (!network.options.target_is_input) {
                samples->targets.read(i, network.output_shape(), target.data());
            }
            sums[2 * i] = fingerprint_input(*samples, i, network.options.input);
            sums[2 * i + 1] = checksum_of(target.data(), target.size());
        }
    });
    return checksum_of(sums.data(), sums.size());
}

void require_same(Communicator& ranks, std::uint32_t mine, std::string_view what) {
    std::vector<double> all(ranks.size);
    all[ranks.rank] = mine;
    ranks.sum(all);
    for (Index rank = 1; rank < ranks.size; ++rank) {
        if (all[rank] != all[0]) {
            fail("rank {} has other {} than rank 0; every rank needs the same", rank, what);
        }
    }
}

}  // namespace

void require_agreement(Communicator& ranks, const Architecture& network, const DataSet& data) {
    if (ranks.size == 1) {
        return;
    }
    require_same(ranks, checksum(network.settings), "keys in its cfg or --set");
    require_same(ranks, fingerprint(data.train.get(), network), "training data");
    require_same(ranks, fingerprint(data.valid.get(), network), "validation data");
    if (network.options.batch < ranks.size) {
        fail("{} has batch={}, which cannot be divided among {} ranks", network.path,
             network.options.batch, ranks.size);
    }
}

std::uint64_t seed_of_root(Communicator& ranks, std::uint64_t own) {
    std::string digits = std::to_string(own);
    ranks.broadcast(digits);
    return std::stoull(digits);
}

void share_checkpoint(Communicator& ranks, Checkpoint& checkpoint) {
    std::string bytes = ranks.is_root() ? encode_checkpoint(checkpoint) : "";
    ranks.broadcast(bytes);
    checkpoint = decode_checkpoint(bytes, "rank 0's state");
}

}  // namespace dusknet
