// What the runtime has in place of the codecs, ICU, the fonts, the importers and the data sets.

#include "base/fail.h"
#include "base/files.h"
#include "base/text.h"
#include "base/unicode.h"
#include "image/image.h"
#include "image/lettering.h"
#include "jobs/model_source.h"

namespace dusknet {

Image load_image(const ImageFile& file, Index /*channels*/, const NeededShape& /*needed*/,
                 const LevelRanges& /*levels*/) {
    fail("cannot read {}: the runtime decodes no images, so give it their pixels", file.name);
}

std::shared_ptr<const Lettering> lettering_of(const std::string& /*text*/, Index /*height*/) {
    fail("the runtime cannot draw");
}

/// Text in any other encoding is refused by its reader, for not being UTF-8.
std::string decode_text(std::string bytes) {
    bytes.erase(0, bytes.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
    return bytes;
}

std::string normal_name(std::string_view name) {
    return std::string(trim(name));
}

std::string caseless_name(std::string_view name) {
    return lower_case(trim(name));
}

bool names_a_model(const std::string& word) {
    return !has_extension(word, {".cfg"});
}

FileOrBytes find_model(const std::string& word, const std::vector<std::string>& /*overrides*/,
                       const DownloadProgress& /*progress*/, const Warn& /*warn*/,
                       const Warn& /*note*/) {
    if (is_folder(word) || has_extension(word, {".onnx"})) {
        fail("the runtime imports no models; first run: dusknet export {} model.safetensors",
             shell_word(word));
    }
    FileOrBytes file(word);
    file.require_model_file();
    return file;
}

/// A network that has no size of its own has no weights either, and is only for training.
void size_input_by_data(Model& /*model*/) {}

}  // namespace dusknet
