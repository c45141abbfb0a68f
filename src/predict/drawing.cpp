#include "predict/drawing.h"

#include <fmt/format.h>

#include <map>

#include "base/files.h"
#include "base/unicode.h"
#include "image/image.h"

namespace dusknet {

void draw_result(const std::string& source, const Result& result, const ClassNames& names,
                 const std::string& target) {
    // Fresh memory for each photo would cost a tenth of the time in page faults.
    thread_local std::vector<std::uint8_t> spare;
    const Image photo = load_picture(source);
    const ImageView& view = photo.view;
    Canvas canvas(view.shape, view.interleaved_copy(std::move(spare)));
    result.draw(canvas, names);
    save_drawing(canvas.view(), target);
    constexpr Index most_kept_pixels = 4'000'000;
    spare = view.shape.pixels() <= most_kept_pixels ? canvas.take_pixels()
                                                    : std::vector<std::uint8_t>();
}

std::vector<std::string> name_drawings(const std::vector<std::string>& images,
                                       const std::string& folder, std::string_view ending) {
    // Without case, since some file systems ignore it.
    std::map<std::string, Index> uses;
    std::vector<std::string> paths;
    for (const std::string& image : images) {
        const std::string_view usual = is_named_as_jpeg(image) ? ".jpg" : ".png";
        const std::string_view extension = ending.empty() ? usual : ending;
        std::string name = fmt::format("{}{}", stem_of(image), extension);
        for (Index use = 0; (use = ++uses[caseless_name(name)]) > 1;) {
            name = fmt::format("{}-{}{}", stem_of(name), use, extension);
        }
        paths.push_back(join_path(folder, name));
    }
    return paths;
}

}  // namespace dusknet
