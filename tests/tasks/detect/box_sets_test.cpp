// How a detector's data set is found, split and matched to a model's classes.

#include "support/box_sets.h"

#include <fmt/format.h>

#include <filesystem>

#include "base/files.h"
#include "base/json.h"
#include "layers/outputs/head_keys.h"
#include "network/weights.h"
#include "tasks/detect/training/box_labels.h"

namespace dusknet {
namespace {

struct BoxSets : BoxSetTest {
    using Names = std::vector<std::string>;
    const Names animals{"cat", "dog"};
    const TestObject cat{"cat", 6, 4, 30, 20};
    const TestObject dog{"dog", 12, 8, 60, 40};

    void write_text(const std::string& image, const std::string& labels, const TestObject& object) {
        photo(image);
        scratch.write(labels, as_text_labels({object}, animals));
    }

    void write_voc(const std::string& image, const std::string& labels, const TestObject& object) {
        photo(image);
        scratch.write(labels, as_voc({object}));
    }

    /// For a.jpg, with one of the two objects above.
    void write_coco(const std::string& labels, const std::string& categories, Index id,
                    const TestObject& object) {
        scratch.write(labels,
                      as_coco(R"({"id": "x", "file_name": "a.jpg", "width": 60, "height": 40})",
                              categories, coco_annotation("\"x\"", id, object)));
    }

    static std::string coco_annotation(const std::string& image, Index category,
                                       const TestObject& box) {
        return fmt::format(R"({{"image_id": {}, "category_id": {}, "bbox": [{}, {}, {}, {}]}})",
                           image, category, box.left, box.top, box.right - box.left,
                           box.bottom - box.top);
    }

    /// The set must train on the cat and validate on the dog, whichever command loads it.
    void expect_cat_and_dog(const std::string& name, const std::vector<std::string>& in_source) {
        SCOPED_TRACE(name);
        const DataSet data = train_on(name);
        EXPECT_EQ(data.classes, 2);
        ASSERT_EQ(data.names.names, animals);
        EXPECT_EQ(describe_boxes(*data.train, data.names), "a: cat 6 4 30 20\n");
        EXPECT_EQ(describe_boxes(*data.valid, data.names), "a: dog 12 8 60 40\n");
        EXPECT_TRUE(mentions(data.valid->source, in_source));
        EXPECT_EQ(boxes_of(*validate_on(name).valid, 0).at(0).number, 1);
    }

