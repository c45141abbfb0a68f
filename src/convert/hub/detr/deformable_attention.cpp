#include "convert/hub/detr/deformable_attention.h"

#include <numeric>

#include "base/fail.h"

namespace dusknet {

Index DeformableAttention::split_into_heads(Index image, const std::string& name) const {
    const Index split = modules.reshape(image, {0, 0, modules.heads, -1});
    return modules.draft.named(add_transpose(modules.draft, split, {2, 0, 1, 3}), name);
}

/// Gives [head][query][point][x, y], from -1 to 1.
Index DeformableAttention::place_points(Index queries, Index boxes, const std::string& module,
                                        const std::string& name) const {
    Draft& draft = modules.draft;
    Index offsets = modules.linear(queries, module + ".sampling_offsets", name + ".offsets");
    const Index total = std::accumulate(points.begin(), points.end(), Index{0});
    if (draft.shape_of(offsets).channels != modules.heads * total * 2) {
        fail("{} does not have the {} heads of {} points that config.json gives", module,
             modules.heads, total);
    }
    HostTensor steps{{total, 1}, {}};
    for (const Index count : points) {
        steps.values.insert(steps.values.end(), count,
                            static_cast<float>(reach / static_cast<double>(count)));
    }
    offsets =
        add_transpose(draft, modules.reshape(offsets, {0, modules.heads, -1, 2}), {1, 0, 2, 3});
    draft.named(offsets, name + ".offsets_by_head");

    const Index box = draft.named(modules.reshape(boxes, {0, 2, 2}), name + ".box");
    const Index centre = draft.named(add_slice(draft, box, {-2, 0, 1}), name + ".centre");
    const Index shares = draft.named(add_constant(draft, steps), "offset_units");
    Index x = add_elementwise(draft, "multiply", {add_slice(draft, box, {-2, 1, 1}), shares});
    x = add_elementwise(draft, "multiply", {x, offsets});
    return draft.named(add_elementwise(draft, "add", {x, centre}, {"scale=2", "shift=-1"}),
                       name + ".points");
}

Index DeformableAttention::attend(Index queries, Index boxes, const std::vector<Index>& values,
                                  const std::string& module, const std::string& name) const {
    Draft& draft = modules.draft;
    const Index places = place_points(queries, boxes, module, name);
    std::vector<Index> samples;
    for (Index level = 0, first = 0; level < std::ssize(values); first += points[level++]) {
        const Index own = add_slice(draft, places, {-2, first, points[level]});
        samples.push_back(draft.named(add_grid_sample(draft, values[level], own),
                                      fmt::format("{}.samples{}", name, level + 1)));
    }
    const Index all = draft.named(add_concat(draft, samples, -2), name + ".samples");

    Index x = modules.linear(queries, module + ".attention_weights", name + ".weights");
    x = add_softmax(draft, modules.reshape(x, {0, modules.heads, 1, -1}), -1);
    x = add_matmul(draft, add_transpose(draft, x, {1, 0, 2, 3}), all, false, false);
    return draft.named(modules.reshape(add_transpose(draft, x, {1, 0, 2, 3}), {0, -1}),
                       name + ".found");
}

}  // namespace dusknet
