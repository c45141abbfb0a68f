#pragma once

#include <span>
#include <string>

#include "data/box.h"
#include "data/class_names.h"

namespace dusknet {

/// Saves network inputs (their first three channels) side by side, enlarged if they are small and
/// reduced if the sheet would be huge. `captions` and `boxes` are either empty or have an entry for
/// each input. Boxes are fractions of their input, and are labelled by `names` where there is room.
void save_contact_sheet(const std::string& path, const Shape& input, std::span<const float> inputs,
                        std::span<const std::string> captions,
                        std::span<const std::vector<LabelledBox>> boxes = {},
                        const ClassNames& names = {});

}  // namespace dusknet
