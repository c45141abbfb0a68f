#include "network/test_views.h"

#include "compute/ops/axpby.h"
#include "compute/ops/move_pixels.h"

namespace dusknet {

void TestViews::forward(Span input, const Pass& pass) {
    const Architecture& network = plan_.architecture();
    const Layer& last = *plan_.layers().back();
    const Index sides = network.options.test_flip ? 2 : 1;
    const Index count = sides * (network.options.test_shift > 0 ? 3 : 1);
    if (count > 1 && sum_.size() == 0) {
        moved_ = Buffer(plan_.options().batch * network.input_shape().size());
        sum_ = Buffer(plan_.options().batch * last.shape.size());
    }
    const Index outputs = pass.batch * last.shape.size();
    const float share = 1 / static_cast<float>(count);
    for (Index view = 1; view < count; ++view) {
        const Span moved(moved_, *plan_.layers().front()->device);
        const Index shift =
            std::array<Index, 3>{0, 1, -1}[view / sides] * network.options.test_shift;
        move_pixels(pass.batch, network.input_shape(), shift, view % sides == 1,
                    input.on(moved.device()), moved);
        plan_.forward(moved, pass);
        axpby(outputs, share, plan_.output_of(last.index).on(*last.device), view > 1 ? 1 : 0,
              {sum_, *last.device});
    }
    plan_.forward(input, pass);
    if (count > 1) {
        axpby(outputs, 1, {sum_, *last.device}, share,
              plan_.output_of(last.index).on(*last.device));
    }
}

}  // namespace dusknet
