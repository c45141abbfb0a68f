// Tables of labels, several labels for a photo, and embeddings.

#include <fmt/format.h>

#include "base/files.h"
#include "base/npy.h"
#include "base/text.h"
#include "data/formats/label_table.h"
#include "support/image_files.h"
#include "tasks/multilabel/training/label_scores.h"

namespace dusknet {
namespace {

/// "a.jpg=cat+dog b.jpg="
std::string labels_in_table(const std::string& text) {
    const Scratch scratch;
    const auto is_image = [](const std::string& cell) {
        return cell.starts_with("im");
    };
    const std::optional<LabelTable> table =
        read_label_table(Table(scratch.write("a.csv", text)), "", is_image);
    const auto describe = [](const ImageWithLabels& one) {
        return one.path + "=" + join(one.labels, "+");
    };
    return table ? join(transformed(table->images, describe), " ") : "no labels";
}

TEST(LabelTables, EveryFormGivesTheSameLabels) {
    for (const char* text :
         {"filename,label\na.jpg,dog\nb.jpg,dog\na.jpg,cat\nc.jpg,\n",
          "id,tags,file\n1,dog;cat,a.jpg\n2,dog,b.jpg\n3,,c.jpg\n",
          "file;what\r\na.jpg;\"cat, dog\"\r\nb.jpg;dog\r\nc.jpg;\r\n",
          "file,labels\na.jpg,\"['cat', 'dog']\"\nb.jpg,['dog']\nc.jpg,[]\n",
          "file,tags\na.jpg,cat dog\nb.jpg,dog\nc.jpg,\na.jpg,cat\n",
          "file,tags\na.jpg,['cat' 'dog']\nb.jpg,\"('dog',)\"\nc.jpg,NaN\n",
          "file,label,Confidence\na.jpg,cat,1\na.jpg,dog,1\nb.jpg,dog,1\nc.jpg,cat,0\n",
          "file,cat,dog,tag,is_valid\na.jpg,Y,Y,N,1\nb.jpg,N,Y,N,0\nc.jpg,N,N,N,0\n",
          "filename, cat, dog\na.jpg, 1, 1\nb.jpg, 0, 1\nc.jpg, 0, 0\n",
          "file,width,cat,dog\na.jpg,640,TRUE,1.0\nb.jpg,320,no,x\nc.jpg,64,,-1\n"}) {
        EXPECT_EQ(labels_in_table(text), "a.jpg=cat+dog b.jpg=dog c.jpg=") << text;
    }
}

TEST(LabelTables, NamesWithSpacesOrCommasStayWhole) {
    EXPECT_EQ(labels_in_table("id,breed\nim1,fox terrier\nim2,terrier\nim3,\"tench, Tinca\"\n"),
              "im1=fox terrier im2=terrier im3=tench, Tinca");
    EXPECT_EQ(labels_in_table(",id,kind\n0,im1,\"Apple, scab\"\n1,im2,\"Apple, rot\"\n"),
              "im1=Apple, scab im2=Apple, rot");
    for (const auto& [text, cause] :
         {std::pair{"a.jpg,cat\nb.jpg,dog\nc.jpg,cat\n", "headings"},
          {"file,x\na.jpg,\"[1,0,1]\"\n", "ones and zeros"},
          {"file,x,y,z\na.jpg,1,0,2\nb.jpg,0,1,1\nc.jpg,0,1,0\n", "1 or 0"}}) {
        EXPECT_TRUE(mentions(error_of([table = text] { labels_in_table(table); }), {cause}));
    }
    EXPECT_EQ(labels_in_table("a,b\nx,2\ny,3\n"), "no labels");
    EXPECT_TRUE(mentions(error_of([] { labels_in_table("file,kind,place\na.jpg,cat,Rome\n"); }),
                         {"column=NAME"}));
}

TEST(LabelScores, AreThoseWorkedOutByHand) {
    Model model = model_of("[net] inputs=2 [activation] [multilabel]");
    set_parameters(model, {0.5, 0.5});
    LabelScores scores(model.architecture());
    // The second class has no samples. Two answers for the first tie.
    for (const auto& [probability, truth] :
         {std::pair{0.9F, 1.0F}, {0.4F, 0}, {0.4F, 1}, {0.2F, 0}, {0.1F, 0}}) {
        const Floats outputs{probability, 0.7F};
        const Floats target{truth, 0};
        scores.add({0, std::array{outputs.data()}, target.data()});
    }
    EXPECT_NEAR(scores.values()[0], (1 + 2.0 / 3) / 2, 1e-12);
    EXPECT_NEAR(scores.values()[1], 2.0 / 3, 1e-12);
    scores.calibrate(model);
    EXPECT_TRUE(all_close(parameter_values(model), Doubles{0.3, 0.5}, 1e-6));
    EXPECT_NEAR(scores.values()[1], 0.8, 1e-12);
}

/// Photos whose labels are the channels that are bright.
struct ColourLabels : testing::Test {
    Scratch scratch;
    const std::string set = scratch.path("set");
    const std::string model = scratch.path("out/tags.safetensors");
    const std::string cfg = scratch.write_cfg("tags.cfg",
                                              "[net] width=8 height=8 channels=3 fit=1 batch=8 "
                                              "epochs=30 adamw=1 learning_rate=0.05 ema_alpha=0.5 "
                                              "[conv] filters=8 activation=leaky [avgpool] "
                                              "[connected] output=2 activation=linear [softmax]");

