#include "data/formats/hold_out.h"

#include <fmt/format.h>

#include "base/files.h"
#include "base/random.h"

namespace dusknet {

bool is_held_out(std::string_view name) {
    return Random{checksum(name)}.below(10, 0) == 0;
}

std::string describe_held_out(const std::string& source) {
    return fmt::format("a tenth of {}, kept out of training", source);
}

void warn_of_taking_a_tenth(const DataRequest& request) {
    if (!request.for_training) {
        request.options.warn(fmt::format(
            "taking only the tenth of {} that train keeps out; if it was not trained on, add --all",
            request.path));
    }
}

}  // namespace dusknet
