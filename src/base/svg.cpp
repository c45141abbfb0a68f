#include "base/svg.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/output_guard.h"

namespace dusknet {

std::string escape_markup(std::string_view words) {
    std::string escaped;
    for (const char byte : valid_utf8(words)) {
        if (byte == '&' || byte == '<' || byte == '>') {
            escaped += fmt::format("&#{};", int{byte});
        } else if (static_cast<unsigned char>(byte) < ' ') {
            escaped += "\uFFFD";
        } else {
            escaped += byte;
        }
    }
    return escaped;
}

Svg::Svg(double width, double height)
    : source_(fmt::format(
          R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" viewBox="0 0 {0:.0f} {1:.0f}" )"
          R"(font-family="Helvetica, Arial, sans-serif" font-size="13" fill="#222">)"
          "\n<!-- {2} -->\n",
          width, height, drawing_mark)) {
    rectangle(0, 0, width, height, R"(fill="white")");
}

void Svg::rectangle(double x, double y, double width, double height, std::string_view style) {
    source_ += fmt::format("<rect x=\"{:g}\" y=\"{:g}\" width=\"{:g}\" height=\"{:g}\" {}/>\n", x,
                           y, width, height, style);
}

void Svg::circle(double x, double y, double radius, std::string_view style) {
    source_ +=
        fmt::format("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"{:g}\" {}/>\n", x, y, radius, style);
}

void Svg::path(std::string_view commands, std::string_view style) {
    source_ += fmt::format("<path d=\"{}\" fill=\"none\" {}/>\n", commands, style);
}

void Svg::text(double x, double y, std::string_view words, std::string_view style) {
    source_ += fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" {}>{}</text>\n", x, y, style,
                           escape_markup(words));
}

void Svg::upright_text(double x, double y, std::string_view words, std::string_view style) {
    text(x, y, words, fmt::format("transform=\"rotate(-90 {:.1f} {:.1f})\" {}", x, y, style));
}

}  // namespace dusknet
