#pragma once

#include "compute/cpu/convolution/work_partition.h"

namespace dusknet::cpu {

struct CorrelatorOutput {
    float* target = nullptr;
    bool accumulate = false;
    RawEpilogue epilogue{};
    float* mean = nullptr;  // if given, these receive the target's moments
    float* variance = nullptr;
};

/// Computes a Correlation band by band, and each band panel by panel. What a panel has just
/// written is still in the cache, so its statistics and slow activations are done there and then.
class Correlator {
public:
    virtual ~Correlator() = default;

    Index packed_size() const {
        return aligned(packed_depth_ * partition_.packed_columns());
    }

    Index workspace_size() const;

    void pack(const float* weights, float* packed, float* workspace) const;

    void run(Index batch, const float* source, const float* packed, const CorrelatorOutput& output,
             float* workspace) const;

protected:
    /// One panel of one band.
    struct BandPanel {
        Range band;
        const ChannelPanel& panel;
        const float* source;   // as prepare_band returned it
        const float* weights;  // the panel's, packed
        bool weights_are_cached;
        Prefetch& prefetch;  // its weights are the next panel's
        Destination target;  // the whole tensor
        float* scratch;
    };

    /// Each cell of `grid` gives `tile` x `tile` pixels. A panel packs to `packed_depth` rows.
    Correlator(const Correlation& correlation, const WindowGrid& grid, Index tile,
               Index packed_depth, Index batch, Index band_cells);

    /// In floats, for one worker.
    virtual Index scratch_size() const {
        return 0;
    }

    virtual void pack_weights(const ChannelPanel& panel, const float* weights, float* packed,
                              float* scratch) const;

    /// Does the work that all of a band's panels share.
    virtual const float* prepare_band(const float* source, Range /*band*/,
                                      float* /*scratch*/) const {
        return source;
    }

    virtual void compute(const BandPanel& piece) const = 0;

    Correlation correlation_;
    WindowGrid grid_;
    WindowGrid target_grid_;
    Index tile_;
    Index packed_depth_;
    WorkPartition partition_;
};

}  // namespace dusknet::cpu
