#include "image/codecs/image_formats.h"

#include "base/fail.h"
#include "base/files.h"
#include "base/lists.h"
#include "base/text.h"

namespace dusknet {
namespace {

/// The first that matches wins, so camera RAW comes before TIFF, which it may start as.
const std::vector<ImageFormat>& known_image_formats() {
    using namespace std::string_view_literals;
    static const std::vector<ImageFormat> formats{
        {"JPEG", decode_jpeg, "jpg jpeg jpe jfif mpo", {"\xff\xd8\xff"}},
        {"PNG", decode_png, "png apng", {"\x89PNG\r\n\x1a\n"}},
        {"WebP", decode_webp, "webp", {"RIFF....WEBP"}},
        {camera_raw,
         nullptr,
         "3fr arw cr2 cr3 crw dcr dng erf iiq kdc mef mos mrw nef nrw orf pef raf rw2 rwl sr2 srf "
         "srw x3f",
         {"II*\0....CR\2"sv, "....ftypcrx ", "II....HEAPCCDR", "FUJIFILMCCD-RAW", "IIRO\x08\0"sv,
          "IIRS\x08\0"sv, "MMOR\0"sv, "IIU\0"sv, "\0MRM"sv, "FOVb"}},
        {"TIFF", decode_tiff, "tif tiff", {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}},
        {"BMP", decode_bmp, "bmp dib", {"BM.............\0\0\0"sv}},
        {"GIF", decode_gif, "gif", {"GIF87a", "GIF89a"}},
        {"PNM", decode_pnm, "pgm ppm pnm", {"P5_", "P6_", "P5#", "P6#"}},
        {"TGA", decode_tga, "tga", {}},
        {"AVIF",
         decode_heif,
         "avif avifs",
         {"....ftypavi", "....ftypm.f1....avi", "....ftypm.f1........avi"}},
        {"HEIC", decode_heif, "heic heif hif", {"....ftyphei", "....ftyphev", "....ftypm.f1"}},

        {"JPEG XL", nullptr, "jxl", {"\xff\x0a", "\0\0\0\x0cJXL "sv}},
        {"JPEG 2000", nullptr, "jp2 j2k j2c jpf jpx", {"\0\0\0\x0cjP  "sv, "\xff\x4f\xff\x51"}},
        {"JPEG XR", nullptr, "jxr wdp hdp", {"II\xbc\x01"}},
        {"Photoshop PSD", nullptr, "psd psb", {"8BPS\0"sv}},
        {"GIMP XCF", nullptr, "xcf", {"gimp xcf "}},
        {"OpenEXR", nullptr, "exr", {"v/1\x01"}},
        {"Radiance HDR", nullptr, "hdr", {"#?RADIANCE", "#?RGBE"}},
        {"plain PNM, PBM, PAM or PFM",
         nullptr,
         "pbm pam pfm",
         {"P1_", "P2_", "P3_", "P4_", "P7\n", "PF\n", "Pf\n"}},
        {"DICOM", nullptr, "dcm dicom", {}},
        {"FITS", nullptr, "fits", {"SIMPLE  ="}},
        {"QOI", nullptr, "qoi", {"qoif"}},
        {"DDS", nullptr, "dds", {"DDS |\0"sv}},
        {"PCX", nullptr, "pcx", {}},
        {"ICO", nullptr, "ico", {}},
        {"SVG", nullptr, "svg svgz", {"<svg"}},
    };
    return formats;
}

bool has_signature(std::string_view bytes, std::string_view signature) {
    const auto matches = [](char wanted, char found) {
        const bool is_space = found == ' ' || (found >= '\t' && found <= '\r');
        return wanted == '.' || (wanted == '_' ? is_space : wanted == found);
    };
    return bytes.size() >= signature.size() &&
           std::equal(signature.begin(), signature.end(), bytes.begin(), matches);
}

/// TGA has no signature. Its second byte says if there is a palette, and its third gives the kind.
bool could_be_tga(std::string_view bytes) {
    const std::string_view with_palette = "\x01\x09";
    const std::string_view without = "\x02\x03\x0a\x0b";
    return bytes.size() >= 18 && (bytes[1] == 0 || bytes[1] == 1) &&
           (bytes[1] == 1 ? with_palette : without).find(bytes[2]) != std::string_view::npos;
}

}  // namespace

const ImageFormat* format_by_name(const std::string& path) {
    const std::string extension = lower_case(extension_of(path));
    for (const ImageFormat& format : known_image_formats()) {
        if (!extension.empty() && contains(split(format.extensions, ' '), extension.substr(1))) {
            return &format;
        }
    }
    return nullptr;
}

const ImageFormat* format_by_content(std::string_view bytes) {
    for (const ImageFormat& format : known_image_formats()) {
        for (const std::string_view signature : format.signatures) {
            if (has_signature(bytes, signature)) {
                return &format;
            }
        }
    }
    return nullptr;
}

const ImageFormat& readable_format(const std::string& path, std::string_view bytes) {
    const ImageFormat* format = format_by_content(bytes);
    const ImageFormat* named = format_by_name(path);
    // The name settles what the content cannot: most RAW files are TIFFs that start with a
    // preview, and some formats have no signature.
    if (named != nullptr && named->decode == nullptr && !bytes.empty()) {
        if (format == nullptr || (format->decode == decode_tiff && named->name == camera_raw)) {
            format = named;
        }
    }
    if (format == nullptr && could_be_tga(bytes)) {
        format = format_by_name("any.tga");
    }
    if (format == nullptr) {
        fail(
            "{} seems to be {}, not a whole JPEG, PNG, WebP, HEIC, AVIF, TIFF, BMP, GIF, TGA or "
            "PNM image",
            path, describe_content(bytes));
    }
    if (format->decode == nullptr) {
        fail_as_unreadable(path, format->name);
    }
    return *format;
}

void fail_as_unreadable(const std::string& path, std::string_view kind) {
    fail(
        "{} is {}, which cannot be read; convert it to JPEG or PNG, as with ImageMagick's "
        "\"mogrify -format jpg\"",
        path, kind);
}

}  // namespace dusknet
