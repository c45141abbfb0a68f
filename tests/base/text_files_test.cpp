// Text in the encodings that people save it in, and the limits of JSON, YAML and XML.

#include <fmt/format.h>

#include "base/files.h"
#include "base/json.h"
#include "base/unicode.h"
#include "base/xml.h"
#include "base/yaml.h"
#include "data/data_set.h"
#include "support/scratch.h"
#include "tasks/training/task_training.h"

namespace dusknet {
namespace {

class TextFiles : public testing::Test {
protected:
    /// Files that hold the text in each encoding. Its letters must all be in Latin-1.
    std::vector<std::string> save_every_way(std::u16string_view text, const std::string& name) {
        std::string windows;
        std::string little;
        std::string big;
        std::string utf8;
        for (const char16_t letter : text) {
            const char byte = static_cast<char>(letter);
            windows += byte;
            little += {byte, '\0'};
            big += {'\0', byte};
            utf8 += letter < 0x80 ? std::string{byte}
                                  : std::string{static_cast<char>(0xc0 | letter >> 6),
                                                static_cast<char>(0x80 | (letter & 0x3f))};
        }
        std::vector<std::string> paths;
        for (const std::string& bytes : {utf8, "\xef\xbb\xbf" + utf8, windows, "\xff\xfe" + little,
                                         "\xfe\xff" + big, little, big}) {
            paths.push_back(scratch.write(fmt::format("{}-{}", paths.size(), name), bytes));
        }
        return paths;
    }

    std::string yaml_error(const std::string& text) {
        return error_of([&] { read_yaml(scratch.write("a.yaml", text)); });
    }

