#include "compute/cpu/convolution/chain.h"

#include <array>
#include <cstring>

#include "base/lists.h"
#include "compute/cpu/simd/sliding_window.h"

namespace dusknet::cpu {
namespace {

Index row_floats(const Shape& tensor) {
    return tensor.width * tensor.channels;
}

/// The rows of one image's input that these rows of its output read.
Range input_rows(const ConvolutionShape& shape, Range rows) {
    const WindowAxis& axis = shape.window.y;
    const auto inside = [&](Index row) {
        return std::clamp<Index>(row, 0, shape.input.height);
    };
    return {inside(axis.input_at(rows.begin)), inside(axis.input_at(rows.end - 1) + axis.extent())};
}

/// Some neighbouring rows of one image of a tensor between two links.
class RowBuffer {
public:
    RowBuffer() = default;
    RowBuffer(float* memory, Index row_floats) : memory_(memory), row_floats_(row_floats) {}

    /// Moves on to `wanted`, keeping the rows that it has already. Returns those that it lacks.
    Range advance(Range wanted) {
        const Range kept{wanted.begin, std::max(held_.end, wanted.begin)};
        if (kept.size() > 0) {
            std::memmove(memory_, image() + kept.begin * row_floats_,
                         bytes_of(kept.size() * row_floats_));
        }
        held_ = wanted;
        return {kept.end, wanted.end};
    }

    /// Where the whole image would start, which is how kernels address it.
    float* image() const {
        return memory_ - held_.begin * row_floats_;
    }

private:
    float* memory_ = nullptr;
    Index row_floats_ = 0;
    Range held_;
};

/// A link's operands, with the tensors that are whole at their first image.
struct LinkOperands {
    const float* source;
    const float* packed;
    CorrelatorOutput output;
};

using ChainOperands = std::array<LinkOperands, ConvolutionChain::longest>;
using RowBuffers = std::array<RowBuffer, ConvolutionChain::longest>;

/// Each worker's part of the workspace holds a buffer for each link's output but the last's, and
/// then the kernels' scratch memory.
class BandChain final : public ConvolutionChain {
public:
    BandChain(const std::vector<ChainLink>& links, Index batch, Index workers)
        : links_(links), last_(std::ssize(links) - 1), workers_(workers) {
        const Index floats_for_band = l2_budget_floats() / 2;
        const Index rows_of_worker = divide_up(batch * output().height, workers);
        const Index most_rows = std::min(output().height, rows_of_worker);
        while (band_rows_ < most_rows &&
               place_buffers(band_rows_ + sliding_lines) <= floats_for_band) {
            band_rows_ += sliding_lines;
        }
        scratch_offset_ = place_buffers(band_rows_);
        for (const ChainLink& link : links_) {
            worker_floats_ = std::max(worker_floats_,
                                      scratch_offset_ + aligned(link.correlator->scratch_size()));
        }
    }

    Index workspace_size() const override {
        return workers_ * worker_floats_;
    }

    void forward(std::span<const ConvolutionForward> given, Span workspace) const override {
        ChainOperands operands{};
        for (Index i = 0; i <= last_; ++i) {
            operands[i].packed = given[i].packed_weights.read();
            operands[i].output.epilogue = resolve(given[i].epilogue);
        }
        operands[0].source = given[0].x.read();
        operands[last_].output.target = given[last_].y.overwrite();
        // As in Correlator::run(), the workers share out the whole workspace.
        float* memory = workspace.overwrite();
        const Index stride = workspace.size() / workers_ / aligned(1) * aligned(1);

        // A task computes again the rows that it shares with its neighbours, so tasks are long.
        constexpr Index rows_worth_a_task = 64;
        const Index height = output().height;
        const Index rows = given[0].batch * height;
        const Index tasks = workers_ * std::clamp<Index>(rows / workers_ / rows_worth_a_task, 1,
                                                         most_tasks_per_thread);
        run_tasks(tasks, workers_, [=, this](const Task& task) {
            for (Range mine = share(rows, task.index, tasks); mine.size() > 0;) {
                const Index top = mine.begin % height;
                const Index count = std::min(mine.size(), height - top);
                run_image(at_image(operands, mine.begin / height), {top, top + count},
                          memory + task.thread * stride);
                mine.begin += count;
            }
        });
    }

private:
    const Shape& output() const {
        return links_.back().shape.output;
    }

