#include "convert/onnx/detector_head.h"

#include <fmt/ranges.h>

#include <utility>

#include "convert/onnx/probed_levels.h"

namespace dusknet {
namespace {

/// How the table gives a box. YOLOX's own exports leave it to the caller to decode.
enum class BoxForm { centre_and_size, corners, undecoded };

std::vector<float> box_of_cell(const ProbedLevel& level, Index pixel, BoxForm form) {
    const ProbedLayer& boxes = level.layers[0];
    const Index bins = boxes.shape.channels / 4;
    std::vector<float> logits(boxes.shape.channels);
    for (Index channel = 0; channel < std::ssize(logits); ++channel) {
        logits[channel] = boxes.at(channel, pixel);
    }
    if (form == BoxForm::undecoded) {
        return logits;
    }
    const Pixel cell = pixel_at(level.grid(), pixel);
    const bool has_offsets = level.coding == BoxCoding::offsets;
    std::vector<float> box(4);
    for (const Index axis : {0, 1}) {
        const auto distance = [&](Index edge) {
            return bins == 1 ? logits[edge]
                             : BinDistribution(&logits[edge * bins], static_cast<int>(bins)).mean();
        };
        const float unit = axis == 0 ? level.cell_width : level.cell_height;
        const float offset =
            has_offsets ? logits[axis] : (1 + distance(axis + 2) - distance(axis)) / 2;
        const float centre = unit * (static_cast<float>(axis == 0 ? cell.x : cell.y) + offset);
        const float size =
            unit * (has_offsets ? std::exp(logits[axis + 2]) : distance(axis) + distance(axis + 2));
        box[axis] = form == BoxForm::corners ? centre - size / 2 : centre;
        box[axis + 2] = form == BoxForm::corners ? centre + size / 2 : size;
    }
    return box;
}

/// Whether the table has the level's cells, if its layers are the boxes, the scores, any
/// objectness and any figures.
bool holds_cells(const BoxTable& table, const ProbedLevel& level, BoxForm form) {
    const std::vector<ProbedLayer>& layers = level.layers;
    const Index classes = layers[1].shape.channels;
    const bool has_objectness = level.has_objectness();
    const bool has_figures = level.figure.kind != FigureKind::none;
    const bool lists_objectness = has_objectness && table.fields() == classes + 5;
    if (layers[0].shape.channels % 4 != 0 || (has_objectness && layers[2].shape.channels != 1) ||
        (form == BoxForm::undecoded && (!lists_objectness || layers[0].shape.channels != 4))) {
        return false;
    }
    for (Index pixel = 0; pixel < level.grid().pixels(); ++pixel) {
        std::vector<float> row = box_of_cell(level, pixel, form);
        const float objectness = has_objectness ? layers[2].squashed(0, pixel) : 1;
        if (lists_objectness) {
            row.push_back(objectness);
        }
        for (Index number = 0; number < classes; ++number) {
            row.push_back(layers[1].squashed(number, pixel) * (lists_objectness ? 1 : objectness));
        }
        if (has_figures) {
            level.figure.add_to_row(level, pixel, row);
        }
        if (!table.holds(pixel, row)) {
            return false;
        }
    }
    return true;
}

/// Puts the level's layers in the order of their roles. Returns its rows, or 0 if no order fits.
Index match_anchor_free(const BoxTable& table, ProbedLevel& level, BoxForm form) {
    const auto by_number = [](const ProbedLayer& a, const ProbedLayer& b) {
        return a.layer < b.layer;
    };
    if (level.layers.size() != 2 && level.layers.size() != 3) {
        return 0;
    }
    std::sort(level.layers.begin(), level.layers.end(), by_number);
    do {
        const bool has_bins = level.grid().channels != 4;
        std::vector<FigureForm> figures(level.prototypes ? 0 : 1);
        if (level.layers.size() == 3) {
            const Index prototypes = level.prototypes ? level.prototypes->shape.channels : 0;
            std::ranges::copy(FigureForm::all_for(level.layers[2].shape.channels, prototypes),
                              std::back_inserter(figures));
        }
        for (const FigureForm& figure : figures) {
            for (const BoxCoding coding :
                 {BoxCoding::offsets, BoxCoding::distances, BoxCoding::distribution}) {
                level.figure = figure;
                level.coding = coding;
                if (has_bins == (coding == BoxCoding::distribution) &&
                    holds_cells(table, level, form)) {
                    return level.grid().pixels();
                }
            }
        }
    } while (std::next_permutation(level.layers.begin(), level.layers.end(), by_number));
    return 0;
}

/// YOLOv5's head, which is [yolo] with new_coords=1 and scale_x_y=2. Finds the level's anchors.
/// Returns its rows, or 0 if it does not fit.
Index match_anchored(const BoxTable& table, ProbedLevel& level) {
    const ProbedLayer& layer = level.layers[0];
    const Index fields = table.fields();
    if (fields < 6 || layer.shape.channels % fields != 0) {
        return 0;
    }
    level.anchors.clear();
    Index row = 0;
    for (Index first = 0; first < layer.shape.channels; first += fields) {
        const auto stretch = [&](Index field, Index pixel) {
            return 4 * layer.squashed(first + field, pixel) * layer.squashed(first + field, pixel);
        };
        const float width = table.at(row, 2) / stretch(2, 0);
        const float height = table.at(row, 3) / stretch(3, 0);
        level.anchors.insert(level.anchors.end(), {width, height});
        for (Index pixel = 0; pixel < layer.shape.pixels(); ++pixel) {
            const auto centre = [&](Index field, Index cell) {
                return static_cast<float>(cell) + 2 * layer.squashed(first + field, pixel) - 0.5F;
            };
            const Pixel cell = pixel_at(layer.shape, pixel);
            std::vector<float> expected{centre(0, cell.x) * level.cell_width,
                                        centre(1, cell.y) * level.cell_height,
                                        stretch(2, pixel) * width, stretch(3, pixel) * height};
            for (Index field = 4; field < fields; ++field) {
                expected.push_back(layer.squashed(first + field, pixel));
            }
            if (!table.holds(row++, expected)) {
                return 0;
            }
        }
    }
    return row;
}

/// Whether the table is the levels' rows, in any order of levels. Leaves them in that order.
bool match_levels(BoxTable table, std::vector<ProbedLevel>& levels, BoxForm form) {
    const size_t layers_in_level = levels[0].layers.size();
    for (auto next = levels.begin(); next != levels.end(); ++next) {
        Index rows = 0;
        for (auto level = next; level != levels.end() && rows == 0; ++level) {
            if (level->layers.size() == layers_in_level) {
                rows = layers_in_level == 1 ? match_anchored(table, *level)
                                            : match_anchor_free(table, *level, form);
            }
            std::iter_swap(next, rows > 0 ? level : next);
        }
        if (rows == 0) {
            return false;
        }
        table.first_row += rows;
    }
    return table.first_row == table.rows() &&
           std::ranges::all_of(levels, [&](const ProbedLevel& level) {
               return level.coding == levels[0].coding &&
                      level.figure.kind == levels[0].figure.kind;
           });
}

/// `outputs` are each convolution with its probe. There are no levels if they are anything else.
std::vector<ProbedLevel> group_by_grid(const GraphValues& outputs, const Draft& draft) {
    std::vector<ProbedLevel> levels;
    for (size_t i = 0; i + 1 < outputs.size(); i += 2) {
        const Shape shape = draft.shape_of(outputs[i].layer);
        const auto& probe = outputs[i + 1].constant;
        if (outputs[i].layer == network_input || !probe ||
            std::ssize(probe->values) < shape.size()) {
            return {};
        }
        auto level = std::find_if(levels.begin(), levels.end(), [&](const ProbedLevel& known) {
            return known.grid().height == shape.height && known.grid().width == shape.width;
        });
        if (level == levels.end()) {
            level = levels.insert(
                level, {{},
                        static_cast<float>(draft.input.width) / static_cast<float>(shape.width),
                        static_cast<float>(draft.input.height) / static_cast<float>(shape.height)});
        }
        level->layers.push_back({outputs[i].layer, shape, probe->values.data()});
    }
    if (outputs.size() % 2 == 1) {
        const GraphValue& last = outputs.back();
        if (last.constant || last.layer == network_input ||
            !last.view.has_channels_at(1, draft.shape_of(last.layer))) {
            return {};
        }
        for (ProbedLevel& level : levels) {
            level.prototypes = {last.layer, draft.shape_of(last.layer), nullptr};
        }
    }
    return levels;
}

/// A class that is new to a fitted detector starts as unlikely everywhere.
void start_new_classes_low(Draft& draft, Index layer) {
    if (layer != network_input && !draft.is_general(layer)) {
        draft.layers[layer].keys.insert(draft.layers[layer].keys.end(),
                                        {"init_value=0.1", "bias_value=-4"});
    }
}

void draft_yolo_layers(const std::vector<ProbedLevel>& levels, Index classes, Draft& draft) {
    std::vector<float> anchors;
    for (const ProbedLevel& level : levels) {
        anchors.insert(anchors.end(), level.anchors.begin(), level.anchors.end());
    }
    Index next_anchor = 0;
    for (const ProbedLevel& level : levels) {
        std::vector<Index> mask(level.anchors.size() / 2);
        std::generate(mask.begin(), mask.end(), [&] { return next_anchor++; });
        start_new_classes_low(draft, level.layers[0].layer);
        draft.outputs.push_back(draft.add(
            {"yolo",
             {draft.activation(level.layers[0].layer, Activation::logistic)},
             level.grid(),
             {fmt::format("classes={}", classes), fmt::format("num={}", anchors.size() / 2),
              fmt::format("anchors={:.5g}", fmt::join(anchors, ",")),
              fmt::format("mask={}", fmt::join(mask, ",")), "new_coords=1", "scale_x_y=2",
              "iou_loss=ciou", "iou_normalizer=0.05", "iou_thresh=0.2", "ignore_thresh=0.7",
              "max_delta=2", "jitter=0.2"}}));
    }
}

void draft_matched_head(const std::vector<ProbedLevel>& levels, const BoxTable& table, BoxForm form,
                        SourceModel& source) {
    const size_t layers_in_level = levels[0].layers.size();
    if (layers_in_level == 1) {
        draft_yolo_layers(levels, table.fields() - 5, source.draft);
    } else {
        draft_detect_layer(levels, source.draft);
    }
    source.preprocessing = {{"resize", {"letterbox", ""}}, {"antialias", {"1", ""}}};
    if (levels[0].has_objectness() && table.fields() == levels[0].layers[1].shape.channels + 5) {
        source.preprocessing.insert({{"bgr", {"1", ""}}, {"std", {"0.00392157", ""}}});
        source.notes.emplace_back(
            "Its head is YOLOX's, which takes blue first and pixels from 0 to 255. YOLOX 0.1.0 "
            "needs other keys: remove bgr, and set ImageNet's mean and std.");
    }
    if (form == BoxForm::undecoded) {
        source.notes.emplace_back(
            "The graph leaves its boxes undecoded, so they are taken to be as YOLOX has them. "
            "Check that by drawing them on a photo.");
    }
}

bool draft_grid_head(const GraphValues& outputs, SourceModel& source) {
    const auto convolutions = std::ranges::find_if(outputs, [](const GraphValue& output) {
        return !output.constant || output.constant->values.empty();
    });
    const GraphValues results(outputs.begin(), convolutions);
    std::vector<ProbedLevel> levels = group_by_grid({convolutions, outputs.end()}, source.draft);
    if (results.empty() || levels.empty()) {
        return false;
    }
    if (draft_nanodet_head(results, levels, source) ||
        draft_fastestdet_head(results, levels, source)) {
        return true;
    }
    for (const BoxForm form : {BoxForm::centre_and_size, BoxForm::corners, BoxForm::undecoded}) {
        for (const bool has_fields_first : {true, false}) {
            const BoxTable table{*results[0].constant, has_fields_first};
            if (results[0].rank() == 3 && match_levels(table, levels, form)) {
                draft_matched_head(levels, table, form, source);
                return true;
            }
        }
    }
    return false;
}

}  // namespace

Index add_detect_layer(DraftLayer head, Draft& draft) {
    const size_t roles = head.input_keys.size();
    const std::vector<Index> all = std::exchange(head.inputs, {});
    const std::span by_level(all.data(), all.size() - (head.last_input_key.empty() ? 0 : 1));
    for (size_t role = 0; role < roles; ++role) {
        for (size_t i = role; i < by_level.size(); i += roles) {
            head.inputs.push_back(by_level[i]);
        }
    }
    if (!head.last_input_key.empty()) {
        head.inputs.push_back(all.back());
    }
    for (size_t scores = 1; scores < by_level.size(); scores += roles) {
        start_new_classes_low(draft, by_level[scores]);
    }
    return draft.add(std::move(head));
}

void draft_detect_layer(const std::vector<ProbedLevel>& levels, Draft& draft) {
    const std::vector<ProbedLayer>& first = levels[0].layers;
    DraftLayer head{"detect", {}, {AnchorFreeHead::first_class + first[1].shape.channels, 1, 0}};
    for (const ProbedLevel& level : levels) {
        head.shape.width += level.grid().pixels();
        for (const ProbedLayer& probed : level.layers) {
            head.inputs.push_back(probed.layer);
        }
        head.inputs.back() = level.figure.convert(head.inputs.back(), draft);
    }
    head.input_keys = {"boxes", "scores"};
    if (levels[0].has_objectness()) {
        head.input_keys.emplace_back("objectness");
    }
    if (levels[0].figure.kind != FigureKind::none) {
        head.input_keys.push_back(levels[0].figure.key());
        head.shape.channels += draft.shape_of(head.inputs.back()).channels;
    }
    if (const std::optional<ProbedLayer>& prototypes = levels[0].prototypes) {
        head.inputs.push_back(prototypes->layer);
        head.last_input_key = "prototypes";
    }
    if (levels[0].coding != BoxCoding::distribution) {
        head.keys.emplace_back(levels[0].coding == BoxCoding::offsets ? "box_coding=offsets"
                                                                      : "box_coding=distances");
    }
    head.keys.insert(head.keys.end(), {"jitter=0.2", "resize=1.5", "class_weight=4",
                                       "cells_for_object=6", "alpha=0.5"});
    draft.outputs = {add_detect_layer(std::move(head), draft)};
}

const HeadKind grid_heads{insert_grid_probes, draft_grid_head};

}  // namespace dusknet
