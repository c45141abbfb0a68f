#include "compute/ops/box_fields.h"

#include "compute/launch/kernel.h"
#include "compute/ops/activations.h"

namespace dusknet {
namespace {

/// Runs after one activation has been applied to every field. It scales the centre, and redoes from
/// x the fields that should not have had that activation.
struct FinishBox {
    BoxFields fields;
    const float* x;
    float* y;

    DUSKNET_PORTABLE void operator()(Index box, Index /*column*/) const {
        const float* in = x + box * fields.count();
        float* out = y + box * fields.count();
        for (Index axis = 0; axis < 2; ++axis) {
            float& centre = out[BoxFields::centre + axis];
            centre = fields.centre_scale * centre - (fields.centre_scale - 1) / 2;
            out[BoxFields::size + axis] = in[BoxFields::size + axis];
        }
        if (fields.squash == BoxFields::Squash::softmax) {
            fields.take_softmax(in + BoxFields::first_class, out + BoxFields::first_class);
        } else if (fields.squash == BoxFields::Squash::box_only) {
            for (Index i = BoxFields::first_class; i < fields.count(); ++i) {
                out[i] = in[i];
            }
        }
    }
};

}  // namespace

void squash_boxes(const BoxFields& fields, Index boxes, Span x, Span y) {
    const bool squashed = fields.squash == BoxFields::Squash::none;
    apply_activation(boxes, fields.count(), squashed ? Activation::linear : Activation::logistic, x,
                     y);
    for_each_cell(y.device(), boxes, 1, FinishBox{fields, x.read(), y.modify()});
}

}  // namespace dusknet
