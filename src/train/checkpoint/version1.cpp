// Version 1 of the state file had fields in a fixed order, and no tags.

#include <array>

#include "train/checkpoint/checkpoint.h"
#include "train/optim/optimizer.h"

namespace dusknet {
namespace {

/// Takes values from the front of the bytes. Once those have run out, it gives zeros.
struct FieldReader {
    std::string_view unread;
    bool ran_out = false;

    template <class Value>
    Value take() {
        Value value{};
        ran_out |= unread.size() < sizeof value;
        unread.remove_prefix(unread.copy(reinterpret_cast<char*>(&value), sizeof value));
        return value;
    }

    /// A list starts with its length. Each of its items takes at least `item_bytes`.
    size_t take_length(size_t item_bytes) {
        const auto length = take<std::uint64_t>();
        ran_out |= length > unread.size() / item_bytes;
        return ran_out ? 0 : length;
    }

    template <class Item>
    std::vector<Item> take_list() {
        std::vector<Item> list(take_length(sizeof(Item)));
        unread.remove_prefix(
            unread.copy(reinterpret_cast<char*>(list.data()), list.size() * sizeof(Item)));
        return list;
    }
};

RunState take_run(FieldReader& reader) {
    RunState run{.seed = reader.take<std::uint64_t>(),
                 .samples = reader.take<Index>(),
                 .batch = reader.take<Index>(),
                 .classes = reader.take<std::uint64_t>(),
                 .step = reader.take<Index>(),
                 .seen = reader.take<Index>(),
                 .seconds = reader.take<double>(),
                 .in_epoch = reader.take<LossSum>(),
                 .since_log_row = reader.take<LossSum>()};
    struct StoredRow {
        Index step;
        std::array<double, 6> values;
    };
    for (const auto& [step, values] : reader.take_list<StoredRow>()) {
        const auto [epoch, seconds, learning_rate, loss, valid_loss, valid_top1] = values;
        LogRow& row = run.log.emplace_back(LogRow{step, epoch, seconds, learning_rate, loss});
        row.validation = {{"loss", valid_loss}, {"top1", valid_top1}};
        std::erase_if(row.validation, [](const auto& metric) { return std::isnan(metric.second); });
    }
    return run;
}

/// For each parameter of the weights file: its values, then its velocities and Adam's squares if it
/// learns.
std::vector<std::string> array_tags(const std::vector<Parameter*>& parameters, bool is_adam) {
    std::vector<std::string> tags;
    for (const Parameter* parameter : parameters) {
        tags.push_back(state_prefix(*parameter) + "values");
        if (parameter->learns()) {
            tags.push_back(state_prefix(*parameter) + "velocities");
        }
        if (parameter->learns() && is_adam) {
            tags.push_back(state_prefix(*parameter) + "squares");
        }
    }
    return tags;
}

Records take_optimizer(FieldReader& reader, const Layers& layers) {
    Records state;
    const auto kind = reader.take<Index>();
    state.put(optimizer_kind_tag, std::vector{kind});
    const std::vector<std::string> tags =
        array_tags(list_parameters(layers), kind == static_cast<Index>(OptimizerKind::adam));
    const size_t arrays = reader.take_length(sizeof(Index));
    for (size_t i = 0; i < arrays; ++i) {
        // More arrays than the layers have mean that the state is of another network. Keeping them
        // under a tag that no layer has makes Optimizer::restore() refuse it.
        state.put(i < tags.size() ? tags[i] : "spare", reader.take_list<float>());
    }
    const auto drifts = reader.take_list<std::array<double, 4>>();
    const auto updated_at = reader.take_list<Index>();
    if (!updated_at.empty()) {
        state.put("0/weights/drifts", drifts);
        state.put("0/weights/updated_at", updated_at);
    }
    return state;
}

}  // namespace

std::optional<Checkpoint> decode_version1(std::string_view bytes, const Layers& layers) {
    FieldReader reader{bytes};
    Checkpoint checkpoint{take_run(reader), take_optimizer(reader, layers)};
    if (reader.ran_out || !reader.unread.empty()) {
        return std::nullopt;
    }
    return checkpoint;
}

}  // namespace dusknet
