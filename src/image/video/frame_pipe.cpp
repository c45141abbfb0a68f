#include "image/video/frame_pipe.h"

#include <bit>
#include <map>

namespace dusknet {

enum class FramePipe::Id : Index {
    segment = 0x18538067,
    tracks = 0x1654AE6B,
    track = 0xAE,
    video = 0xE0,
    colour = 0x55B0,
    cluster = 0x1F43B675,
    block_group = 0xA0,

    frame_nanoseconds = 0x23E383,
    width = 0xB0,
    height = 0xBA,
    shown_width = 0x54B0,
    shown_height = 0x54BA,
    transfer = 0x55BA,
    primaries = 0x55BB,
    cluster_time = 0xE7,
    simple_block = 0xA3,
    block = 0xA1
};

std::vector<std::string> FramePipe::output_arguments() {
    // clang-format off
    return {"-map", "0:v:0", "-c:v", "rawvideo", "-vf", FrameColours::filter,
            "-enc_time_base", "1/1000",  // or frames that come sooner than usual are dropped
            "-f", "matroska", "-allow_raw_vfw", "1", "-write_crc32", "0", "pipe:1"};
    // clang-format on
}

/// The most significant byte comes first. Of a longer element, this gives the last few.
Index FramePipe::read_number(Index size) {
    std::vector<std::uint8_t> bytes(size);
    has_ended_ = has_ended_ || !ffmpeg_.read(bytes);
    Index number = 0;
    for (const std::uint8_t byte : bytes) {
        number = number % (Index{1} << 48) * 256 + byte;
    }
    return number;
}

/// The zeros before its first 1, the mark, say how many more bytes it has.
Index FramePipe::read_marked_number(bool keeps_mark) {
    const auto first = static_cast<std::uint8_t>(read_number(1));
    const int more = std::min(std::countl_zero(first), 7);
    const Index top = keeps_mark ? first : first & (0x7F >> more);
    return (top << (8 * more)) + read_number(more);
}

/// Steps into the elements that hold ones that we need, by giving them a size of 0.
std::optional<FramePipe::Element> FramePipe::next_element() {
    const auto id = static_cast<Id>(read_marked_number(true));
    const Index size = read_marked_number(false);
    const bool is_entered = id == Id::segment || id == Id::tracks || id == Id::track ||
                            id == Id::video || id == Id::colour || id == Id::cluster ||
                            id == Id::block_group;
    return has_ended_ ? std::nullopt : std::optional<Element>({id, is_entered ? 0 : size});
}

std::optional<VideoFormat> FramePipe::read_format() {
    std::map<Id, Index> fields;
    while (!fields.contains(Id::cluster)) {
        const std::optional<Element> element = next_element();
        if (!element) {
            return std::nullopt;
        }
        fields[element->id] = read_number(element->size);
    }
    shape_ = {3, fields[Id::height], fields[Id::width]};
    VideoFormat format{.shape = shape_, .coding = {fields[Id::primaries], fields[Id::transfer]}};
    constexpr Index shortest_frame = 4'000'000;  // some recorders give their clock's rate instead
    if (fields[Id::frame_nanoseconds] >= shortest_frame) {
        format.rate = 1e9 / static_cast<double>(fields[Id::frame_nanoseconds]);
    }
    if (fields[Id::shown_width] > 0 && fields[Id::shown_height] > 0) {
        format.pixel_width = static_cast<double>(fields[Id::shown_width] * shape_.height) /
                             static_cast<double>(fields[Id::shown_height] * shape_.width);
    }
    return format;
}

/// A block has a byte for its track, two for its time within the cluster, and one for flags.
std::optional<Frame> FramePipe::read_frame() {
    while (const std::optional<Element> element = next_element()) {
        const auto [id, size] = *element;
        if ((id != Id::simple_block && id != Id::block) ||
            !FrameColours::is_frame_size(size - 4, shape_)) {
            const Index value = read_number(size);
            cluster_time_ = id == Id::cluster_time ? value : cluster_time_;
            continue;
        }
        const Index time = cluster_time_ + static_cast<std::int16_t>(read_number(4) >> 8);
        first_time_ = frames_ == 0 ? time : first_time_;
        Frame frame{frames_++, static_cast<double>(time - first_time_) / 1000, shape_,
                    std::vector<std::uint8_t>(size - 4)};
        frame.start = static_cast<double>(first_time_) / 1000;
        return ffmpeg_.read(frame.pixels) ? std::optional(std::move(frame)) : std::nullopt;
    }
    return std::nullopt;
}

}  // namespace dusknet
