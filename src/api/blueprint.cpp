#include "api/blueprint.h"

#include "base/fail.h"
#include "base/files.h"
#include "base/records.h"
#include "base/sealed_file.h"
#include "base/text.h"
#include "compute/cpu/threads.h"

namespace dusknet {
namespace {

constexpr SealedFormat snapshot_format{"DUSKMODL", 1};

Device& device_named(std::string_view name) {
    if (const std::optional<DeviceName> parsed = DeviceName::parse(name)) {
        return open_device(*parsed);
    }
    if (name != "auto") {
        fail("device={}: expected auto, cpu, gpu or gpu:N", excerpt(name));
    }
    try {
        return open_device({0});
    } catch (const Error&) {
        return host();
    }
}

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

Blueprint::Blueprint(Cfg cfg, std::vector<std::string> options)
    : cfg(std::move(cfg)), options(std::move(options)) {
    Options unread(this->options);
    device = lower_case(trim(unread.text("device").value_or("auto")));
    seed = unread.integer("seed", {0, no_size_limit});
    threads = unread.integer("threads", {1, cpu::most_threads}).value_or(0);
    allows_backbone = unread.flag("backbone");
    overrides = unread.rest();
}

Blueprint Blueprint::with(const std::vector<std::string>& more) const {
    std::vector<std::string> all = options;
    all.insert(all.end(), more.begin(), more.end());
    return {cfg, all};
}

Cfg Blueprint::overridden_cfg() const {
    Cfg overridden = cfg;
    for (const std::string& assignment : overrides) {
        overridden.set(assignment);
    }
    return overridden;
}

DevicePlacement Blueprint::placement(const std::optional<FileOrBytes>& weights) const {
    const bool needs_cpu = device == "auto" && weights && weights->is_quantized();
    return {needs_cpu ? &host() : &device_named(device)};
}

std::optional<FileOrBytes> Snapshot::weights_file() const {
    return weights ? std::optional(FileOrBytes{weights_name, *weights}) : std::nullopt;
}

std::string Snapshot::serialize() const {
    Records records;
    records.put_text("cfg", blueprint.cfg.text());
    records.put_text("cfg/path", blueprint.cfg.path);
    put_list(records, "options", blueprint.options);
    records.put_text("weights/path", weights_name);
    if (weights) {
        records.put_text("weights", *weights);
    }
    records.put_text("names/path", names.path);
    put_list(records, "names", names.names);
    if (!encoding.empty()) {
        records.put_text("encoding", encoding.text());
    }
    return snapshot_format.seal([&](std::string& bytes) { records.append_to(bytes); });
}

Snapshot Snapshot::deserialize(std::string_view bytes) {
    const std::string name = "the serialized network";
    const std::optional<SealedFormat::Content> content =
        bytes.starts_with(snapshot_format.signature) ? snapshot_format.unseal(bytes, name)
                                                     : std::nullopt;
    const std::optional<Records> records = content ? Records::decode(content->body) : std::nullopt;
    if (!records) {
        fail("{} is damaged or cut off", name);
    }
    const auto text = [&](const char* tag) {
        return records->text(tag).value_or("");
    };
    const std::string path = text("cfg/path");
    return {{parse_cfg(split_lines(text("cfg"), path, "cfg"), path), list_in(*records, "options")},
            text("weights/path"),
            records->text("weights"),
            {text("names/path"), list_in(*records, "names")},
            text("encoding").empty() ? Encoding{} : parse_encoding(text("encoding"), name)};
}

}  // namespace dusknet
