#pragma once

#include <functional>
#include <span>
#include <string>

#include "image/canvas.h"

namespace dusknet {

/// Saves network inputs (their first three channels) side by side, enlarged if they are small and
/// reduced if the sheet would be huge. `captions` is either empty or has an entry for each input.
/// annotate(its number, its picture) may paint on each.
void save_contact_sheet(const std::string& path, const Shape& input, std::span<const float> inputs,
                        std::span<const std::string> captions,
                        const std::function<void(Index, Canvas&)>& annotate = {});

}  // namespace dusknet
