#include "data/input_array.h"

#include "base/fail.h"
#include "image/levels.h"
#include "image/resize.h"

namespace dusknet {
namespace {

std::string describe_rows(const InputSpec& input) {
    if (input.time_steps > 1) {
        return fmt::format("Nx{}x{} (samples, time steps, inputs)", input.time_steps,
                           input.shape.channels);
    }
    return fmt::format("Nx{} (samples, channels, height, width)", input.shape.text());
}

}  // namespace

InputArray::InputArray(Array array, const InputSpec& spec)
    : array_(std::move(array)), input_(spec), stored_(spec.shape) {
    const Shape& input = spec.shape;
    const std::vector<Index>& lengths = array_.shape();
    const bool pixels = holds_pixels();
    const bool flat = lengths.size() <= 2 || input.pixels() == 1;
    const bool holds_sequences = lengths.size() == 3 && input.height == 1 && !pixels;
    if (!flat && holds_sequences) {
        channels_last_ = holds_sequences_by_step(array_, input, spec);
        stored_ = channels_last_ ? input : Shape{lengths[1], 1, lengths[2]};
    } else if (!flat && lengths.size() == 3) {
        stored_ = {1, lengths[1], lengths[2]};
    } else if (!flat && lengths.size() == 4) {
        const Shape first{lengths[1], lengths[2], lengths[3]};
        const Shape last{lengths[3], lengths[1], lengths[2]};
        channels_last_ =
            first != input && (last == input || !channels_convert(first.channels, input.channels));
        stored_ = channels_last_ ? last : first;
    }
    const bool fits =
        stored_ == input || (pixels && channels_convert(stored_.channels, input.channels));
    if (!fits || array_.row_size() != stored_.size() || stored_.size() == 0) {
        fail("{} is {}, but the network takes {}", array_.path(), array_.shape_text(),
             describe_rows(spec));
    }
    if (array_.rows() == 0) {
        fail("{} holds no samples", array_.path());
    }
    array_.check_finite();
    if (spec.kind == InputKind::ids) {
        check_ids();
    }
}

bool InputArray::holds_pixels() const {
    return array_.type() == uint8_type && !input_.is_sequence();
}

void InputArray::check_ids() const {
    std::vector<float> ids(input_.shape.size());
    for (Index row = 0; row < array_.rows(); ++row) {
        read(row, ids.data());
        input_.check(ids.data(), std::ssize(ids), array_.path());
    }
}

std::optional<ImageView> InputArray::pixels(Index row) const {
    if (!holds_pixels()) {
        return std::nullopt;
    }
    const auto view = channels_last_ ? ImageView::interleaved : ImageView::planar;
    return view(stored_, array_.row_bytes(row));
}

void InputArray::read(Index row, float* input) const {
    if (const std::optional<ImageView> view = pixels(row)) {
        input_.fit(*view, input);
        return;
    }
    if (channels_last_) {
        array_.read(row * stored_.size(), stored_.size(), input);
    } else {
        read_planar(array_, row, stored_, input);
    }
    if (const LevelRanges& ranges = input_.levels; !ranges.empty() && array_.is_integer()) {
        for (Index i = 0; i < stored_.size(); ++i) {
            input[i] = scale_level(input[i], ranges[i % std::ssize(ranges)]);
        }
        input_.normalization.apply(stored_, input);
    }
}

bool holds_sequences_by_step(const Array& array, const Shape& shape, const InputSpec& input) {
    return shape.height == 1 && (shape.width != shape.channels || input.time_steps > 1) &&
           array.shape() == std::vector{array.rows(), shape.width, shape.channels};
}

void read_planar(const Array& array, Index row, const Shape& shape, float* values) {
    const Index planes = shape.pixels() == 1 ? 1 : shape.channels;
    const Index plane_size = shape.size() / planes;
    for (Index plane = 0; plane < planes; ++plane) {
        array.read(row * shape.size() + plane * plane_size, plane_size, values + plane, planes);
    }
}

}  // namespace dusknet
