#include "jobs/paths.h"

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "base/usage_error.h"

namespace dusknet {

std::string data_path_for(const Model& model, const std::string& chosen) {
    const DataSpec& spec = model.data_spec();
    if (chosen.empty() && spec.data_path.empty()) {
        fail("{} names no data set; add data=PATH to its [net] section, or give --data PATH",
             spec.cfg_path);
    }
    return chosen.empty() ? spec.data_path : chosen;
}

void protect_model_from(const std::string& output, const std::string& cfg,
                        const std::string& weights) {
    const std::string extension = lower_case(extension_of(output));
    if (extension == ".weights" || extension == ".cfg" || is_same_file(output, weights) ||
        is_same_file(output, cfg)) {
        throw UsageError(fmt::format(
            "OUT is {}, which is the name of a cfg or of weights; choose another", output));
    }
}

}  // namespace dusknet
