#include "base/array.h"
#include "base/files.h"
#include "base/npy.h"
#include "data/data_set.h"
#include "network/open_model.h"
#include "spec/class_names.h"
#include "support/scratch.h"
#include "tasks/training/task_training.h"

namespace dusknet {
namespace {

using namespace std::string_literals;

Floats values_of(const Array& array) {
    Floats values(array.rows() * array.row_size());
    array.read(0, std::ssize(values), values.data());
    return values;
}

struct Data : testing::Test {
    Scratch scratch;
    DataSpec spec =
        architecture_of("[net] channels=2 height=1 width=3 [connected] output=3 [softmax]").data;

    Floats npy_values(const std::string& bytes) const {
        return values_of(read_npy(scratch.write("a.npy", bytes)));
    }

    std::string npy_error(const std::string& bytes) const {
        return error_of([&] { npy_values(bytes); });
    }

    std::string idx_error(const std::string& bytes) const {
        return error_of([&] { read_idx(scratch.write("idx", bytes)); });
    }

    DataSet load(const std::string& x, const std::string& y, Index named_classes = 0) const {
        scratch.write("train_x.npy", x);
        scratch.write("train_y.npy", y);
        return load_data_set(scratch.folder(), spec,
                             {{"names", std::vector<std::string>(named_classes, "name")}});
    }

    void read_first(const DataSet& data, Floats& input, Floats& target) const {
        data.train->read(0, input.data());
        data.train->targets->read(0, {TargetKind::dense, spec.targets.shape}, target.data());
    }

    std::string load_error(const std::string& x, const std::string& y) const {
        return error_of([&] { load(x, y); });
    }