    /// 40 photos without splits, in the folders txt, yaml, voc and coco.
    void write_every_format() {
        std::string images;
        std::string annotations;
        for (Index i = 39; i >= 0; --i) {
            std::vector<TestObject> objects{
                {"dog", i % 7, i % 5, 20 + i, 31}, cat, {"cat", 6, 1, 7 + i + 1, 23}};
            const std::string name = fmt::format("{}.jpg", i);
            for (const char* folder : {"txt/", "yaml/images/", "voc/JPEGImages/", "coco/photos/"}) {
                photo(folder + name);
            }
            scratch.write(fmt::format("txt/{}.txt", i), as_text_labels(objects, animals));
            std::swap(objects[0], objects[1]);
            scratch.write(fmt::format("yaml/labels/{}.txt", i), as_text_labels(objects, animals));
            std::swap(objects[1], objects[2]);
            scratch.write(fmt::format("voc/Annotations/{}.xml", i), as_voc(objects));
            images += fmt::format(R"({{"id": {}, "file_name": "{}"}},)", i, name);
            for (const TestObject& object : objects) {
                annotations +=
                    coco_annotation(std::to_string(i), object.name == "cat" ? 3 : 10, object) + ',';
            }
        }
        images.pop_back();
        annotations.pop_back();
        scratch.write("txt/classes.txt", "cat\ndog\n");
        scratch.write("yaml/data.yaml", "train: images\nnames: [cat, dog]\n");
        scratch.write(
            "coco/result.json",
            as_coco(images, R"({"id": 10, "name": "dog"}, {"id": 3, "name": "cat"})", annotations));
    }
};

/// With every bit of each number.
std::string exact_boxes(const Samples& samples) {
    std::string text;
    for (Index i = 0; i < samples.size(); ++i) {
        text += stem_of(samples.file_of(i));
        for (const LabelledBox& object : boxes_of(samples, i)) {
            const Box& box = object.box;
            text += fmt::format(" {} {} {} {} {}\n", object.number, box.x, box.y, box.width,
                                box.height);
        }
    }
    return text;
}

TEST_F(BoxSets, EveryFormatGivesTheSameSamples) {
    write_every_format();
    const DataSet expected = train_on("txt");
    EXPECT_EQ(expected.train->size() + expected.valid->size(), 40);
    EXPECT_LT(expected.valid->size(), 10);
    for (const auto& [folder, format] :
         {std::pair{"yaml", "Ultralytics"}, {"voc", "Pascal VOC"}, {"coco", "COCO"}}) {
        const DataSet data = train_on(folder);
        EXPECT_EQ(data.names.names, expected.names.names);
        EXPECT_EQ(exact_boxes(*data.train), exact_boxes(*expected.train));
        EXPECT_EQ(exact_boxes(*data.valid), exact_boxes(*expected.valid));
        EXPECT_TRUE(mentions(data.valid->source, {"a tenth of", folder, format}));
    }
    EXPECT_EQ(warnings, "");
}

TEST_F(BoxSets, ValidationTakesTheHeldOutTenthInEveryFormat) {
    write_every_format();
    const std::string held_out = exact_boxes(*train_on("txt").valid);
    for (const char* folder : {"txt", "yaml", "voc", "coco", "coco/result.json"}) {
        options.validates_all = false;
        EXPECT_EQ(exact_boxes(*validate_on(folder).valid), held_out);
        options.validates_all = true;
        EXPECT_EQ(validate_on(folder).valid->size(), 40);
    }
    EXPECT_TRUE(mentions(warnings, {"add --all"}));
}

TEST_F(BoxSets, TextLabelsAreFoundInTheirUsualLayouts) {
    write_text("one/images/train/a.jpg", "one/labels/train/a.txt", cat);
    write_text("one/images/val/a.jpg", "one/labels/val/a.txt", dog);
    scratch.write("one/labels/train/classes.txt", "cat\r\ndog\r\n");
    expect_cat_and_dog("one", {"images/val", "Darknet txt"});

    write_text("two/unzipped/train/images/a.jpg", "two/unzipped/train/labels/a.txt", cat);
    write_text("two/unzipped/test/images/a.jpg", "two/unzipped/test/labels/a.txt", dog);
    scratch.write("two/unzipped/obj.names", "cat\ndog");
    expect_cat_and_dog("two/", {"test/images"});

    scratch.write("one/train.txt", "images/train/a.jpg");
    scratch.write("one/valid.txt", "images/val/a.jpg");
    scratch.write(
        "obj.data",
        "classes=2\ntrain=one/train.txt\nvalid=one/valid.txt\nnames=two/unzipped/obj.names");
    expect_cat_and_dog("obj.data", {"valid.txt"});
    EXPECT_EQ(train_on("one/train.txt").names.names, animals);
}

TEST_F(BoxSets, AnUnlabelledTestFolderIsLeftOutAndLinksAreFollowed) {
    write_text("elsewhere/a.jpg", "elsewhere/a.txt", cat);
    photo("set/test/b.jpg");
    make_link("../elsewhere", scratch.path("set/train"));
    make_link("../set", scratch.path("elsewhere/loop"));
    EXPECT_EQ(describe_boxes(*train_on("set").train, {}), "a: 0 6 4 30 20\n");
    EXPECT_TRUE(mentions(warnings, {"left out 1 image", "set/test"}));
}

TEST_F(BoxSets, DataYamlFindsItsFoldersBesideIt) {
    write_text("set/train/images/a.jpg", "set/train/labels/a.txt", cat);
    write_text("set/valid/images/a.jpg", "set/valid/labels/a.txt", dog);
    write_text("train/images/a.jpg", "train/labels/a.txt", dog);  // of another set
    scratch.write("set/valid.txt", "./valid/images/a.jpg\n");
    const std::string script = "\ndownload: touch " + scratch.path("ran");
    for (const char* text :
         {"train: ../train/images\nval: ../valid/images\ntest: ../gone\nnc: 2\nnames: ['cat', "
          "'dog']",
          "train: Pets-1/train/images\nval: Pets-1/valid/images\nnames:\n  1: dog\n  0: cat",
          "path: ../datasets/pets\ntrain: [train/images]\nvalidation: valid.txt\ntest:\nnames:\n- "
          "cat\n- dog",
          "train: C:\\pets\\train\\images\ntest: /content/pets/valid/images\nnames: [cat, dog]"}) {
        scratch.write("set/data.yaml", text + script);
        expect_cat_and_dog("set", {"set/valid", "Ultralytics"});
        expect_cat_and_dog("set/data.yaml", {"set/valid"});
    }
    EXPECT_FALSE(is_file(scratch.path("ran")));
    photo("set/images/a.jpg");
    scratch.write("set/data.yaml", "train: ../training2/images");
    EXPECT_TRUE(mentions(
        training_error("set"),
        {"data.yaml:1", scratch.path("set/training2/images"), scratch.path("training2/images")}));
}

TEST_F(BoxSets, VocIsFoundInItsUsualLayouts) {
    write_voc("roboflow/train/a.jpg", "roboflow/train/a.xml", cat);
    write_voc("roboflow/valid/a.jpg", "roboflow/valid/a.xml", dog);
    write_voc("roboflow/test/a.jpg", "roboflow/test/a.xml", cat);
    expect_cat_and_dog("roboflow", {"roboflow/valid", "Pascal VOC"});
    EXPECT_EQ(validate_on("roboflow/test").valid->size(), 1);

    write_voc("apart/images/train/a.jpg", "apart/annots/train/a.xml", cat);
    write_voc("apart/images/val/a.jpg", "apart/annots/val/a.xml", dog);
    expect_cat_and_dog("apart", {"images/val"});
    scratch.write("apart/classes.txt", "dog\nbird\ncat\n");
    EXPECT_EQ(train_on("apart").names.names, (Names{"dog", "bird", "cat"}));
}

TEST_F(BoxSets, VocGoesByItsListsAndTakesNoMasks) {
    const std::string voc = "kit/VOC2007/";
    for (const std::string name : {"a", "b", "c"}) {
        write_voc(fmt::format("{}JPEGImages/{}.jpg", voc, name),
                  fmt::format("{}Annotations/{}.xml", voc, name), cat);
        scratch.write(fmt::format("{}Alpha/{}.png", voc, name), "not even an image");
    }
    photo(voc + "JPEGImages/d.jpg");
    scratch.write(voc + "ImageSets/Main/trainval.txt", "b\r\nd\r\na.jpg\r\n");
    scratch.write(voc + "ImageSets/Main/val.txt", "b\n");
    scratch.write(voc + "ImageSets/Main/test.txt", "c\n");
    EXPECT_EQ(describe_boxes(*train_on("kit").train, {}), "a: 0 6 4 30 20\nb: 0 6 4 30 20\nd:\n");
    EXPECT_EQ(stem_of(train_on("kit").valid->file_of(0)), "c");
    scratch.write(voc + "ImageSets/Main/train.txt", "a\n");
    EXPECT_EQ(stem_of(train_on("kit").valid->file_of(0)), "b");
    EXPECT_EQ(stem_of(validate_on(voc + "ImageSets/Main/test.txt").valid->file_of(0)), "c");
    scratch.write(voc + "ImageSets/Main/train.txt", "a\ngone\n");
    EXPECT_TRUE(mentions(training_error("kit"), {"only 1% may be skipped"}));
    EXPECT_TRUE(mentions(warnings, {"gone.jpg"}));
}

TEST_F(BoxSets, CocoIdsAreMappedAlikeInEverySplit) {
    photo("test/coco/train2017/a.jpg");
    photo("test/coco/val2017/a.jpg");
    write_coco("test/coco/annotations/instances_train2017.json",
               R"({"id": 1, "name": "cat"}, {"id": 18, "name": "dog"})", 1, cat);
    write_coco("test/coco/annotations/instances_val2017.json", R"({"id": 0, "name": "dog"})", 0,
               dog);
    scratch.write("test/coco/annotations/captions_val2017.json", R"({"images": []})");
    expect_cat_and_dog("test/coco", {"instances_val2017.json", "COCO JSON"});
    for (const char* name : {"test/coco", "test/coco/annotations/instances_val2017.json"}) {
        EXPECT_EQ(validate_on(name).valid->file_of(0), scratch.path("test/coco/val2017/a.jpg"));
    }
    write_coco("test/coco/annotations/instances_train2014.json", R"({"id": 1, "name": "cat"})", 1,
               cat);
    EXPECT_TRUE(mentions(training_error("test/coco"),
                         {"more than one", "--data", "instances_train2014.json"}));

    for (const char* parent : {"pets", "dog"}) {
        const std::string categories = fmt::format(
            R"({{"id": 0, "name": "{0}", "supercategory": "none"}}, {{"id": 1, "name": "cat", "supercategory": "{0}"}},
               {{"id": 2, "name": "dog", "supercategory": "{0}"}})",
            parent);
        photo("roboflow/train/a.jpg");
        photo("roboflow/valid/a.jpg");
        write_coco("roboflow/train/_annotations.coco.json", categories, 1, cat);
        write_coco("roboflow/valid/_annotations.coco.json", categories, 2, dog);
        expect_cat_and_dog("roboflow", {"valid/_annotations"});
    }
}

TEST_F(BoxSets, ClassesAreMatchedByName) {
    write_every_format();
    options.names = {"model.names", {"bird", "Dog", "cat"}};
    for (const bool fits : {true, false}) {
        spec.targets = box_targets({}, fits ? 80 : 3);
        spec.targets.fits_data = fits;
        for (const char* folder : {"txt", "yaml", "voc", "coco"}) {
            const DataSet data = train_on(folder);
            EXPECT_EQ(data.classes, 3);
            EXPECT_TRUE(describe_boxes(*data.train, data.names)
                            .starts_with("0: Dog 0 0 20 31; cat 6 1 8 23;"));
        }
    }
    options.names.names = {"bird", "fish", "cat"};
    for (const char* folder : {"txt", "yaml", "voc", "coco"}) {
        EXPECT_TRUE(
            mentions(training_error(folder), {"\"dog\" is not among", "model.names", "--fit"}));
    }
    EXPECT_TRUE(mentions(validation_error("voc"), {".xml:4", "\"dog\" is not among"}));
    EXPECT_TRUE(mentions(validation_error("txt"), {"\"dog\" is not among"}));  // or cats were birds
    EXPECT_EQ(warnings, "");
    options.names.names = {"cat", "fish", "bird"};
    EXPECT_EQ(boxes_of(*validate_on("txt").valid, 0).back().number, 1);
    EXPECT_TRUE(mentions(warnings, {"matched by their numbers"}));
}

TEST_F(BoxSets, WithoutFittingTheCountsMustAgree) {
    write_every_format();
    fix_classes(3);
    for (const char* folder : {"txt", "yaml", "voc", "coco"}) {
        EXPECT_TRUE(mentions(training_error(folder),
                             {"has 2 classes (cat, dog)", "net.cfg has 3", "--fit"}));
    }
    EXPECT_TRUE(mentions(validation_error("coco"), {"net.cfg has 3", "--names"}));
    EXPECT_EQ(validate_on("txt").classes, 3);
    std::filesystem::remove(scratch.path("txt/classes.txt"));
    EXPECT_TRUE(mentions(training_error("txt"), {"has 2 classes", "--fit"}));
    fix_classes(1);
    EXPECT_TRUE(mentions(training_error("txt"), {"0.txt:1", "class is 1", "--fit"}));
    spec.targets.fits_data = true;
    EXPECT_EQ(train_on("txt").classes, 2);
    EXPECT_EQ(train_on("txt").names.names, Names{});
    scratch.write("txt/obj.names", "cat\n");
    EXPECT_TRUE(mentions(training_error("txt"), {"0.txt:1", "class is 1", "obj.names"}));
}

TEST_F(BoxSets, ValidMatchesTheModelsNamesUnlessADataFileHasOthers) {
    const std::string words =
        "[net] width=8 height=8 channels=3 [convolutional] filters=7 [yolo] classes=2 anchors=4,4";
    Model model = model_of(words);
    initialize_weights(model, 1);
    save_weights(model, scratch.path("pets.weights"));
    const std::string cfg = scratch.write_cfg("pets.cfg", words);
    scratch.write("pets.names", "dog\ncat\n");
    const auto class_with_object = [&](const std::string& data) {
        const Outcome outcome = run_net({"valid", cfg, scratch.path("pets.weights"), "--data",
                                         scratch.path(data), "--all", "--json"});
        for (const Json& one : Json::parse(outcome.out).field("classes").items()) {
            if (one.field("objects").as_number() > 0) {
                return one.field("class").as_word() + " " + one.field("name").as_string();
            }
        }
        return outcome.err;
    };
    write_voc("voc/a.jpg", "voc/a.xml", cat);
    EXPECT_EQ(class_with_object("voc"), "1 cat");

    write_text("txt/a.jpg", "txt/a.txt", cat);
    scratch.write("txt/list", "a.jpg");
    scratch.write("txt/obj.data", "valid=list\nnames=own");
    EXPECT_EQ(class_with_object("txt"), "0 dog");
    scratch.write("txt/own", "cat\ndog\n");
    EXPECT_EQ(class_with_object("txt/obj.data"), "1 cat");
    scratch.write("txt/own", "Katze\nHund\n");
    EXPECT_EQ(class_with_object("txt/obj.data"), "0 Katze");
}

}  // namespace
}  // namespace dusknet
