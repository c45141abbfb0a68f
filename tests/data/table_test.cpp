// Reading and encoding tables.

#include <fmt/format.h>

#include "base/files.h"
#include "base/text.h"
#include "data/data_set.h"
#include "data/rows.h"
#include "data/table/table_samples.h"
#include "data/table/values.h"
#include "support/scratch.h"
#include "tasks/training/task_training.h"

namespace dusknet {
namespace {

class Tables : public testing::Test {
protected:
    static DataSpec regressor(const std::string& keys = "") {
        return architecture_of("[net] " + keys + " [connected] [cost]").data;
    }

    static DataSpec classifier(size_t classes) {
        return architecture_of(fmt::format("[net] [connected] output={} [softmax]", classes)).data;
    }

    /// All inputs, row after row.
    static Floats inputs_of(const Samples& samples, Index inputs) {
        Floats values(samples.size() * inputs);
        for (Index i = 0; i < samples.size(); ++i) {
            samples.read(i, &values[i * inputs]);
        }
        return values;
    }

    DataSet load(const std::string& path, const DataSpec& spec = regressor()) {
        return load_data_set(path, spec, {.warn = note_warning});
    }

    /// The table validates too, so that no row is held out.
    DataSet train_on(const std::string& text, const DataSpec& spec = regressor()) {
        scratch.write("set/train.csv", text);
        scratch.write("set/valid.csv", text);
        return load(scratch.path("set"), spec);
    }

    std::string training_error(const std::string& text, const DataSpec& spec = regressor()) {
        return error_of([&] { train_on(text, spec); });
    }

    Floats encode(const std::string& text) {
        const Rows rows =
            load_rows(scratch.write("new.csv", text), regressor(), trained, note_warning);
        return inputs_of(*rows.samples, trained.inputs());
    }

    /// What `read` makes of a column in a file with commas. The cells are given with | between
    /// them.
    std::vector<double> values_of(std::string_view column,
                                  double (*read)(const Table&, Index, Index)) {
        std::string text = "a,y\n";
        for (const std::string_view cell : split(column, '|')) {
            text += fmt::format("\"{}\",1\n", cell);
        }
        const Table table(scratch.write("a.csv", text));
        std::vector<double> values;
        for (const Index row : table.all_rows()) {
            values.push_back(read(table, row, 0));
        }
        return values;
    }

    std::string encoding_error(const std::string& text) {
        return error_of([&] { encode(text); });
    }