    const std::string one_input =
        npy_bytes("<f4", "(1, 2, 1, 3)", bytes_of_values(Floats{1, 2, 3, 4, 5, 6}));
    const std::string class_two = npy_bytes("<i8", "(1,)", bytes_of_values<Index>({2}));
};

TEST_F(Data, NpyOfEveryNumericTypeAndOrder) {
    const Floats expected{1, -2};
    EXPECT_EQ(npy_values(npy_bytes("<f8", "(2,)", bytes_of_values(Doubles{1, -2}))), expected);
    EXPECT_EQ(npy_values(npy_bytes("<f2", "(2,)", "\x00\x3c\x00\xc0"s)), expected);
    EXPECT_EQ(npy_values(npy_bytes(">i2", "(2L,)", "\x00\x01\xff\xfe"s)), expected);
    EXPECT_EQ(npy_values(npy_bytes("|i1", "(1, 2)", "\x01\xfe")), expected);
    EXPECT_EQ(npy_values(npy_bytes("|b1", "(2,)", "\x01\x00"s)), (Floats{1, 0}));
    EXPECT_EQ(npy_values(npy_bytes("|u1", "(2, 3)", "\1\4\2\5\3\6", true)),
              (Floats{1, 2, 3, 4, 5, 6}));
}

TEST_F(Data, NpyIsWrittenAsNumpyReadsIt) {
    write_npy(scratch.path("a.npy"), {2, 1}, {0.5F, 7});
    const std::string bytes = read_file(scratch.path("a.npy"));
    EXPECT_TRUE(bytes.starts_with(
        "\x93NUMPY\1\0\x76\0{'descr': '<f4', 'fortran_order': False, 'shape': (2, 1, ), }"s));
    EXPECT_EQ(bytes.substr(127), "\n" + bytes_of_values(Floats{0.5F, 7}));
}

TEST_F(Data, BadNpy) {
    EXPECT_TRUE(mentions(npy_error(npy_bytes("<f4", "(99999999, 784)", "1234")),
                         {"99999999x784", "only 4"}));
    EXPECT_TRUE(mentions(npy_error(npy_bytes("|u1", "(3,)", "1234")), {"more follow"}));
    EXPECT_TRUE(
        mentions(npy_error(npy_bytes("<f4", "(9999999999, 9999999999)", "")), {"impossible size"}));
    EXPECT_TRUE(mentions(npy_error(npy_bytes("|O", "(1,)", "")), {"type |O", "float32"}));
    EXPECT_TRUE(mentions(npy_error(npy_bytes("<f4", "(a,)", "")), {"damaged npy header"}));
    EXPECT_TRUE(mentions(npy_error("PK\3\4"), {"a zip archive"}));
    for (size_t size = 0; size < one_input.size(); ++size) {
        EXPECT_TRUE(mentions(npy_error(one_input.substr(0, size)), {"a.npy"}));
    }
}

TEST_F(Data, Idx) {
    EXPECT_EQ(values_of(read_idx(scratch.write("idx", "\0\0\x0b\1\0\0\0\2\1\0\xff\xff"s))),
              (Floats{256, -1}));
    EXPECT_EQ(read_idx("data/mnist-5k/t10k-images-idx3-ubyte.gz").shape_text(), "1000x28x28");
}

TEST_F(Data, BadIdx) {
    EXPECT_TRUE(mentions(idx_error("\0\0\x08\1\xff\xff\xff\xff\1\2"s), {"4294967295", "only 2"}));
    EXPECT_TRUE(mentions(idx_error("\0\0\x08\1\0\0\0\1\1\2"s), {"more follow"}));
    EXPECT_TRUE(mentions(idx_error("\0\0\x08\3\0\0"s), {"cut off"}));
    EXPECT_TRUE(mentions(idx_error("<html>"), {"an HTML page"}));
    EXPECT_TRUE(mentions(idx_error(read_file("data/mnist-5k/t10k-images-idx3-ubyte.gz", 9000)),
                         {"idx", "cut off"}));
}

TEST_F(Data, InputsOfAnyLayoutReachMemoryOrder) {
    for (const std::string& x :
         {one_input, npy_bytes("<f8", "(1, 6)", bytes_of_values(Doubles{1, 2, 3, 4, 5, 6})),
          npy_bytes("<f4", "(1, 1, 3, 2)", bytes_of_values(Floats{1, 4, 2, 5, 3, 6}))}) {
        Floats input(6);
        Floats target(3);
        read_first(load(x, class_two), input, target);
        EXPECT_EQ(input, (Floats{1, 4, 2, 5, 3, 6}));
        EXPECT_EQ(target, (Floats{0, 0, 1}));
    }
}

TEST_F(Data, BytesArePixelsAndAreFitted) {
    spec = architecture_of(
               "[net] channels=3 height=1 width=3 resize=stretch [connected] output=3 [cost]")
               .data;
    Floats input(9);
    Floats target(3);
    const DataSet data = load(npy_bytes("|u1", "(1, 1, 2)", "\0\xff"s),
                              npy_bytes("<f4", "(1, 3)", bytes_of_values(Floats{7, 8, 9})));
    read_first(data, input, target);
    EXPECT_EQ(input, (Floats{0, 0, 0, 0.5F, 0.5F, 0.5F, 1, 1, 1}));
    EXPECT_EQ(target, (Floats{7, 8, 9}));
    EXPECT_EQ(data.train->targets->classes(), 0);
}

TEST_F(Data, SetsThatDoNotSuitTheNetwork) {
    const auto label = [](char value) {
        return npy_bytes("|i1", "(1,)", {value});
    };
    EXPECT_TRUE(mentions(load_error(one_input, label(4)),
                         {"3 outputs", "5 classes", "output=5 in layer 0"}));
    EXPECT_TRUE(mentions(load_error(one_input, label(1)), {"3 outputs", "2 classes", "output=2"}));
    EXPECT_TRUE(mentions(load_error(one_input, label(0)), {"only one class"}));
    EXPECT_EQ(load(one_input, label(1), 3).train->size(), 1);
    EXPECT_TRUE(mentions(load_error(one_input, label(-1)), {"sample 0", "class -1"}));
    EXPECT_TRUE(mentions(load_error(one_input, npy_bytes("|u1", "(2,)", "\1\2")),
                         {"1 sample", "2 labels"}));
    EXPECT_TRUE(mentions(load_error(one_input, npy_bytes("|u1", "(1, 3)", "\1\1\1")),
                         {"one-hot", "float32"}));
    EXPECT_TRUE(mentions(load_error(one_input, npy_bytes("<f4", "(1,)", "\0\0\0\0"s)),
                         {"save them as integers"}));
    EXPECT_TRUE(mentions(load_error(npy_bytes("<f4", "(1, 1)", "\0\0\0\0"s), class_two),
                         {"is 1x1", "Nx2x1x3"}));
    EXPECT_TRUE(mentions(load_error(npy_bytes("<f4", "(0, 6)", ""), npy_bytes("<i8", "(0,)", "")),
                         {"no samples"}));
    EXPECT_TRUE(
        mentions(load_error(npy_bytes("<f4", "(1, 6)", bytes_of_values(Floats(6, NAN))), class_two),
                 {"sample 0", "nan"}));
}

TEST_F(Data, MissingFiles) {
    const auto error = [&](const std::string& path) {
        return error_of([&] { load_data_set(path, spec); });
    };
    EXPECT_TRUE(mentions(error(scratch.path("none")), {"does not exist", "train_x.npy"}));
    EXPECT_TRUE(mentions(error(scratch.folder()), {"holds no data set"}));
    EXPECT_EQ(load(one_input, class_two).valid, nullptr);
    scratch.write("valid_x.npy", one_input);
    EXPECT_TRUE(mentions(error(scratch.folder()), {"valid_y.npy is missing"}));
}

TEST_F(Data, ClassNamesComeFromTheFirstPlaceThatHasThem) {
    spec.cfg_path = scratch.path("cfg/pets.cfg");
    const auto first_name = [&](const std::string& chosen) {
        const std::string path =
            chosen.empty() ? find_names_file(spec, scratch.path("out/pets_final.weights")) : chosen;
        return path.empty() ? "0" : read_class_names(path, spec, ignore_warning).of(0);
    };
    EXPECT_EQ(first_name(""), "0");
    scratch.write("cfg/pets.names", "\xef\xbb\xbf by cfg #1 \r\n\r\nb\r\nc");
    EXPECT_EQ(first_name(""), "by cfg #1");
    scratch.write("out/pets.names", "by weights\nb\nc\n");
    EXPECT_EQ(first_name(""), "by weights");
    spec.names_path = scratch.write("key", "by key\nb\nc\n");
    EXPECT_EQ(first_name(""), "by key");
    EXPECT_EQ(first_name(scratch.write("chosen", "chosen\nb\nc\n")), "chosen");
    EXPECT_TRUE(mentions(error_of([&] { first_name(scratch.write("few", "a\nb\n")); }),
                         {"2 names", "3 outputs"}));
}

TEST_F(Data, NumbersDoNotReplaceNamesThatSomeoneWrote) {
    const std::string path = scratch.write("test.names", "cat\ndog\nbird\n");
    write_class_names({}, 3, path);
    EXPECT_EQ(read_file(path), "cat\ndog\nbird\n");
}

}  // namespace
}  // namespace dusknet