    using Names = std::vector<std::string>;
    Scratch scratch;
};

TEST_F(TextFiles, EveryEncodingGivesTheSameLines) {
    for (const auto& [text, lines] : std::vector<std::pair<std::u16string, Names>>{
             {u"Köln\r\nGießen\r\n", {"Köln", "Gießen"}},
             {u"café", {"café"}},
             {u"crème\nbrûlée\nsmørrebrød\nniño\nþorn",
              {"crème", "brûlée", "smørrebrød", "niño", "þorn"}},
             {u"0 0.5 0.5 1 1\n", {"0 0.5 0.5 1 1"}},
             {u"the best of the things in the café", {"the best of the things in the café"}}}) {
        for (const std::string& path : save_every_way(text, "a.txt")) {
            EXPECT_EQ(read_lines(path, "list"), lines) << path;
        }
    }
    EXPECT_EQ(decode_text("5 \x80, \x93\x8a\x9c\x94"), "5 €, “Šœ”");
    EXPECT_EQ(decode_text("\xff\xfe\x2b\x73\x3d\xd8\x15\xdc"), "猫🐕");
    EXPECT_EQ(decode_text("猫🐕"), "猫🐕");
}

TEST_F(TextFiles, EveryEncodingGivesTheSameMarkup) {
    for (const std::string& path : save_every_way(u"name: Köln\n", "a.yaml")) {
        EXPECT_EQ(read_yaml(path).items.at(0).text, "Köln") << path;
    }
    for (const std::string& path : save_every_way(uR"({"name": "Köln"})", "a.json")) {
        EXPECT_EQ(Json::parse(read_file(path)).field("name").as_string(), "Köln") << path;
    }
    const std::u16string xml =
        uR"(<?xml version="1.0" encoding="ISO-8859-1"?><a Label="é">Köln</a>)";
    for (const std::string& path : save_every_way(xml, "a.xml")) {
        EXPECT_EQ(read_xml(path).text, "Köln") << path;
        EXPECT_EQ(read_xml(path).attribute("label"), "é") << path;
    }
}

TEST_F(TextFiles, DamagedTextIsAnError) {
    const auto error_for = [&](const std::string& bytes) {
        return error_of([&] { read_text(scratch.write("a.txt", bytes), "list"); });
    };
    EXPECT_TRUE(mentions(error_for("éééééééééééé\ncaf\xe9 noir\n"), {"a.txt:2", "\\xe9", "UTF-8"}));
    EXPECT_TRUE(
        mentions(error_for(read_file("tests/fixtures/format-0.2.weights")), {"a weights file"}));
    EXPECT_TRUE(mentions(error_for(std::string(5000, 'a') + '\0'), {"a.txt", "damaged"}));
}

TEST_F(TextFiles, NamesThatLookTheSameAreOneClass) {
    EXPECT_EQ(normal_name("cafe\u0301\u00a0noir\u202f"), "café noir");
    EXPECT_EQ(normal_name("caf\xe9"), "café");
    EXPECT_NE(normal_name("x²"), normal_name("x2"));
    EXPECT_EQ(
        find_classes({"a\u00a0b", "e\u0301", "KÖLN", "Maße"}, {"É", "é", "a b", "Köln", "Masse"}),
        (std::vector<Index>{2, 1, 3, -1}));
    EXPECT_TRUE(mentions(error_of([] {
                             require_same_order({"n", {"é", "a"}}, {"a", "e\u0301"}, "s");
                         }),
                         {"another order"}));

    const std::string image = read_file("data/mnist-5k/examples/7.png");
    for (const std::string folder : {"train/é", "train/e\u0301", "train/a b", "valid/a\u00a0b"}) {
        scratch.write("set/" + folder + "/1.png", image);
    }
    const DataSpec spec =
        architecture_of("[net] width=2 height=2 channels=1 [connected] output=2 [softmax]").data;
    const DataSet data = load_data_set(scratch.path("set"), spec);
    EXPECT_EQ(data.names.names, (Names{"a b", "é"}));
    EXPECT_EQ(data.train->size(), 3);
}

TEST_F(TextFiles, YamlAliasesAreWrittenOut) {
    const YamlNode file = parse_yaml("a: &x [1, 2]\nb: *x\nc: &y {d: 3}\n<<: *y\n", "a.yaml");
    EXPECT_EQ(file.find("b")->items.at(1).text, "2");
    EXPECT_EQ(file.find("d")->text, "3");
    EXPECT_TRUE(mentions(yaml_error("a: 1\nb: *.jpg"), {"a.yaml:2"}));
    EXPECT_TRUE(mentions(yaml_error("a: 1\nb: *x"), {"a.yaml:2", "no &x"}));
}

TEST_F(TextFiles, MarkupPastALimitIsRefused) {
    EXPECT_TRUE(mentions(yaml_error(std::string(17 << 20, 'a')), {"a.yaml", "16 MB"}));
    EXPECT_TRUE(mentions(yaml_error(std::string(100'000, '[')), {"a.yaml:1", "100 deep"}));
    EXPECT_TRUE(mentions(yaml_error("&a [*a]"), {"a.yaml:1", "100 deep"}));
    std::string doubling = "- &0 " + std::string(1000, 'a') + '\n';
    for (int i = 0; i < 50; ++i) {
        doubling += fmt::format("- &{0} [*{1}, *{1}]\n", i + 1, i);
    }
    EXPECT_TRUE(mentions(yaml_error(doubling), {"a.yaml", "1000000 values"}));
    EXPECT_TRUE(mentions(error_of([] { Json::parse(std::string(100'000, '[')); }), {"100 deep"}));
}

TEST_F(TextFiles, AJsonObjectMayHaveManyKeys) {
    constexpr Index count = 20'000;
    std::string text = "{";
    for (Index i = 0; i < count; ++i) {
        text += fmt::format(R"("k{0}": {{"n": {0}}}, )", i);
    }
    const Json object = Json::parse(text + R"("k0": {"n": -1}})");
    double sum = 0;
    for (const std::string& key : object.keys()) {
        sum += object.field(key).field("n").as_number();
    }
    EXPECT_EQ(sum, count * (count - 1) / 2 - 1);
    EXPECT_FALSE(object.has("k"));
}

}  // namespace
}  // namespace dusknet
