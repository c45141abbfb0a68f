
#include "base/fail.h"
#include "base/files.h"
#include "base/lists.h"
#include "base/text.h"
#include "train/report/log.h"

namespace dusknet {

/// As its saved cfg has it, which stays the same when a run is set aside.
static std::string data_named_by(const RunFiles& run) {
    const std::string cfg = run.saved_cfg();
    return cfg.empty() ? "" : read_cfg(cfg).net.word("data", "");
}

Log read_log(const std::string& path) {
    constexpr std::string_view prefix = "valid_";
    const std::string text = read_file(path, text_size_limit);
    const std::vector<std::string_view> lines = split(text, '\n');
    const std::vector<std::string_view> names = split(lines[0], ',');
    Log log;
    for (size_t i = 1; i < lines.size() && !lines[i].empty(); ++i) {
        const std::vector<std::string_view> cells = split(lines[i], ',');
        if (!text.starts_with("step,epoch,") || cells.size() != names.size()) {
            fail("{}:{}: this is no row of a run's log", path, i + 1);
        }
        LogRow row;
        for (size_t column = 0; column < cells.size(); ++column) {
            const std::optional<double> value = parse_finite(cells[column]);
            if (value && names[column].starts_with(prefix)) {
                row.validation.emplace(names[column].substr(prefix.size()), *value);
            } else if (value && (names[column] == "epoch" || names[column] == "loss")) {
                (names[column] == "epoch" ? row.epoch : row.loss) = *value;
            }
        }
        if (row.epoch > 0 && row.epoch < 1e9) {
            log.push_back(std::move(row));
        }
    }
    return log;
}

std::vector<NamedLog> logs_beside(const RunFiles& run, Index most) {
    constexpr std::string_view ending = "_log.csv";
    const std::string folder = folder_of(run.prefix).empty() ? "." : folder_of(run.prefix);
    const std::string previous = join_path(folder, "previous");
    if (!is_file(run.log())) {
        return {};
    }
    std::vector<std::string> paths =
        transformed(list_names(folder), std::bind_front(join_path, folder));
    if (is_folder(previous)) {
        std::ranges::copy(list_files(previous), std::back_inserter(paths));
    }
    std::erase_if(
        paths, [&](const std::string& path) { return !path.ends_with(ending) || !is_file(path); });
    std::ranges::stable_sort(paths, std::greater(), [&](const std::string& path) {
        return std::pair(is_same_file(path, run.log()), info_of(path).modified);
    });
    std::vector<NamedLog> logs;
    for (size_t i = 0; i < paths.size() && std::ssize(logs) < most; ++i) {
        const std::string name = relative_path(paths[i], folder);
        try {
            const RunFiles other{paths[i].substr(0, paths[i].size() - ending.size())};
            if (Log log = read_log(paths[i]);
                !log.empty() && data_named_by(other) == data_named_by(run)) {
                logs.push_back({name.substr(0, name.size() - ending.size()), std::move(log)});
            }
        } catch (const Error&) {
            continue;  // someone else's file
        }
    }
    return logs;
}

}  // namespace dusknet
