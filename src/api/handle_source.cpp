#include "api/handle_source.h"

#include "base/fail.h"
#include "base/files.h"
#include "base/records.h"
#include "base/sealed_file.h"
#include "base/text.h"

namespace dusknet {
namespace {

constexpr SealedFormat serialized_format{"DUSKMODL", 1};

void put_list(Records& records, const std::string& tag, const std::vector<std::string>& list) {
    for (size_t i = 0; i < list.size(); ++i) {
        records.put_text(fmt::format("{}/{}", tag, i), list[i]);
    }
}

std::vector<std::string> list_in(const Records& records, const std::string& tag) {
    std::vector<std::string> list;
    while (const auto text = records.text(fmt::format("{}/{}", tag, list.size()))) {
        list.push_back(*text);
    }
    return list;
}

}  // namespace

LoadOptions::LoadOptions(std::vector<std::string> given, const std::vector<std::string>& more)
    : list(std::move(given)) {
    list.insert(list.end(), more.begin(), more.end());
    overrides = set_options(hardware.options() + OptionList{{"seed N", &seed, "", any_seed},
                                                            {"backbone", &allows_backbone}},
                            list);

    threads = hardware.threads.value_or(0);
}

Cfg LoadOptions::applied_to(Cfg cfg) const {
    for (const std::string& assignment : overrides) {
        cfg.set(assignment);
    }
    return cfg;
}

DevicePlacement LoadOptions::placement(const std::optional<FileOrBytes>& weights) const {
    return {&hardware.open(weights, ignore_warning)};
}

std::string HandleSource::serialize() const {
    Records records;
    records.put_text("cfg", cfg.text());
    records.put_text("cfg/path", cfg.path);
    put_list(records, "options", options.list);
    if (files.weights) {
        records.put_text("weights/path", files.weights->name);
        records.put_text("weights", files.weights->read());
    }
    records.put_text("names/path", names.path);
    put_list(records, "names", names.names);
    if (files.encoding && !files.encoding->empty()) {
        records.put_text("encoding", files.encoding->text());
    }
    return serialized_format.seal([&](std::string& bytes) { records.append_to(bytes); });
}

HandleSource HandleSource::deserialize(std::string_view bytes) {
    const std::string name = "the serialized network";
    const std::optional<SealedFormat::Content> content =
        bytes.starts_with(serialized_format.signature) ? serialized_format.unseal(bytes, name)
                                                       : std::nullopt;
    const std::optional<Records> records = content ? Records::decode(content->body) : std::nullopt;
    if (!records) {
        fail("{} is damaged or cut off", name);
    }
    const auto text = [&](const char* tag) {
        return records->text(tag).value_or("");
    };
    const std::string path = text("cfg/path");
    OpenOptions files{
        .needs_names = false,
        .encoding = text("encoding").empty() ? Encoding{} : parse_encoding(text("encoding"), name)};
    if (std::optional<std::string> weights = records->text("weights")) {
        files.weights.emplace(text("weights/path"), SharedBytes::of(std::move(*weights)));
    }
    return {parse_cfg(split_lines(text("cfg"), path, "cfg"), path),
            LoadOptions(list_in(*records, "options")),
            files,
            {text("names/path"), list_in(*records, "names")}};
}

}  // namespace dusknet