    ColourLabels() {
        for (const std::string split : {"train", "valid"}) {
            std::string table = "filename, red, green, blue, Unlabeled\n";
            for (int i = 0; i < 16; ++i) {
                TestImage image = noise_image({3, 8, split == "train" ? 8 + i : 30 + i});
                for (Index k = 0; std::uint8_t & level : image.pixels) {
                    level = level / 4 + ((i >> (k++ % 3) & 1) != 0 ? 180 : 0);
                }
                scratch.write(fmt::format("set/{}/{}.png", split, i), png_bytes(image));
                table += fmt::format("{}.png, {}, {}, {}, {:d}\n", i, i & 1, i >> 1 & 1, i >> 2 & 1,
                                     i % 8 == 0);
                scratch.write(fmt::format("boxes/{}/{}.png", split, i), png_bytes(image));
                scratch.write(fmt::format("boxes/{}/{}.txt", split, i), boxes_for(i));
            }
            scratch.write(fmt::format("set/{}/_classes.csv", split), table);
        }
        scratch.write("boxes/classes.txt", "red\ngreen\nblue\n");
    }

    static std::string boxes_for(int bits) {
        std::string rows;
        for (int row = 0; row < 6; ++row) {
            rows += (bits >> row % 3 & 1) != 0
                        ? fmt::format("{} 0.5 0.5 0.{} 0.5\n", row % 3, row + 1)
                        : "";
        }
        return rows;
    }

