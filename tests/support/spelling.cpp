// Tests read the library's messages as a command would print them.

#include "base/spelling.h"

namespace dusknet {
namespace {

[[maybe_unused]] const bool spells_as_commands = (use_spelling(in_commands), true);

}  // namespace
}  // namespace dusknet
