// The masks, keypoints and angles of a detector's graph, in the forms that Ultralytics gives them.

#include <numbers>

#include "compute/formulas/turned_coding.h"
#include "convert/onnx/probed_levels.h"

namespace dusknet {

std::vector<FigureForm> FigureForm::all_for(Index channels, Index prototypes) {
    std::vector<FigureForm> forms;
    if (prototypes > 0) {
        forms.resize(channels == prototypes ? 1 : 0, {FigureKind::mask});
        return forms;
    }
    if (channels == 1) {
        return {{.kind = FigureKind::angle, .is_squashed = true}, {FigureKind::angle}};
    }
    for (const Index in_point : {3, 2}) {
        if (channels % in_point == 0) {
            forms.push_back({FigureKind::keypoints, in_point, 2, 0});
            forms.push_back({FigureKind::keypoints, in_point, 1, 0.5F});
        }
    }
    return forms;
}

std::string FigureForm::key() const {
    return kind == FigureKind::mask ? "masks"
                                    : (kind == FigureKind::angle ? "angles" : "keypoints");
}

void FigureForm::add_to_row(const ProbedLevel& level, Index pixel, std::vector<float>& row) const {
    const ProbedLayer& numbers = level.layers.back();
    const Pixel cell = pixel_at(level.grid(), pixel);
    const auto place = [&](Index axis, float cells) {
        return (static_cast<float>(axis == 0 ? cell.x : cell.y) + cells) *
               (axis == 0 ? level.cell_width : level.cell_height);
    };
    for (Index channel = 0; channel < numbers.shape.channels; ++channel) {
        const float number = numbers.at(channel, pixel);
        if (kind == FigureKind::keypoints) {
            const Index field = channel % in_point;
            row.push_back(field == 2 ? logistic_of(number) : place(field, origin + reach * number));
        } else {
            row.push_back(is_squashed ? (logistic_of(number) - 0.25F) * std::numbers::pi_v<float>
                                      : number);
        }
    }
    if (kind == FigureKind::angle) {
        const Turned<float> box =
            turn_about_cell(row.data(), place(0, 0.5F), place(1, 0.5F), row.back());
        row[0] = box.x;
        row[1] = box.y;
    }
}

Index FigureForm::convert(Index layer, Draft& draft) const {
    if (is_squashed) {
        constexpr float half_turn = std::numbers::pi_v<float>;
        return draft.affine(draft.activation(layer, Activation::logistic), {half_turn},
                            {-half_turn / 4});
    }
    if (kind != FigureKind::keypoints) {
        return layer;
    }
    constexpr float surely_seen = 20;
    const float scale = reach / AnchorFreeHead::keypoint_reach;
    const float shift = (origin - 0.5F) / AnchorFreeHead::keypoint_reach;
    std::vector<Index> filters;
    std::vector<float> scales;
    std::vector<float> shifts;
    for (Index x = 0; x < draft.shape_of(layer).channels; x += in_point) {
        filters.insert(filters.end(), {x, x + 1, in_point == 3 ? x + 2 : -1});
        scales.insert(scales.end(), {scale, scale, 1});
        shifts.insert(shifts.end(), {shift, shift, in_point == 3 ? 0 : surely_seen});
    }
    if (in_point == 2 && !draft.has_separable_filters(layer)) {
        throw Error("its keypoints cannot be given scores");
    }
    return draft.affine(in_point == 2 ? draft.with_filters(layer, filters) : layer, scales, shifts);
}

}  // namespace dusknet
