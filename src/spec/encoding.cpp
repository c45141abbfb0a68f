#include "spec/encoding.h"

#include "base/fail.h"
#include "base/files.h"
#include "base/json.h"
#include "base/lists.h"
#include "base/text.h"

namespace dusknet {
namespace {

constexpr Index newest_encoding_version = 2;

Json column_as_json(const ColumnEncoding& column) {
    if (column.holds_numbers()) {
        Json json = Json::object({{"name", column.name},
                                  {"mean", Json::exact(column.mean)},
                                  {"deviation", Json::exact(column.deviation)}});
        if (!column.unit.empty()) {
            json.set("unit", column.unit);
        }
        if (column.dates) {
            json.set("dates", name_of(*column.dates));
        }
        return json;
    }
    return Json::object({{"name", column.name}, {"categories", column.categories}});
}

DateOrder date_order_named(const std::string& name) {
    for (const DateOrder order : date_orders) {
        if (name == name_of(order)) {
            return order;
        }
    }
    fail("dates is \"{}\", but must be year first, day first or month first", excerpt(name));
}

ColumnEncoding column_from_json(const Json& json) {
    ColumnEncoding column{json.field("name").as_string()};
    if (json.has("categories")) {
        column.categories = transformed(json.field("categories").items(), &Json::as_string);
    }
    if (column.holds_numbers()) {
        column.mean = json.field("mean").as_number();
        column.deviation = json.field("deviation").as_number();
        column.unit = json.has("unit") ? json.field("unit").as_string() : "";
        if (json.has("dates")) {
            column.dates = date_order_named(json.field("dates").as_string());
        }
    }
    if (column.deviation <= 0) {
        fail("the deviation of \"{}\" must be above 0", column.name);
    }
    return column;
}

Encoding encoding_from_json(const Json& json) {
    const double version = json.field("version").as_number();
    if (version != 1 && version != newest_encoding_version) {
        fail("it has version {}, but this Dusknet reads versions up to {}", version,
             newest_encoding_version);
    }
    Encoding encoding;
    if (json.has("first_index")) {
        const double first = json.field("first_index").as_number();
        if (first != 0 && first != 1) {
            fail("first_index must be 0 or 1");
        }
        encoding.first_index = static_cast<Index>(first);
        return encoding;
    }
    encoding.is_version_1 = version == 1;
    encoding.columns = transformed(json.field("columns").items(), column_from_json);
    if (encoding.columns.empty()) {
        fail("it has no columns");
    }
    if (json.has("target")) {
        encoding.target = column_from_json(json.field("target"));
    }
    return encoding;
}

}  // namespace

std::string_view name_of(DateOrder order) {
    constexpr std::array<std::string_view, 3> names{"year first", "day first", "month first"};
    return names[static_cast<size_t>(order)];
}

Index Encoding::inputs() const {
    return sum_of(columns, &ColumnEncoding::width);
}

void Encoding::require_fit(const DataSpec& spec, const std::string& source) const {
    if (!spec.input.is_unsized && spec.input.shape.size() != inputs()) {
        fail("the columns of {} make {}, but {} takes {}; set inputs={} in [net], or leave it out",
             source, count_of(inputs(), "input"), spec.cfg_path, spec.input.shape.size(), inputs());
    }
    const Index outputs = target ? target->width() : inputs();
    const bool will_fit = spec.targets.fits_data && target && !target->categories.empty();
    if ((target || spec.targets.is_input) && !will_fit && outputs != spec.targets.classes) {
        fail("{} has {}, but it needs {} for {}", spec.cfg_path,
             count_of(spec.targets.classes, "output"), outputs, source);
    }
}

void Encoding::require_table(const DataSpec& spec, const std::string& table) const {
    if (!is_of_table()) {
        fail(
            "{} is a table, but this model has no encoding of columns. If it was trained on a "
            "table, give the model file that train saved, or put {}.encoding beside the weights",
            table, stem_of(spec.cfg_path));
    }
}

std::string Encoding::text() const {
    // Only tables have changed since version 1.
    Json json =
        Json::object({{"version", is_of_table() && !is_version_1 ? newest_encoding_version : 1}});
    if (first_index) {
        json.set("first_index", *first_index);
    }
    if (is_of_table()) {
        json.set("columns", transformed(columns, column_as_json));
    }
    if (target) {
        json.set("target", column_as_json(*target));
    }
    return json.text();
}

Encoding read_encoding(const std::string& path) {
    return parse_encoding(read_text(path, "model's encoding"), path);
}

Encoding parse_encoding(std::string_view text, const std::string& path) {
    try {
        return encoding_from_json(Json::parse(text));
    } catch (const Error& error) {
        fail("cannot read the encoding in {}: {}", path, error.what());
    }
}

}  // namespace dusknet
