#include "train/checkpoint/checkpoint.h"

#include "base/fail.h"
#include "base/files.h"
#include "base/lists.h"
#include "base/sealed_file.h"

namespace dusknet {
namespace {

constexpr SealedFormat state_format{"DUSKSTAT", 2};

constexpr const char* optimizer_prefix = "optimizer/";
constexpr const char* row_part_prefix = "run/row_loss_";

/// Calls visit(tag, number) for each number of a run. Each is a record of its own.
template <class Run, class Visit>
void for_each_number(Run& run, const Visit& visit) {
    visit("run/seed", run.seed);
    visit("run/samples", run.samples);
    visit("run/batch", run.batch);
    visit("run/classes", run.classes);
    visit("run/step", run.step);
    visit("run/seen", run.seen);
    visit("run/seconds", run.seconds);
    visit("run/epoch_loss", run.in_epoch.sum);
    visit("run/epoch_samples", run.in_epoch.samples);
    visit("run/row_loss", run.since_log_row.sum);
    visit("run/row_samples", run.since_log_row.samples);
}

/// The log has a record for the steps, and one for each of these columns.
constexpr std::array log_columns{
    std::pair{"log/epoch", &LogRow::epoch}, std::pair{"log/seconds", &LogRow::seconds},
    std::pair{"log/learning_rate", &LogRow::learning_rate}, std::pair{"log/loss", &LogRow::loss}};

/// And a record for each key of these, whose tag is the prefix and the key.
constexpr std::array named_columns{std::pair{"log/valid_", &LogRow::validation},
                                   std::pair{"log/loss_", &LogRow::loss_parts}};

void put_log(const Log& log, Records& records) {
    records.put("log/step", transformed(log, &LogRow::step));
    for (const auto& [tag, column] : log_columns) {
        records.put(tag, transformed(log, column));
    }
    std::map<std::string, std::vector<double>> named;
    for (size_t i = 0; i < log.size(); ++i) {
        for (const auto& [prefix, columns] : named_columns) {
            for (const auto& [key, value] : log[i].*columns) {
                named.try_emplace(prefix + key, log.size(), NAN).first->second[i] = value;
            }
        }
    }
    for (const auto& [tag, values] : named) {
        records.put(tag, values);
    }
}

/// Gives records of the length that is asked for, and notes if the file has not got one.
struct RecordReader {
    Records records;
    bool is_whole = true;

    template <class Value>
    std::vector<Value> take(const std::string& tag, size_t length) {
        std::optional<std::vector<Value>> values = records.get<Value>(tag);
        is_whole = is_whole && values && values->size() == length;
        return is_whole ? std::move(*values) : std::vector<Value>(length);
    }

    /// The rest of each tag that starts so.
    std::vector<std::string> keys_after(std::string_view prefix) const {
        std::vector<std::string> keys;
        for (const std::string& tag : records.tags()) {
            if (is_whole && tag.starts_with(prefix)) {
                keys.push_back(tag.substr(prefix.size()));
            }
        }
        return keys;
    }
};

Log take_log(RecordReader& reader) {
    Log log;
    const size_t rows = reader.records.byte_count("log/step") / sizeof(Index);
    for (const Index step : reader.take<Index>("log/step", rows)) {
        log.push_back({step});
    }
    for (const auto& [tag, column] : log_columns) {
        for (size_t i = 0; const double value : reader.take<double>(tag, rows)) {
            log[i++].*column = value;
        }
    }
    for (const auto& [prefix, columns] : named_columns) {
        for (const std::string& key : reader.keys_after(prefix)) {
            const std::vector<double> values = reader.take<double>(prefix + key, rows);
            for (size_t i = 0; reader.is_whole && i < rows; ++i) {
                if (!std::isnan(values[i])) {
                    (log[i].*columns)[key] = values[i];
                }
            }
        }
    }
    return log;
}

std::optional<Checkpoint> decode_version2(std::string_view bytes) {
    std::optional<Records> records = Records::decode(bytes);
    if (!records) {
        return std::nullopt;
    }
    Checkpoint checkpoint;
    checkpoint.optimizer = records->extract(optimizer_prefix);
    RecordReader reader{std::move(*records)};
    for_each_number(checkpoint.run, [&]<class Number>(const char* tag, Number& number) {
        number = reader.take<Number>(tag, 1).front();
    });
    for (const std::string& key : reader.keys_after(row_part_prefix)) {
        checkpoint.run.parts_since_log_row[key] = reader.take<double>(row_part_prefix + key, 1)[0];
    }
    checkpoint.run.log = take_log(reader);
    return reader.is_whole ? std::optional(std::move(checkpoint)) : std::nullopt;
}

bool has_sound_counts(const RunState& run) {
    constexpr Index beyond_any_run = Index{1} << 60;
    const std::array counts{run.step, run.seen, run.in_epoch.samples, run.since_log_row.samples};
    return std::all_of(counts.begin(), counts.end(),
                       [](Index count) { return count >= 0 && count < beyond_any_run; });
}

}  // namespace

std::string encode_checkpoint(const Checkpoint& checkpoint) {
    Records of_run;
    for_each_number(checkpoint.run,
                    [&](const char* tag, auto number) { of_run.put(tag, std::vector{number}); });
    for (const auto& [key, sum] : checkpoint.run.parts_since_log_row) {
        of_run.put(row_part_prefix + key, std::vector{sum});
    }
    put_log(checkpoint.run.log, of_run);

    return state_format.seal([&](std::string& bytes) {
        of_run.append_to(bytes);
        checkpoint.optimizer.append_to(bytes, optimizer_prefix);
    });
}

Checkpoint decode_checkpoint(std::string_view bytes, const std::string& path,
                             const Layers& layers) {
    if (!bytes.starts_with(state_format.signature)) {
        fail("{} seems to be {}, not the state of a run", path, describe_content(bytes));
    }
    std::optional<Checkpoint> checkpoint;
    if (const auto content = state_format.unseal(bytes, path)) {
        checkpoint = content->version == 1 ? decode_version1(content->body, layers)
                                           : decode_version2(content->body);
    }
    if (!checkpoint || !has_sound_counts(checkpoint->run)) {
        fail(
            "{} is damaged or cut off; to train on from the weights beside it, give them as "
            "WEIGHTS",
            path);
    }
    return std::move(*checkpoint);
}

}  // namespace dusknet
