#pragma once

#include <span>

#include "compute/cpu/convolution/work_partition.h"

namespace dusknet::cpu {

/// Where the sums go. With `accumulate` they are added to the target, and otherwise replace it.
struct CorrelatorOutput {
    float* target = nullptr;
    bool accumulate = false;
    RawEpilogue epilogue{};
    float* mean = nullptr;  // if given, these receive each target channel's mean and variance
    float* variance = nullptr;
};

/// Computes a Correlation, looping over each worker's bands and, within a band, over its panels. A
/// subclass supplies the arithmetic for one panel of one band. That output is then still in the
/// cache, so this class at once sums its batch statistics, and applies any activation that the
/// micro-kernel could not apply in registers.
class Correlator {
public:
    virtual ~Correlator() = default;

    /// The size of the packed weights. Like the other sizes, it is in floats.
    Index packed_size() const {
        return aligned(packed_depth_ * partition_.packed_columns());
    }

    Index workspace_size() const;

    /// Rearranges the layer's weights panel by panel, into the form that run() takes as `packed`.
    void pack(const float* weights, float* packed, float* workspace) const;

    void run(Index batch, const float* source, const float* packed, const CorrelatorOutput& output,
             std::span<float> workspace) const;

    /// Computes only these lines, on the calling thread, and takes no statistics. It touches no
    /// other part of the target, and no rows of the source but those under the lines.
    void run_lines(Range lines, const float* source, const float* packed,
                   const CorrelatorOutput& output, float* scratch) const;

    /// The floats of scratch memory that one worker needs.
    virtual Index scratch_size() const {
        return 0;
    }

protected:
    /// The arguments of compute(), for one panel of one band.
    struct BandPanel {
        Range band;
        const ChannelPanel& panel;
        const float* source;   // the whole tensor
        const float* weights;  // the panel's, packed
        bool weights_are_cached;
        Prefetch& prefetch;  // its `weights` are those of the next panel
        Destination target;  // the whole tensor
        float* scratch;
    };

    /// Each cell of `grid` produces `tile` x `tile` target pixels. The packed weights of a panel
    /// have `packed_depth` rows of its width.
    Correlator(const Correlation& correlation, const WindowGrid& grid, Index tile,
               Index packed_depth, Index batch, Index band_cells);

    virtual void pack_weights(const ChannelPanel& panel, const float* weights, float* packed,
                              float* scratch) const;

    /// Does the work that all of a band's panels share, such as padding or transforming the input.
    /// It leaves its results in `scratch`.
    virtual void prepare_band(const float* /*source*/, Range /*band*/, float* /*scratch*/) const {}

    virtual void compute(const BandPanel& piece) const = 0;

    Correlation correlation_;
    WindowGrid grid_;
    WindowGrid target_grid_;
    Index tile_;
    Index packed_depth_;
    WorkPartition partition_;
    Index line_parts_;

private:
    /// Calls compute(), and then applies an epilogue that the micro-kernel could not.
    void finish_panel(const BandPanel& piece, const RawEpilogue& epilogue) const;
};

}  // namespace dusknet::cpu
