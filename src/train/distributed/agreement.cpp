#include "train/distributed/agreement.h"

#include "base/checksum.h"
#include "base/fail.h"
#include "base/files.h"
#include "data/fingerprint.h"

namespace dusknet {
namespace {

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
    require_same(ranks, checksum(network.settings), "keys in its cfg or options");
    require_same(ranks, fingerprint(data.train.get(), network.data), "training data");
    require_same(ranks, fingerprint(data.valid.get(), network.data), "validation data");
    if (network.options.batch < ranks.size) {
        fail("{} has batch={}, which cannot be divided among {} ranks", network.path,
             network.options.batch, ranks.size);
    }
}

std::uint64_t seed_of_root(Communicator& ranks, std::uint64_t own) {
    std::string digits = std::to_string(own);
    ranks.broadcast(digits, 0);
    return std::stoull(digits);
}

void share_checkpoint(Communicator& ranks, const Layers& layers, Checkpoint& checkpoint) {
    std::string bytes = ranks.is_root() ? encode_checkpoint(checkpoint) : "";
    ranks.broadcast(bytes, 0);
    checkpoint = decode_checkpoint(bytes, "rank 0's state", layers);
}

}  // namespace dusknet