    /// Lays out the buffers for bands of so many output rows, and returns their total size.
    Index place_buffers(Index rows) {
        Index floats = 0;
        for (Index i = last_; i > 0; --i) {
            const ConvolutionShape& shape = links_[i].shape;
            rows = std::min((rows - 1) * shape.window.y.stride + shape.window.y.extent(),
                            shape.input.height);
            buffer_offsets_[i - 1] = floats;
            floats += aligned(rows * row_floats(shape.input));
        }
        return floats;
    }

    ChainOperands at_image(ChainOperands operands, Index image) const {
        CorrelatorOutput& last = operands[last_].output;
        operands[0].source += image * links_[0].shape.input.size();
        last.target += image * output().size();
        last.epilogue = epilogue_at(last.epilogue, image * output().size(), 0);
        return operands;
    }

    void run_image(const ChainOperands& operands, Range rows, float* memory) const {
        RowBuffers buffers;
        for (Index i = 0; i < last_; ++i) {
            buffers[i] = {memory + buffer_offsets_[i], row_floats(links_[i].shape.output)};
        }
        for (Index top = rows.begin; top < rows.end; top += band_rows_) {
            run_band(operands, {top, std::min(top + band_rows_, rows.end)}, buffers,
                     memory + scratch_offset_);
        }
    }

    /// Works back from the band to the rows that each link must add, and then computes those.
    void run_band(ChainOperands operands, Range band, RowBuffers& buffers, float* scratch) const {
        std::array<Range, longest> rows{};
        rows[last_] = band;
        for (Index i = last_; i > 0 && rows[i].size() > 0; --i) {
            rows[i - 1] = buffers[i - 1].advance(input_rows(links_[i].shape, rows[i]));
            operands[i].source = operands[i - 1].output.target = buffers[i - 1].image();
        }
        for (Index i = 0; i <= last_; ++i) {
            // In a 1x1 convolution, each pixel is a line.
            const ConvolutionShape& shape = links_[i].shape;
            const Index lines = shape.is_pointwise() ? shape.output.width : 1;
            links_[i].correlator->run_lines({rows[i].begin * lines, rows[i].end * lines},
                                            operands[i].source, operands[i].packed,
                                            operands[i].output, scratch);
        }
    }

    std::vector<ChainLink> links_;
    Index last_;
    Index workers_;
    Index band_rows_ = sliding_lines;
    std::array<Index, longest> buffer_offsets_{};
    Index scratch_offset_ = 0;
    Index worker_floats_ = 0;
};

/// Whether there is one depthwise layer, and at most one 1x1 layer on either side of it.
bool surrounds_depthwise(const std::vector<ChainLink>& links) {
    std::string pattern;
    for (const auto& [shape, correlator] : links) {
        const bool mixes_all = shape.is_pointwise() && shape.groups == 1;
        pattern += shape.is_depthwise() ? 'D' : mixes_all ? 'P' : '?';
    }
    return pattern == "PDP" || pattern == "PD" || pattern == "DP";
}

}  // namespace

std::unique_ptr<ConvolutionChain> chain_in_bands(const std::vector<ChainLink>& links, Index batch) {
    if (!surrounds_depthwise(links)) {
        return nullptr;
    }
    const Index weights = sum_of(links, [](const auto& link) { return link.shape.weight_count(); });
    // Each band reads all the weights. And with fewer rows, a thread would spend too long on those
    // that it shares with its neighbours.
    constexpr Index least_rows_of_thread = 5;
    const Index rows = batch * links.back().shape.output.height;
    if (weights > 2 * l2_budget_floats() || rows < least_rows_of_thread * thread_count()) {
        return nullptr;
    }
    return std::make_unique<BandChain>(links, batch, thread_count());
}

}  // namespace dusknet::cpu