    /// What encode() goes by. Area has the mean 20 and the deviation 5, and town is north or south.
    Encoding trained = read_encoding("tests/fixtures/format-1.encoding");
    Scratch scratch;
    std::string warnings;
    Warn note_warning = [this](const std::string& message) {
        warnings += message + '\n';
    };
};

TEST_F(Tables, EveryDialectGivesTheSameValues) {
    for (const char* text : {
             "size,town,y\n1.5,a b,10\n2.5,c,30\n",
             "size;town;y\n1.5;a b;10\n2.5;c;30",
             "size;town;y\n1,5;a b;10\n2,5;c;30,0\n",
             "size\ttown\ty\r\n1.5\ta b\t10\r\n2.5\tc\t30\r\n",
             "size,town,y\r1.5,a b,10\r2.5,c,30\r",
             "\xef\xbb\xbf\"size\",\"town\",\"y\"\n\"1,5\", \"a b\" ,10\n2.5,\"c\",\"30\"\n",
             "\nsize , town, y,\n\n1.5 , a b, 10,\n,,,\n  \n2.5, c, 30,\n,,,\n",
             "Sales, 2024\n\nsize,town,y\n1.5,a b,10\n2.5,c,30\n",
             "Sales;;\n;;\nsize;town;y\n1,5;a b;10\n2,5;c;30\n",
             "Sales,2024,\nsize,town,y\n1.5,a b,10\n2.5,c,30\n",
             "sep=;\nsize;town;y\n1.5;a b;10\n2.5;c;30\n",
         }) {
        SCOPED_TRACE(text);
        const DataSet data = train_on(text);
        EXPECT_EQ(data.encoding, (Encoding{{{"size", 2, 0.5}, {"town", 0, 1, {"a b", "c"}}},
                                           ColumnEncoding{"y", 20, 10}}));
        EXPECT_EQ(inputs_of(*data.train, 3), (Floats{-1, 1, 0, 1, 0, 1}));
        EXPECT_EQ(warnings, "");
    }
}

TEST_F(Tables, QuotesHoldSeparatorsQuotesAndLineBreaks) {
    const Table table(scratch.write("a.csv", "a,b\n\"x,\"\"y\"\"\r\nz\",5\" nail\n,w\n"));
    EXPECT_EQ(table.cell(0, 0), "x,\"y\"\nz");
    EXPECT_EQ(table.cell(0, 1), "5\" nail");
    EXPECT_TRUE(mentions(table.describe_cell(1, 1), {"a.csv:4"}));
    EXPECT_EQ(encode("area\ttown\n\tsouth\n"), (Floats{0, 0, 1}));
}

TEST_F(Tables, DamagedFilesAreErrors) {
    EXPECT_TRUE(mentions(training_error("a,y\n1,2\n\"3,4\n5,6\n"), {".csv:3", "quote"}));
    EXPECT_TRUE(mentions(training_error("a,y\n1,2\n3\n"), {".csv:3", "1 cell", "2 columns"}));
    EXPECT_TRUE(mentions(training_error("a,y\n1,2\n3,4,5\n"), {".csv:3", "3 cells"}));
    EXPECT_TRUE(mentions(training_error("a,y\nu,1\nv,2\nTotal,3\n"), {".csv:4", "totals"}));
    EXPECT_TRUE(mentions(training_error("a,b,y\nu,1,1\nSource: us,,\n"), {".csv:3", "a note"}));
    EXPECT_TRUE(mentions(training_error("a,y\nu,1\na,y\nv,2\n"), {".csv:3", "repeats the header"}));
    EXPECT_TRUE(mentions(training_error("u,p\nu,q\nv,p\n"), {"no header"}));
    EXPECT_TRUE(mentions(training_error("a,y\n"), {"no rows"}));
    EXPECT_TRUE(mentions(training_error("5.1,x,0.2\n4.9,z,0.3\n"), {"no header"}));
    EXPECT_TRUE(mentions(training_error("a,a,y\n1,2,3\n"), {"both named \"a\""}));
}

TEST_F(Tables, AMarkThatMayGroupThousandsIsAnError) {
    EXPECT_TRUE(mentions(encoding_error("area;town\n7;north\n1,234;north\n"),
                         {"new.csv:3", "\"1,234\"", "1.234 or 1234"}));
    EXPECT_TRUE(mentions(encoding_error("area\ttown\n1,234\tnorth\n"), {"new.csv:2", "or 1234"}));
    EXPECT_TRUE(mentions(training_error("a,y\n606,0.5\n4.439,1\n"), {".csv:3", "4.439 or 4439"}));
    EXPECT_TRUE(mentions(training_error("a,y\n€1.200,0.5\n€2.500,1\n"), {"\"€1.200\"", "or 1200"}));
    EXPECT_EQ(encode("area;town\n22,5;north\n20,625;north\n"), (Floats{0.5, 1, 0, 0.125, 1, 0}));
    EXPECT_TRUE(mentions(encoding_error("area;town\n950;north\n1.200;north\n"),
                         {"new.csv:3", "1.2 or 1200"}));
    EXPECT_EQ(encode("area;town\n20.625;north\n22.5;north\n"), (Floats{0.125, 1, 0, 0.5, 1, 0}));
    EXPECT_EQ(encode("area,town\n20.625,north\n"), (Floats{0.125, 1, 0}));
}

TEST_F(Tables, NumbersAreReadAsPeopleWriteThem) {
    for (const auto& [column, expected] : std::vector<std::pair<std::string, std::vector<double>>>{
             {"$88,782|$782|-$5.50|($1,200.00)|$ -|$-3|7", {88'782, 782, -5.5, -1200, 0, -3, 7}},
             {"570,800|606", {570'800, 606}},
             {"1,234,567|12,34,567|1'000|5-|\u22122|(3)", {1'234'567, 1'234'567, 1000, -5, -2, -3}},
             {"12%|0.5 %|-.5%|0", {12, 0.5, -0.5, 0}},
             {"1.234,50 €|4.439\u00a0€|1\u202f200,5 €", {1234.5, 4439, 1200.5}},
             {"R$ 1.234.567|R$ 1.000", {1'234'567, 1000}},
             {"1 day|2.5 days|3", {1, 2.5, 3}},
             {"4.439|2|0", {4.439, 2, 0}},
             {"4.439|606|1.5e3", {4.439, 606, 1500}}}) {
        EXPECT_EQ(values_of(column, require_number), expected) << column;
    }
    for (const char* word :
         {"1,23,4.5", "12b", "1-2", "(5", "5 a b", "--5", "$5%", "v1", "1.2.3", "<5"}) {
        EXPECT_FALSE(WrittenNumber::parse(word)) << word;
    }
}

TEST_F(Tables, AColumnHasOneUnit) {
    EXPECT_TRUE(
        mentions(training_error("a,y\n$1,1\n$2,2\n€3,3\n"), {".csv:4", "unit €", "unit $"}));
    EXPECT_TRUE(mentions(training_error("a,y\n1%,1\n2%,2\n0.3,3\n"), {".csv:4", "no unit"}));
    EXPECT_TRUE(mentions(training_error("a,y\n1 kg,1\n2 kg,2\n3 lb,3\n"), {".csv:4", "3 lb"}));

    trained = train_on("a,b,c,y\n$10,10%,0.25,1\n$30,30%,0.75,2\n").encoding;
    EXPECT_EQ(encode("a,b,c\n40,40,1\n"), (Floats{2, 2, 2}));
    EXPECT_TRUE(mentions(encoding_error("a,b,c\n£40,40%,1\n"), {"unit £", "unit $"}));
    EXPECT_TRUE(mentions(encoding_error("a,b,c\n$40,0.4,1\n"), {"0.4 or 40"}));
    EXPECT_TRUE(mentions(encoding_error("a,b,c\n$40,40%,50%\n"), {"50 or 0.5"}));
    EXPECT_TRUE(mentions(encoding_error("a,b,c\n$40,40%,1 kg\n"), {"unit kg", "no unit"}));
    EXPECT_EQ(encode("a,b,c\n20.625,20,0.5\n30,20,0.5\n"), (Floats{0.0625, 0, 0, 1, 0, 0}));
}

TEST_F(Tables, DatesAreDays) {
    constexpr double day = 19'797;  // 15 March 2024
    for (const char* column :
         {"2024-03-15|2024-03-02", "2024/3/15|2024/3/2", "15/03/2024|02/03/2024", "3/15/24|3/2/24",
          "15.03.2024|2.3.2024", "15-Mar-24|2-Mar-24",
          "Friday, March 15, 2024|Sat, 02 Mar 2024 00:00:00 GMT", "March 15th, 2024|2 Mar 2024",
          "2024-03-15T02:00:00+02:00|2024-03-02 00:00:00.0Z", "3/15/2024 12:00 AM|3/2/2024 0:00"}) {
        EXPECT_EQ(values_of(column, require_date), (std::vector{day, day - 13})) << column;
    }
    EXPECT_EQ(values_of("2024-03|Mar 2024|2024-03-15 6:00 PM", require_date),
              (std::vector{day - 14, day - 14, day + 0.75}));
    for (const char* word : {"2024-02-30", "1.2.10", "10-20", "2024-03-15 25:00", "555-123-4567"}) {
        EXPECT_FALSE(is_date(word)) << word;
    }
    EXPECT_TRUE(mentions(training_error("a,y\n01/02/2024,1\n03/04/2024,2\n"),
                         {".csv:2", "day first or month first"}));
    EXPECT_TRUE(mentions(training_error("a,y\n13/02/2024,1\n14/02/2024,1\n02/15/2024,2\n"),
                         {".csv:4", "day first like the others"}));
    EXPECT_TRUE(mentions(training_error("a,y\n2024-01-01,1\n2024-01-02,1\nsoon,2\n"),
                         {".csv:4", "should be a date"}));

    trained = train_on("a,y\n11/03/2024,1\n13/03/2024,2\n").encoding;
    EXPECT_EQ(encode("a\n10/03/2024\n"), Floats{-2});
    EXPECT_EQ(encode("a\n2024-03-15\n"), Floats{3});
    EXPECT_EQ(encode("a\n03/15/2024\n"), Floats{3});
}

TEST_F(Tables, ClassesAreNamedAsTyped) {
    using Names = std::vector<std::string>;
    for (const Names& classes : std::vector<Names>{{"1.1", "1.10", "007", "7"},
                                                   {"12345678901234567", "12345678901234568"},
                                                   {"0.0", "1.0"},
                                                   {"AS", "EU", "NA"},
                                                   {"1.1", "1.10", "007", "AS", "EU", "NA"},
                                                   {"Д", "д"}}) {
        std::string text = "a,y\n";
        for (const std::string& name : classes) {
            text += "1," + name + '\n';
        }
        const DataSet data = train_on(text, classifier(classes.size()));
        EXPECT_EQ(data.names.names, classes);
        for (Index row = 0; row < std::ssize(classes); ++row) {
            EXPECT_EQ(data.valid->targets->as<ClassLabels>()->id_of(row, 0), row);
        }
    }
    EXPECT_EQ(train_on("a,y\n1,YES\n2,NO\n3,NA\n", classifier(2)).train->size(), 2);
    EXPECT_EQ(
        train_on("a,y\n1,e\u0301 b\n2,é\u00a0b\n3,É B\u00a0\n4,c\n", classifier(2)).names.names,
        (Names{"c", "é b"}));
    EXPECT_EQ(inputs_of(*train_on("a,y\nEU,1\nNA,2\n,3\n").train, 2), (Floats{1, 0, 0, 1, 1, 0}));
}

TEST_F(Tables, SpellingDoesNotChangeTheHeldOutTenth) {
    std::string plain = "a,b,c,y\n";
    std::string decorated = "a;b;c;y\n";
    for (Index i = 0; i < 100; ++i) {
        plain += fmt::format("{0}500,2024-03-{1:02},Köln,{0}\n", i + 1, i % 30 + 1);
        decorated += fmt::format("${0},500;{1}.3.2024;K\xd6LN;{0}%\n", i + 1, i % 30 + 1);
    }
    const DataSet clean = load(scratch.write("a.csv", plain));
    EXPECT_EQ(inputs_of(*load(scratch.write("b.csv", decorated)).valid, 3),
              inputs_of(*clean.valid, 3));
}

TEST_F(Tables, AModelWithAVersion1EncodingReadsCellsAsItWasTrainedTo) {
    trained = parse_encoding(
        R"({"version": 1, "columns": [{"name": "a", "categories": ["$5", "1.1", "na"]}],
                                 "target": {"name": "y", "categories": ["7", "8"]}})",
        "a");
    scratch.write("set/valid.csv", "a,y\n$5,007\n$5,008\n");
    scratch.write("set/train.csv", "a,y\n$5,007\n$5,008\n");
    EXPECT_EQ(load_data_set(scratch.path("set"), classifier(2), {.encoding = trained}).encoding,
              trained);

    std::string text = "a,y\n";
    for (Index i = 0; i < 40; ++i) {
        text += fmt::format("${},7\n", i);
    }
    const Table table(scratch.write("a.csv", text));
    EXPECT_EQ(hold_out_rows(table, table.all_rows(), trained).valid,
              (std::vector<Index>{1, 5, 13, 17, 22, 25}));

    trained.target.reset();
    EXPECT_EQ(encode("a\n1.10\n$5\nNA\n"), (Floats{0, 1, 0, 1, 0, 0, 1, 0, 0}));
}

TEST_F(Tables, ATableMayBeWide) {
    constexpr Index columns = 5000;
    std::array<std::string, 3> lines;
    for (Index i = 0; i < columns; ++i) {
        lines[0] += fmt::format("x{},", i);
        lines[1] += fmt::format("{},", i - 1);
        lines[2] += fmt::format("{},", i + 1);
    }
    const Encoding encoding =
        train_on(lines[0] + "y\n" + lines[1] + "1\n" + lines[2] + "2\n").encoding;
    EXPECT_EQ(encoding.columns.back(), (ColumnEncoding{"x4999", 4999, 1}));
    EXPECT_EQ(parse_encoding(encoding.text(), "a"), encoding);
}

TEST_F(Tables, ColumnsAreMatchedByName) {
    EXPECT_EQ(encode("note,TOWN,Area\nhello,South,30\n"), (Floats{2, 0, 1}));
    EXPECT_EQ(warnings, "");
    EXPECT_TRUE(mentions(encoding_error("aera,town\n30,south\n"),
                         {"new.csv has no column \"area\"", "Did you mean aera?"}));
    EXPECT_EQ(encode("area,town\n30,east\n"), (Floats{2, 0, 0}));
    EXPECT_TRUE(mentions(warnings, {"new.csv:2", "\"east\"", "not a category"}));
}

TEST_F(Tables, TheCfgNamesTheColumnToPredict) {
    const std::string text = "Sale Price,room #,area\n1,2,3\n3,6,9\n";
    const auto target_of = [&](const std::string& column) {
        DataSpec spec = regressor();
        spec.column = column;
        return train_on(text, spec).encoding.target;
    };
    EXPECT_EQ(target_of(""), (ColumnEncoding{"area", 6, 3}));
    EXPECT_EQ(target_of("sale price # in euros"), (ColumnEncoding{"Sale Price", 2, 1}));
    EXPECT_EQ(target_of("Room #"), (ColumnEncoding{"room #", 4, 2}));
    EXPECT_TRUE(mentions(training_error(text, regressor("column=aera")), {"Did you mean area?"}));
}

TEST_F(Tables, MissingCellsAreFilledAndCounted) {
    const DataSet data = train_on("a,b,y\n1,u,1\n3,v,2\n,v,3\nNA,?,4\nNaN,v,5\n99,u,\n99,u,NA\n");
    EXPECT_EQ(inputs_of(*data.train, 3), (Floats{-1, 0, 1, 1, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0}));
    EXPECT_TRUE(mentions(warnings,
                         {"filled 4 missing cells", "3 in a, 1 in b", "left out 2 rows with no"}));
}

TEST_F(Tables, AWordAmongNumbersIsAnError) {
    EXPECT_TRUE(mentions(training_error("a,y\n1,1\n2,2\nten,3\n2,4\n"),
                         {"train.csv:4", "\"ten\" in the column \"a\"", "should be a number",
                          "leave the column out"}));
    EXPECT_TRUE(mentions(training_error("a,y\n1,1\n2,inf\n"), {"train.csv:3", "\"inf\""}));
    EXPECT_TRUE(mentions(encoding_error("area,town\nbig,north\n"), {"new.csv:2", "\"big\""}));
    // Where a word recurs among a few numbers, all are categories, but not in silence.
    EXPECT_EQ(train_on("a,y\n2,1\n4,1\nmore,2\n2,1\n4,1\nmore,2\n").encoding.inputs(), 3);
    EXPECT_TRUE(mentions(warnings, {"train.csv:4", "\"more\"", "taken as text"}));
    train_on("a,y\n2 mm,1\n4 cm,2\n");
    EXPECT_TRUE(mentions(warnings, {"\"2 mm\"", "not a plain number"}));
}

TEST_F(Tables, IdsAreLeftOut) {
    const DataSet data =
        train_on(",RowId,name,paid,y\n0,1,ann,5,1\n1,2,bo,6,1\n2,3,cy,7,1\n3,4,di,8,1\n4,5,di,9,2");
    ASSERT_EQ(data.encoding.columns.size(), 1);
    EXPECT_EQ(data.encoding.columns[0].name, "paid");
    EXPECT_TRUE(mentions(
        warnings, {"column 1 is left out", "\"RowId\" is left out", "\"name\" is left out"}));
}

TEST_F(Tables, OneClassIsAFaultOfTheData) {
    const DataSpec spec = architecture_of("[net] [connected] output=2 [softmax]").data;
    EXPECT_TRUE(mentions(training_error("a,y\n1,u\n2,u\n", spec), {"only one class"}));
}

TEST_F(Tables, NumbersAreClassesForASoftmax) {
    const std::string text = "a,y\n1,10\n2,3\n3,9.0\n4,9\n";
    const DataSet data =
        train_on(text, architecture_of("[net] [connected] output=3 [softmax]").data);
    EXPECT_EQ(data.names.names, (std::vector<std::string>{"3", "9", "10"}));
    for (Index row = 0; const Index expected : {2, 0, 1, 1}) {
        EXPECT_EQ(data.train->targets->as<ClassLabels>()->id_of(row++, 0), expected);
    }
    EXPECT_TRUE(
        mentions(training_error(text, architecture_of("[net] [connected] output=2 [softmax]").data),
                 {"3 classes", "output=3"}));
    EXPECT_TRUE(mentions(training_error("a,y\n1,cat\n2,dog\n"), {"\"cat\"", "[softmax]"}));
    EXPECT_TRUE(mentions(training_error(text, regressor("inputs=4")), {"set inputs=1"}));
}

TEST_F(Tables, TheHeldOutTenthIsStableAndUnseen) {
    const auto held_out = [&](Index first, Index step, Index count) {
        std::string text = "a,y\n";
        double sum = 0;
        for (Index i = 0; i < count; ++i) {
            text += fmt::format("{},1\n", first + i * step);
            sum += static_cast<double>(first + i * step);
        }
        const DataSet data = load(scratch.write("all.csv", text));
        const ColumnEncoding& column = data.encoding.columns[0];
        std::vector<Index> values;
        for (const float input : inputs_of(*data.valid, 1)) {
            values.push_back(std::llround(column.restore(input)));
            sum -= static_cast<double>(values.back());
        }
        EXPECT_NEAR(column.mean, sum / static_cast<double>(data.train->size()), 1e-9);
        std::sort(values.begin(), values.end());
        return values;
    };
    const std::vector<Index> tenth = held_out(0, 1, 1000);
    EXPECT_NEAR(tenth.size(), 100, 30);  // three deviations
    std::vector<Index> of_more = held_out(1499, -1, 1500);
    std::erase_if(of_more, [](Index value) { return value >= 1000; });
    EXPECT_EQ(of_more, tenth);
}

TEST_F(Tables, ATestFileWithoutTargetsIsLeftOut) {
    scratch.write("train.csv", "a,y\n1,2\n3,4\n");
    scratch.write("test.csv", "a\n5\n");
    EXPECT_EQ(load(scratch.folder()).train->source, scratch.path("train.csv"));
    EXPECT_TRUE(mentions(warnings, {"test.csv is left out", "\"y\""}));
    scratch.write("val.tsv", "y\ta\n1\t5\n");
    EXPECT_EQ(inputs_of(*load(scratch.folder()).valid, 1), Floats{3});
}

TEST_F(Tables, TheEncodingFileKeepsItsFormatAndEveryDigit) {
    const std::string fixture = "tests/fixtures/format-1.encoding";
    const Encoding expected{{{"area", 20, 5}, {"town", 0, 1, {"north", "south"}}},
                            ColumnEncoding{"price", 200'000, 50'000},
                            std::nullopt,
                            true};
    EXPECT_EQ(read_encoding(fixture), expected);
    EXPECT_EQ(expected.text() + '\n', read_file(fixture));
    const Encoding newer{
        {{"sold", 19'000, 300, {}, "", DateOrder::day_first}, {"region", 0, 1, {"EU", "NA"}}},
        ColumnEncoding{"price", 200'000, 50'000, {}, "€"}};
    EXPECT_EQ(read_encoding("tests/fixtures/format-2.encoding"), newer);
    EXPECT_EQ(newer.text() + '\n', read_file("tests/fixtures/format-2.encoding"));
    const Encoding precise{{{"é \"time\"", 1'700'000'000.123456, 1.0 / 3}}};
    EXPECT_EQ(read_encoding(scratch.write("a", precise.text())), precise);
    EXPECT_TRUE(mentions(error_of([&] { read_encoding(scratch.write("a", R"({"version": 3})")); }),
                         {"version 3", "up to 2"}));
}

TEST(CsvCells, FormulasStayText) {
    for (const std::string text : {"=1+1", "+A1", "-2+3", "@SUM(A1)"}) {
        EXPECT_EQ(as_csv_cell(text), "'" + text);
    }
    EXPECT_EQ(as_csv_cell("=F(\"a\",1)"), "\"'=F(\"\"a\"\",1)\"");
    EXPECT_EQ(as_csv_cell("-2.5"), "-2.5");
}

}  // namespace
}  // namespace dusknet
