#include "network/file_or_bytes.h"

#include <utility>

#include "base/fail.h"
#include "base/files.h"
#include "network/quantized_file.h"
#include "network/weights.h"

namespace dusknet {

std::string_view FileOrBytes::read() const {
    if (!content_->bytes) {
        content_->bytes = map_file(name);
    }
    return content_->bytes->view;
}

const std::optional<RunFiles>& FileOrBytes::run() const {
    if (!std::exchange(content_->has_sought_run, true)) {
        content_->run = RunFiles::that_wrote(path());
    }
    return content_->run;
}

const ModelFile* FileOrBytes::model_file() const {
    if (!content_->model && (content_->bytes || is_file(name)) && ModelFile::is_start(read())) {
        content_->model.emplace(read(), name);
    }
    return content_->model ? &*content_->model : nullptr;
}

const ModelFile& FileOrBytes::require_model_file() const {
    if (Safetensors::is_start(read()) && model_file() != nullptr) {
        return *model_file();
    }
    if (has_extension(name, {".weights", ".int8"})) {
        fail("{} holds only weights, and not a whole model; give its cfg before it", name);
    }
    fail("{} seems to be {}, not a model file", name, describe_content(read()));
}

FileOrBytes FileOrBytes::as_darknet_weights() const {
    if (model_file() == nullptr) {
        return *this;
    }
    if (is_quantized()) {
        refuse_quantized(name);
    }
    Model model(model_file()->cfg(), DevicePlacement::all_on_cpu());
    model_file()->load_into(model);
    return {name + ", as Darknet's weights,", SharedBytes::of(encode_weights(model, name))};
}

}  // namespace dusknet
