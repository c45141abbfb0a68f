#include "layers/parts/window.h"

#include <fmt/format.h>

namespace dusknet {

Shape slide_window(const LayerSetup& setup, const Window& window, const Shape& input,
                   Index total_padding, Index channels) {
    const Index room = std::min(input.height, input.width) + total_padding;
    if (window.size > room) {
        setup.options.reject(
            "size", fmt::format("a {0}x{0} window is larger than its input, {1}; with this padding "
                                "the size can be at most {2}",
                                window.size, input.text(), room));
    }
    return setup.checked({channels,
                          (input.height + total_padding - window.size) / window.stride_y + 1,
                          (input.width + total_padding - window.size) / window.stride_x + 1});
}

Shape count_blocks(const LayerSetup& setup, const Shape& input, Index stride) {
    if (input.height % stride != 0 || input.width % stride != 0) {
        setup.options.reject(
            "stride",
            fmt::format("it must divide the height and the width of the input, {}", input.text()));
    }
    return {input.channels, input.height / stride, input.width / stride};
}

PoolingWindow::PoolingWindow(const LayerSetup& setup) {
    Section& options = setup.options;
    const Index stride = options.integer("stride", 1, window_sizes);
    const Index size = options.integer("size", stride, window_sizes);
    // The total of both sides. With more, some window would hold nothing but padding.
    const Index total_padding = options.integer("padding", size - 1, {0, 2 * (size - 1)});
    window = {size, options.integer("stride_y", stride, window_sizes),
              options.integer("stride_x", stride, window_sizes), total_padding / 2};
    input = setup.previous().shape;
    output = slide_window(setup, window, input, total_padding, input.channels);
}

std::vector<onnx::Attribute> PoolingWindow::attributes() const {
    // Padding that no window reaches is left out, since some runtimes are slower when it is uneven.
    const auto after = [&](Index outputs, Index stride, Index length) {
        return std::max((outputs - 1) * stride + window.size - window.padding - length,
                        window.padding);
    };
    return {{"kernel_shape", onnx::Integers{window.size, window.size}},
            {"strides", onnx::Integers{window.stride_y, window.stride_x}},
            {"pads", onnx::Integers{window.padding, window.padding,
                                    after(output.height, window.stride_y, input.height),
                                    after(output.width, window.stride_x, input.width)}}};
}

std::string describe_window(const Window& window) {
    std::string text = fmt::format("{0}x{0}/{1}", window.size, window.stride_y);
    if (window.stride_x != window.stride_y) {
        text += fmt::format(",{}", window.stride_x);
    }
    return window.dilation == 1 ? text : fmt::format("{} dilated by {}", text, window.dilation);
}

}  // namespace dusknet
