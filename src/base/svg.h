#pragma once

#include <string>
#include <string_view>

namespace dusknet {

/// Text to stand between the tags of SVG or HTML. Bytes that XML cannot hold become U+FFFD.
std::string escape_markup(std::string_view words);

/// A drawing on white. `style` is attributes, such as `fill="red"`, and is never a user's text.
class Svg {
public:
    Svg(double width, double height);

    void rectangle(double x, double y, double width, double height, std::string_view style);
    void circle(double x, double y, double radius, std::string_view style);

    /// `commands` are those of a path's `d`.
    void path(std::string_view commands, std::string_view style);

    /// Any bytes may be given.
    void text(double x, double y, std::string_view words, std::string_view style = "");

    /// Text that reads upwards.
    void upright_text(double x, double y, std::string_view words, std::string_view style = "");

    std::string finish() const {
        return source_ + "</svg>\n";
    }

private:
    std::string source_;
};

}  // namespace dusknet