    Outcome train(const std::string& out, std::vector<std::string> more = {}) const {
        more.insert(more.begin(), {"train", cfg, "--data", set, "--out", scratch.path(out)});
        return run_net(more);
    }
};

TEST_F(ColourLabels, ATableImpliesTheTaskAndTheModelKeepsItsThresholds) {
    const Outcome trained = train("out");
    ASSERT_TRUE(mentions(trained.out, {"mAP 100.00%", "F1 100.00%"})) << trained.err;
    const std::string json = run_net({"valid", model, "--data", set, "--json"}).out;
    EXPECT_EQ(json_field(json, "f1"), 1);
    EXPECT_NE(json_field(json, "threshold"), 0.5);
    const std::string found =
        run_net({"test", model, set + "/valid/5.png", set + "/valid/0.png"}).out;
    EXPECT_TRUE(mentions(found, {"red", "blue", "nothing found"}));
    EXPECT_FALSE(mentions(found, {"green"}));

    run_net({"export", model, scratch.path("e.onnx")});
    const Outcome exported = run_net({"valid", scratch.path("e.onnx"), "--data", set, "--json"});
    EXPECT_EQ(json_field(exported.out, "threshold"), json_field(json, "threshold")) << exported.err;
    run_net({"quantize", model, scratch.path("q.safetensors"), "--data", set});
    const Outcome small = run_shell(
        net_command({"valid", scratch.path("q.safetensors"), "--data", set, "--json"}, "cpu"));
    EXPECT_EQ(json_field(small.out, "threshold"), json_field(json, "threshold")) << small.err;

    train("halves", {"--set=epochs=9"});
    train("halves", {"--resume"});
    EXPECT_EQ(read_file(scratch.path("halves/tags_final.weights")),
              read_file(scratch.path("out/tags_final.weights")));
}

TEST_F(ColourLabels, ABoxSetGivesTheSameLabelsWithTheOption) {
    const Outcome trained = train("out", {"--data", scratch.path("boxes"), "--task", "multilabel"});
    EXPECT_TRUE(mentions(trained.err, {"red (8), green (8), blue (8)"}));
    EXPECT_EQ(json_field(run_net({"valid", model, "--data", set, "--json"}).out, "map"), 1);
    EXPECT_TRUE(
        fails_with(train("out", {"--task", "multilable"}), 2, {"Did you mean multilabel?"}));
    EXPECT_TRUE(fails_with(train("out", {"--task", "classify"}), 1,
                           {"0.png has 0 labels", "--task multilabel"}));
}

TEST_F(ColourLabels, AColumnTellsTheSplits) {
    const std::string table =
        scratch.write("set/one.csv",
                      "image,label,split\ntrain/1.png,red,train\ntrain/2.png,green,train\n"
                      "train/9.png,red,val\ntrain/10.png,green,val\ntrain/3.png,red,test\n");
    EXPECT_TRUE(mentions(train("out", {"--data", table}).err,
                         {"green (1), red (1)", "Validation: 2 samples"}));
}

TEST_F(ColourLabels, OneLabelEachTrainsAnOrdinaryClassifier) {
    scratch.write("set/one.csv",
                  "image,label\ntrain/1.png,red\ntrain/2.png,green\ntrain/9.png,red\n");
    const Outcome trained = train("out", {"--data", set + "/one.csv"});
    EXPECT_TRUE(mentions(trained.err, {"green (", "), red (", "validation accuracy"}));
    EXPECT_TRUE(mentions(read_file(scratch.path("out/tags.cfg")), {"[softmax]"}));
}

TEST_F(ColourLabels, EmbeddingsAreWhatTheLastLayerReadsAndFindLikePhotos) {
    train("out");
    const std::string array = scratch.path("e.npy");
    const Outcome saved = run_net({"embed", model, set + "/train", "--out", array});
    ASSERT_EQ(saved.status, 0) << saved.err;
    const std::vector<std::string> paths = read_names(scratch.path("e.txt"));
    ASSERT_EQ(read_npy(array).shape_text(), "16x8");
    ASSERT_EQ(paths[0], set + "/train/0.png");

    const TestImage first = decoded_bytes(read_file(paths[0]), 3);
    const Floats planes = transformed(indices_below(192), [&](Index i) {
        return static_cast<float>(first.pixels[i % 64 * 3 + i / 64]) / 255;
    });
    write_npy(scratch.path("x.npy"), {1, 3, 8, 8}, planes);
    run_net({"run", model, scratch.path("x.npy"), scratch.path("y.npy"), "--layer=1"});
    Floats pooled(8);
    Floats row(8);
    read_npy(scratch.path("y.npy")).read(0, 8, pooled.data());
    read_npy(array).read(0, 8, row.data());
    EXPECT_TRUE(all_close(row, pooled, 1e-5));

    const auto like = [&](const std::string& among) {
        return run_net({"embed", model, among, "--like", set + "/valid/3.png", "--top=2"}).out;
    };
    EXPECT_TRUE(mentions(like(array), {"train/3.png", "train/11.png"}));
    EXPECT_EQ(like(array), like(set + "/train"));
    train("other", {"--seed=2"});
    EXPECT_TRUE(fails_with(
        run_net({"embed", scratch.path("other/tags.safetensors"), array, "--like", paths[1]}), 1,
        {"another model"}));
    if (run_shell(fmt::format("cd {}/train && ffmpeg -v error -i %d.png -c:v png ../clip.mov", set))
            .status == 0) {
        run_net({"embed", model, set + "/clip.mov", "--out", array});
        read_npy(array).read(0, 8, row.data());
        EXPECT_TRUE(all_close(row, pooled, 1e-5));
    }

    EXPECT_EQ(run_net({"embed", model, paths[0], "--out", array}).status, 0);
    scratch.write("e.txt", "my own\nnotes\n");
    EXPECT_TRUE(
        fails_with(run_net({"embed", model, paths[0], "--out", array}), 1, {"e.txt", "--force"}));
}

}  // namespace
}  // namespace dusknet
