#include "base/system/fonts.h"

#include <cmath>

#include "base/system/windows/win32.h"

namespace dusknet {

/// GDI draws white on black, and takes from other fonts whatever letters the first lacks.
std::optional<Lettering> in_system_font(const std::string& text, Index height) {
    const auto part_of_height = [&](double share) {
        return static_cast<int>(std::lround(share * static_cast<double>(height)));
    };
    using Object = std::unique_ptr<void, decltype(&DeleteObject)>;
    const Object font(CreateFontW(-part_of_height(letter_size), 0, 0, 0, FW_NORMAL, FALSE, FALSE,
                                  FALSE, DEFAULT_CHARSET, OUT_TT_PRECIS, CLIP_DEFAULT_PRECIS,
                                  ANTIALIASED_QUALITY, FF_SWISS, L"Segoe UI"),
                      DeleteObject);
    Object bitmap(nullptr, DeleteObject);  // it must outlast the context
    const std::unique_ptr<HDC__, decltype(&DeleteDC)> context(CreateCompatibleDC(nullptr),
                                                              DeleteDC);
    const std::wstring given = widen(text);
    std::wstring letters = given;
    const auto room = static_cast<int>(given.size());
    const int count = FoldStringW(MAP_PRECOMPOSED, given.c_str(), room, letters.data(), room);
    SIZE size{};
    if (SelectObject(context.get(), font.get()) == nullptr ||
        GetTextExtentPoint32W(context.get(), letters.c_str(), count, &size) == FALSE) {
        return std::nullopt;
    }
    const LONG width = std::max<LONG>(size.cx, 1);
    const BITMAPINFO form{
        {sizeof(BITMAPINFOHEADER), width, -static_cast<LONG>(height), 1, 32, BI_RGB, 0, 0, 0, 0, 0},
        {}};
    void* pixels = nullptr;
    bitmap.reset(CreateDIBSection(context.get(), &form, DIB_RGB_COLORS, &pixels, nullptr, 0));
    if (!bitmap) {
        return std::nullopt;
    }
    SelectObject(context.get(), bitmap.get());
    SetTextColor(context.get(), RGB(255, 255, 255));
    SetBkMode(context.get(), TRANSPARENT);
    SetTextAlign(context.get(), TA_BASELINE);
    TextOutW(context.get(), 0, part_of_height(baseline_depth), letters.c_str(), count);
    GdiFlush();
    Lettering line{height, width, std::vector<std::uint8_t>(height * width)};
    for (size_t i = 0; i < line.ink.size(); ++i) {
        line.ink[i] = static_cast<const RGBQUAD*>(pixels)[i].rgbGreen;
    }
    return line;
}

}  // namespace dusknet
