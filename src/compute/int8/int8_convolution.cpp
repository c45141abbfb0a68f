#include "compute/int8/int8_convolution.h"

#include <numeric>

namespace dusknet {
namespace {

cpu::Correlation in_int8_panels(const ConvolutionShape& shape) {
    cpu::Correlation correlation = cpu::forward_correlation(shape);
    correlation.panel_width = cpu::sums_stride;
    return correlation;
}

Index int8_band_cells(const ConvolutionShape& shape) {
    const Index widest = std::max(shape.input.channels, shape.output.channels);
    const Index fitting = bytes_of(cpu::l2_budget_floats()) / 2 / widest;
    return std::clamp<Index>(fitting, 240, shape.is_depthwise() ? 4000 : 960);
}

/// The packed memory starts with three arrays that have a value for each filter.
template <class Float>
struct PackedFilters {
    Float* factors;
    Float* shifts;
    Float* starts;   // 32-bit integers
    Float* weights;  // bytes

    PackedFilters(Float* packed, Index filters)
        : factors(packed),
          shifts(factors + filters),
          starts(shifts + filters),
          weights(starts + filters) {}
};

}  // namespace

std::unique_ptr<Int8Convolution> Int8Convolution::plan(
    const ConvolutionShape& shape, Index batch, const QuantizedWeights& weights, Coding input,
    const std::optional<cpu::DotKernel>& kernel) {
    if (shape.is_depthwise()) {
        return plan_depthwise_int8(shape, batch, weights, input);
    }
    return plan_direct_int8(shape, batch, weights, input,
                            kernel.value_or(cpu::choose_dot_kernel(weights.summed_steps)));
}

Int8Convolution::Int8Convolution(const ConvolutionShape& shape, Index batch,
                                 const QuantizedWeights& weights, Coding input)
    : shape_(shape),
      weights_(weights),
      input_(input),
      correlation_(in_int8_panels(shape)),
      partition_(correlation_, correlation_.source, batch, int8_band_cells(shape),
                 shape.weight_count(), cpu::most_tasks_per_thread),
      input_floats_(floats_for_bytes(batch * shape.input.size())) {}

Index Int8Convolution::packed_size() const {
    return 3 * padded_filters() + floats_for_bytes(padded_filters() * packed_bytes_per_filter());
}

Index Int8Convolution::workspace_size() const {
    return partition_.workers() * (aligned(scratch_size()) + aligned(1)) + input_floats_;
}

void Int8Convolution::pack(const CodedEpilogue& epilogue, Span packed) const {
    const PackedFilters to(packed.overwrite(), padded_filters());
    std::fill_n(to.factors, packed_size(), 0.0F);
    const Index depth = shape_.fan_in();
    const float factor = epilogue.input_factor();
    cpu::parallel_rows(shape_.output.channels, depth, [&](Range filters) {
        for (Index filter = filters.begin; filter < filters.end; ++filter) {
            const std::int8_t* values = &weights_.values[filter * depth];
            to.factors[filter] = input_.scale * weights_.scales[filter] * factor;
            to.shifts[filter] = weights_.biases[filter] * factor;
            reinterpret_cast<std::int32_t*>(to.starts)[filter] =
                (input_offset() - input_.zero_point) * std::accumulate(values, values + depth, 0);
            pack_filter(filter, reinterpret_cast<std::int8_t*>(to.weights));
        }
    });
}

void Int8Convolution::forward(Index batch, CodedSpan x, Span packed, const CodedEpilogue& epilogue,
                              Span workspace) const {
    Index scratch_floats = workspace.size();
    if (!x.coding) {
        scratch_floats = (scratch_floats - input_floats_) / aligned(1) * aligned(1);
        const CodedSpan quantized{workspace.from(scratch_floats), input_};
        recode(batch * shape_.input.size(), x, {.y = quantized});
        x = quantized;
    }
    const Index scratch_stride = scratch_floats / partition_.workers() / aligned(1) * aligned(1);
    float* const scratch = workspace.modify();
    const std::uint8_t* const bytes = x.bytes();
    const PackedFilters from(packed.read(), padded_filters());
    cpu::Requantization output = epilogue.resolve();
    output.factors = from.factors;
    output.shifts = from.shifts;
    partition_.run(batch, [&](const cpu::WorkerJob& job) {
        float* mine = scratch + job.worker * scratch_stride;
        partition_.for_each_band(job, [&](Range band, Range /*next*/) {
            if (!job.has_prepared(band)) {
                prepare_band(bytes, band, mine);
            }
            for (Index panel = job.panels.begin; panel < job.panels.end; ++panel) {
                compute({band, partition_.panels()[panel].channels, bytes,
                         reinterpret_cast<const std::int32_t*>(from.starts),
                         reinterpret_cast<const std::int8_t*>(from.weights), output, mine});
            }
        });
    });
}

void Int8Convolution::finish(const BandPanel& piece, Index first, Index pixels,
                             const std::int32_t* sums) const {
    const Index row = piece.band.begin * correlation_.target.width + first;
    cpu::requantize({{row, row + pixels}, piece.channels, shape_.output.channels}, sums,
                    piece.output);
}

}  // namespace dusknet
