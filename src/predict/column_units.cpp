#include "predict/column_units.h"

namespace dusknet {

void to_column_units(const Model& model, std::span<float> values) {
    if (model.encoding().predicts_numbers()) {
        for (float& value : values) {
            value = static_cast<float>(model.encoding().target->restore(value));
        }
    }
}

void from_column_units(const Model& model, std::span<float> values) {
    if (model.encoding().predicts_numbers()) {
        const ColumnEncoding& column = *model.encoding().target;
        for (float& value : values) {
            value = static_cast<float>((value - column.mean) / column.deviation);
        }
    }
}

}  // namespace dusknet
