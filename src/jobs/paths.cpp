#include "jobs/paths.h"

#include "base/fail.h"
#include "base/spelling.h"
#include "jobs/model_source.h"

namespace dusknet {

std::string data_path_for(const Model& model, const std::string& chosen) {
    const DataSpec& spec = model.data_spec();
    if (chosen.empty() && spec.data_path.empty()) {
        fail("{} names no data set; give one with {}{}", spec.cfg_path,
             spell_option("data", "PATH"),
             names_a_model(spec.cfg_path) ? "" : ", or add data=PATH to its [net] section");
    }
    return chosen.empty() ? spec.data_path : chosen;
}

}  // namespace dusknet
