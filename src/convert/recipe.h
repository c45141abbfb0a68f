#pragma once

// The keys of [net] with which an imported network fine-tunes, as text with comments.

#include <string>

namespace dusknet {

std::string classifier_recipe();
std::string transformer_recipe();
std::string detector_recipe();
std::string detr_recipe();

}  // namespace dusknet
