// Reading and encoding tables.

#include <fmt/format.h>

#include "base/files.h"
#include "data/data_set.h"
#include "data/rows.h"
#include "support/scratch.h"

namespace dusknet {
namespace {

class Tables : public testing::Test {
protected:
    static DataSpec regressor(const std::string& keys = "") {
        return architecture_of("[net] " + keys + " [connected] [cost]").data;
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

    /// By the fixture: area has the mean 20 and the deviation 5, and town is north or south.
    Floats encode(const std::string& text) {
        const Rows rows =
            load_rows(scratch.write("new.csv", text), regressor(),
                      read_encoding("tests/fixtures/format-1.encoding"), note_warning);
        return inputs_of(*rows.samples, 3);
    }

    std::string encoding_error(const std::string& text) {
        return error_of([&] { encode(text); });
    }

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
    EXPECT_TRUE(mentions(encoding_error("area,town\n\"1,234\",north\n"), {"new.csv:2", "or 1234"}));
    EXPECT_TRUE(mentions(encoding_error("area;town\n7,5;north\n1.234;north\n"), {"new.csv:3"}));
    EXPECT_EQ(encode("area;town\n22,5;north\n20,625;north\n"), (Floats{0.5, 1, 0, 0.125, 1, 0}));
    EXPECT_TRUE(mentions(encoding_error("area;town\n950;north\n1.200;north\n"),
                         {"new.csv:3", "1.2 or 1200"}));
    EXPECT_EQ(encode("area;town\n20.625;north\n22.5;north\n"), (Floats{0.125, 1, 0, 0.5, 1, 0}));
    EXPECT_EQ(encode("area,town\n20.625,north\n"), (Floats{0.125, 1, 0}));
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
                         {"train.csv:4", "\"ten\" in the column \"a\"", "should be a number"}));
    EXPECT_TRUE(mentions(training_error("a,y\n1,1\n2,inf\n"), {"train.csv:3", "\"inf\""}));
    EXPECT_TRUE(mentions(encoding_error("area,town\nbig,north\n"), {"new.csv:2", "\"big\""}));
    // Where a word recurs among a few numbers, all are categories, but not in silence.
    EXPECT_EQ(train_on("a,y\n2,1\n4,1\nmore,2\n2,1\n4,1\nmore,2\n").encoding.inputs(), 3);
    EXPECT_TRUE(mentions(warnings, {"train.csv:4", "\"more\"", "taken as text"}));
    train_on("a,y\n2 mm,1\n4 mm,2\n");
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
        EXPECT_EQ(data.train->targets.class_of(row++), expected);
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
                            ColumnEncoding{"price", 200'000, 50'000}};
    EXPECT_EQ(read_encoding(fixture), expected);
    EXPECT_EQ(expected.text() + '\n', read_file(fixture));
    const Encoding precise{{{"é \"time\"", 1'700'000'000.123456, 1.0 / 3}}};
    EXPECT_EQ(read_encoding(scratch.write("a", precise.text())), precise);
    EXPECT_TRUE(mentions(error_of([&] { read_encoding(scratch.write("a", R"({"version": 2})")); }),
                         {"version 2", "reads version 1"}));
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
