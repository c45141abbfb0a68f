#include "jobs/paths.h"

#include "base/fail.h"

namespace dusknet {

std::string data_path_for(const Model& model, const std::string& chosen) {
    const DataSpec& spec = model.data_spec();
    if (chosen.empty() && spec.data_path.empty()) {
        fail("{} names no data set; add data=PATH to its [net] section, or give --data PATH",
             spec.cfg_path);
    }
    return chosen.empty() ? spec.data_path : chosen;
}

}  // namespace dusknet
