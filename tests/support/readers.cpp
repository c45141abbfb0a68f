#include "support/readers.h"

#include <cstring>

#include "base/array.h"
#include "base/checksum.h"
#include "base/fail.h"
#include "base/files.h"
#include "base/lists.h"
#include "base/npy.h"
#include "base/text.h"
#include "convert/hub/config_fields.h"
#include "convert/hub/hub_model.h"
#include "convert/import.h"
#include "data/formats/label_table.h"
#include "data/table/table_samples.h"
#include "image/resize.h"
#include "jobs/mot_files.h"
#include "matrix/files.h"
#include "network/open_model.h"
#include "network/plan/memory_check.h"
#include "network/predictor.h"
#include "network/weights.h"
#include "tasks/detect/training/formats/coco.h"
#include "tasks/detect/training/formats/cvat.h"
#include "tasks/detect/training/formats/labels_per_image.h"
#include "tasks/detect/training/formats/shapes.h"
#include "tasks/detect/training/formats/text_labels.h"
#include "tasks/detect/training/formats/tidy_boxes.h"
#include "tasks/detect/training/formats/ultralytics.h"
#include "tasks/segment/training/formats/mask_classes.h"
#include "tasks/training/metric.h"
#include "train/checkpoint/checkpoint.h"
#include "train/report/log.h"
#include "train/trainer.h"

namespace dusknet {
namespace {

using namespace std::string_literals;

void take_step(const Model& model, Trainer& trainer, Index step) {
    const HostBatch batch = trainer.next_batch();
    std::fill_n(batch.inputs, model.architecture().input_shape().size(), 0.5F);
    std::fill_n(batch.targets, model.architecture().output_shape().size(), 0.5F);
    trainer.start_step(step, 1);
    trainer.finish_step();
}

/// A network that is small enough also runs, and takes a step.
void read_cfg_file(const std::string& path) {
    Model model(read_cfg(path));
    const Architecture& described = model.architecture();
    auto work = static_cast<double>(described.input_shape().size());
    for (const auto& layer : described.layers) {
        work += layer->multiply_adds +
                static_cast<double>(layer->shape.size() + count_parameters(*layer));
    }
    if (work * static_cast<double>(described.options.batch) > 1e6) {
        return;
    }
    initialize_weights(model, default_seed);
    Plan inference(model, {});
    Predictor predictor(inference);
    std::fill_n(predictor.next_input(), described.input_shape().size(), 0.5F);
    predictor.predict(1);

    described.require_trainable();
    Plan training(model, training_plan(model));
    Trainer trainer(training);
    take_step(model, trainer, 1);
}

void read_weights_file(const std::string& path) {
    static Model model(read_cfg("tests/fixtures/format-0.2.cfg"));
    const FileOrBytes weights(path, SharedBytes::of(read_file(path)));  // on the heap, for ASan
    load_first_layers(model, weights, std::nullopt);
    load_weights(model, weights);
}

/// The checksum is put right, or no change would get past it.
std::string read_resealed(const std::string& path) {
    std::string bytes = read_file(path);
    if (bytes.size() >= 16) {
        const std::uint32_t sum = checksum(std::string_view(bytes).substr(16));
        std::memcpy(&bytes[12], &sum, sizeof sum);
    }
    return bytes;
}

void predict_once(Model&& model) {
    Plan plan(model, {});
    Predictor predictor(plan);
    std::fill_n(predictor.next_input(), model.architecture().input_shape().size(), 0.5F);
    predictor.predict(1);
}

void read_int8_file(const std::string& path) {
    static const Cfg cfg = read_cfg("tests/fixtures/int8-1.cfg");
    const std::string bytes = read_resealed(path);
    predict_once(open_model(cfg, {.weights = FileOrBytes{path, {bytes}}}));
}

/// The key of the checksum is spoilt, or no change would get past it.
void read_model_file(const std::string& path) {
    std::string bytes = read_file(path);
    if (const size_t key = bytes.find("checksum"); key != std::string::npos) {
        bytes[key] = 'C';
    }
    const Cfg cfg = ModelFile(bytes, path).cfg();
    Model model = open_model(cfg, {.weights = FileOrBytes{path, {bytes}}});
    if (bytes_needed(model, {}) < 1e7) {
        predict_once(std::move(model));
    }
}

void read_state_file(const std::string& path) {
    const std::string bytes = read_resealed(path);
    static Model model(read_cfg("tests/fixtures/format-1.cfg"));
    const Checkpoint checkpoint = decode_checkpoint(bytes, path, model.architecture().layers);
    log_as_csv(checkpoint.run.log, {accuracy_name});
    log_as_svg(checkpoint.run.log, {accuracy_name}, "title", 2);
    Plan plan(model, training_plan(model));
    Trainer trainer(plan, {checkpoint.run.seed});
    if (trainer.optimizer().restore(checkpoint.optimizer)) {
        take_step(model, trainer, checkpoint.run.step + 1);
    }
}

/// A huge image is only decoded, since fitting it would just make the search slow.
void read_image_file(const std::string& path) {
    const Index size = std::ssize(read_file(path));
    const Index channels = 1 + size % 4;
    const NeededShape needed = [](const Shape& /*full*/) {
        return Shape{0, 2, 3};
    };
    load_picture(path);
    const Image image = load_image(path, channels, needed, LevelRanges(size / 4 % 2, {100, 9000}));
    constexpr Index most_fitted = 1'000'000;
    if (image.view.shape.pixels() <= most_fitted) {
        std::vector<float> input(6 * channels);
        fit_image(image, {channels, 2, 3}, Resize::crop, input.data(), ResizeFilter::antialiased);
    }
}

std::vector<std::string> image_examples() {
    std::vector<std::string> examples;
    for (const std::string& path : list_files("tests/fixtures/images")) {
        examples.push_back(read_file(path));
    }
    examples.push_back(read_file("tests/fixtures/three-pages.tif"));
    return examples;
}

/// The first is a sound mask.
std::vector<std::string> mask_examples() {
    std::vector<std::string> examples = image_examples();
    examples.insert(examples.begin(), "P5 2 2 255\n\0\1\2\1"s);
    return examples;
}

void use_array(const Array& array) {
    std::vector<float> values(array.rows() * array.row_size());
    array.read(0, std::ssize(values), values.data());
    array.check_finite();
}

void read_every_sample(const Samples& samples, Index inputs) {
    std::vector<float> input(inputs);
    for (Index i = 0; i < samples.size(); ++i) {
        samples.read(i, input.data());
    }
}

const DataSpec& table_spec() {
    static const Architecture network(parse_cfg({"[net]", "[connected]", "[cost]"}, "table.cfg"));
    return network.data;
}

/// Fits an encoding that predicts the last column, and applies it.
void read_table_file(const std::string& path) {
    const Table table(path);
    const std::vector<Index> rows = table.all_rows();
    const Index last = table.columns() - 1;
    Encoding encoding{.target = fit_numbers({table, last, rows})};
    for (Index i = 0; i <= last; ++i) {
        if (std::optional<ColumnEncoding> column = fit_input({table, i, rows}, ignore_warning)) {
            encoding.columns.push_back(std::move(*column));
        }
    }
    fit_classes({table, 0, rows}, ignore_warning);
    as_csv_cell(table.cell(0, 0));
    if (encoding.is_of_table()) {
        RowEncoder encoder(table, encoding, table_spec());
        read_every_sample(*encoder.labelled(rows), encoding.inputs());
        encoder.report(ignore_warning);
    }
}

void read_encoding_file(const std::string& path) {
    static const Table table("tests/fixtures/format-1.csv");
    const Encoding encoding = read_encoding(path);
    try {
        encoding.require_table(table_spec(), table.path());
        RowEncoder encoder(table, encoding, table_spec());
        read_every_sample(*encoder.labelled(table.all_rows()), encoding.inputs());
    } catch (const Error&) {
        return;  // the encoding is sound, but of another table
    }
}

/// Takes the objects as far as a sample's boxes, all of one class.
void use_objects(AnnotatedImage image, bool in_pixels) {
    for (Annotation& object : image.objects) {
        object.number = 0;
    }
    const std::vector<Index> numbers{0};
    for (const bool for_training : {false, true}) {
        BoxTidier{numbers, in_pixels, for_training}.tidy(image, {3, 40, 60});
    }
    for (const Annotation& object :
         BoxTidier{numbers, in_pixels, true, true}.tidy(image, {3, 40, 60}).objects) {
        if (object.has_outline) {
            silhouette_of(object, {3, 40, 60}).outlines();
        }
    }
}

void read_coco_labels(const std::string& path) {
    for (const ObjectParts parts : {ObjectParts::outlines, ObjectParts::keypoints}) {
        for (const AnnotatedImage& image : read_coco_file(path, parts).images) {
            use_objects(image, true);
        }
    }
}

/// As the only mask of a set. Its classes' own errors name the file too.
void read_mask_image(const std::string& path) {
    static const Architecture network(parse_cfg(
        {"[net]", "width=1", "height=1", "channels=2", "fit=1", "[activation]", "[segment]"},
        "a.cfg"));
    std::vector files{MaskFile(path)};
    number_mask_classes(files, {}, {path, network.data, {}, true});
}

void read_cvat_labels(const std::string& path) {
    ClassNumbers classes;
    for (const CvatImage& one : read_cvat_file(path, classes)) {
        use_objects(one.image, true);
    }
}

/// As the weights of a ResNet of timm's.
void read_safetensors_file(const std::string& path) {
    try {
        const std::string bytes = read_file(path);
        Safetensors tensors(bytes);
        SourceModel source{Draft({3, 32, 32})};
        model_families()[0].add_layers(Json(), tensors, source.draft);
        finish_import(std::move(source), path, {});
    } catch (const Error& error) {
        fail("{}: {}", path, error.what());
    }
}

const std::vector<std::string> hub_miniatures{"d_fine", "rt_detr", "detr", "mobilenetv4_conv_small",
                                              "convnext_large_mlp"};

std::string fixture_of_hub(const std::string& kind, const char* file) {
    return fmt::format("tests/fixtures/import/{}/{}", kind, file);
}

/// As the config.json of one of the miniatures. Its family is the one that it names.
void read_hub_config(const std::string& path) {
    try {
        const Json config = Json::parse(read_file(path));
        const std::string kind = word_in(config, "architecture", word_in(config, "model_type", ""));
        const auto family = std::ranges::find_if(
            model_families(), [&](const ModelFamily& one) { return one.includes(config); });
        if (family == model_families().end() || !contains(hub_miniatures, kind)) {
            fail("it names no miniature");
        }
        const std::string bytes = read_file(fixture_of_hub(kind, "model.safetensors"));
        Safetensors tensors(bytes);
        SourceModel source{Draft({3, 32, 32})};
        family->add_layers(config, tensors, source.draft);
        finish_import(std::move(source), path, {});
    } catch (const Error& error) {
        fail("{}: {}", path, error.what());
    }
}

constexpr const char* yaml_example = R"(path: ../pets
train: [a, "b"]
val: c
nc: 2
names:
  0: cat
  1: 'dog'
)";

constexpr const char* voc_example = R"(<?xml version="1.0"?>
<annotation><size><width>60</width><height>40</height></size>
<object><name>a &amp; b</name><difficult>1</difficult>
<bndbox><xmin>0</xmin><ymin>2.5</ymin><xmax>30</xmax><ymax>41</ymax></bndbox></object></annotation>
)";

constexpr const char* coco_example = R"({"info": {"a": {}},
"images": [{"id": 1, "file_name": "a.jpg", "width": 60, "height": 40}],
"categories": [{"id": 0, "name": "cat", "supercategory": "none",
"keypoints": ["a", "b"], "skeleton": [[1, 2]]}],
"annotations": [{"image_id": 1, "category_id": 0, "iscrowd": 1, "bbox": [1, 2.5, "3", 4],
"segmentation": {"size": [40, 60], "counts": "X8`0`000"}},
{"image_id": 1, "category_id": 0, "bbox": [], "keypoints": [1, 2, 2, 0, 0, 0], "area": 5,
"segmentation": [[1, 2, 70, 4, 5, 30.5]]}]})";

constexpr const char* labelme_example =
    R"({"imagePath": "a.jpg", "imageWidth": 60, "imageHeight": 40,
"shapes": [{"label": "cat", "shape_type": "circle", "points": [[9, 9], [12, 13.5]]},
{"label": "eye", "shape_type": "point", "group_id": 1, "points": [[3, 4]]},
{"label": "dog", "group_id": 1, "points": [[1, 2], [30, 4], [5, 60]]}]})";

constexpr const char* cvat_example = R"(<annotations>
<meta><task><labels><label><name>cat</name></label></labels></task></meta>
<image name="a.jpg" width="60" height="40"><polygon label="dog" points="1,2;30,4;5,60"/>
<box label="cat" xtl="1" ytl="2.5" xbr="30" ybr="20" rotation="30"/>
<mask label="cat" group_id="1" left="2" top="3" width="4" height="2" rle="1, 5, 2"/>
<skeleton label="cat"><points label="eye" points="3,4"/></skeleton></image>
<track label="cat"><ellipse frame="2" outside="0" cx="9" cy="9" rx="3" ry="4"/></track></annotations>)";

std::string npy_with(const std::string& header, size_t bytes) {
    return "\x93NUMPY\1\0"s + std::string{static_cast<char>(header.size()), 0} + header +
           std::string(bytes, '\1');
}

constexpr const char* classifier_cfg = R"([net]
width=8
height=6
channels=4
batch=2
policy=steps
steps=1,2
scales=.1,.1
[crop]
crop_width=6
crop_height=4
[convolutional]
filters=4
size=3
stride=1
pad=1
groups=2
dilation=1
batch_normalize=1
activation=mish
[convolutional]
filters=4
size=3
pad=1
groups=2
batch_normalize=1
share_index=-1
[shortcut]
from=-2
weights_type=per_channel
weights_normalization=relu
[sam]
from=-3
[maxpool]
size=2
stride=2
padding=1
[batchnorm]
[avgpool]
[scale_channels]
from=-2
[dropout]
probability=.1
[connected]
output=4
init=identity
clip=1
dropout=.2
[softmax]
groups=2
temperature=2
[cost]
)";

constexpr const char* detector_cfg = R"([net]
width=8
height=8
channels=4
[reorg]
stride=2
[route]
layers=-1,0
groups=2
group_id=1
[local_avgpool]
size=2
stride_x=2
stride_y=2
[upsample]
stride=2
[activation]
activation=swish
[convolutional]
filters=12
size=1
[yolo]
classes=1
num=3
mask=0,2
anchors=1,2,3,4,5,6
scale_x_y=1.1
[route]
layers=-2
[region]
classes=1
num=2
anchors=1,2,3,4
softmax=1
)";

const char* const recurrent_cfg = R"([net]
inputs=3
time_steps=4
batch=2
[rnn]
output=3
hidden=2
batch_normalize=1
logistic=1
[gru]
output=2
tanh=1
[lstm]
output=3
weights_order=pjreddie
[connected]
output=2
[softmax]
spatial=1
)";

std::vector<FileReader> readers_of_labels() {
    return {{"coco", read_coco_labels, {coco_example}},
            {"labelme",
             [](const std::string& path) { use_objects(read_labelme_file(path).image, true); },
             {labelme_example}},
            {"dota",
             [](const std::string& path) { use_objects(read_dota_file(path).image, true); },
             {"gsd:0.1\n1 2 30.5 4 28 20 0 18 small ship 1\n5 5 9 5 9 9 5 9 car\n"}},
            {"mask", read_mask_image, mask_examples(), 300},
            {"legend",
             [](const std::string& path) { read_mask_legend(path); },
             {"name,r,g,b\nroad,128,64,128\nsky, 0, 0, 9\n", "a:1,2,3::\n0 0 0\tb c\n", "a\nb\n"},
             1500,
             10},
            {"labels",
             [](const std::string& path) {
                 read_label_table(Table(path), "",
                                  [](const std::string& cell) { return cell == "b"; });
             },
             {"file,tags\na.jpg,\"['x', 'y']\"\nb.jpg,x;y\nc.jpg,x y\nd.png,x\n",
              "id, x, y\nb, 1, no\nb,,-1\n"}},
            {"cvat", read_cvat_labels, {cvat_example}}};
}

}  // namespace

std::vector<FileReader> file_readers() {
    std::vector<FileReader> all{
        {"cfg", read_cfg_file, {classifier_cfg, detector_cfg, recurrent_cfg}},
        {"weights", read_weights_file, {read_file("tests/fixtures/format-0.2.weights")}},
        {"int8", read_int8_file, {read_file("tests/fixtures/int8-1.int8")}, 500},
        {"model",
         read_model_file,
         {read_file("tests/fixtures/model-1.safetensors"),
          read_file("tests/fixtures/model-1-int8.safetensors")},
         1000},
        {"state",
         read_state_file,
         {read_file("tests/fixtures/format-1.state"), read_file("tests/fixtures/format-2.state")}},
        {"idx",
         [](const std::string& path) { use_array(read_idx(path)); },
         {"\0\0\x0b\2\0\0\0\2\0\0\0\1\1\0\xff\xff"s,
          read_file("data/mnist-5k/t10k-labels-idx1-ubyte.gz")}},
        {"npy",
         [](const std::string& path) { use_array(read_npy(path)); },
         {npy_with("{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }\n", 24),
          npy_with("{'descr': '>f2', 'fortran_order': True, 'shape': (2, 1, 2), }\n", 8)}},
        {"image", read_image_file, image_examples()},
        {"libsvm",
         [](const std::string& path) { load_libsvm(path); },
         {"+1 1:0.5 7:-2e3 # a note\r\n-1 3:1\n0\n"}},
        {"table",
         read_table_file,
         {read_file("tests/fixtures/format-1.csv"),
          "a,b,c,d\nNA,15/03/2024 2:30 PM,\"($1,200.50)\",12%\nEU,2 Mar 24,$ -,0.5%\n"
          "K\xf6ln,2024-03-01T10:00+02:00,$7,3%\n",
          "Title;;\r\n\r\na;\"b \"\"c\"\"\";d\r\n1,5;\"x\ny\";2\r\n?;z;-3e2\r\n2;z;4\r\n"}},
        {"txt",
         [](const std::string& path) {
             use_objects({"a.jpg", path, read_box_labels(path)}, false);
         },
         {"0 0.5 0.5 1.0004 0.25\r\n1.0 .5 .5 .1 .1 0.9\n2 .1 .1 .2 .1 .2 .3\n",
          "0 .5 .5 .3 .2 .4 .45 .6 .55\n1 .5 .5 .3 .2 .4 .45 2 0 0 0\n"}},
        {"mot",
         [](const std::string& path) { read_mot_file(path); },
         {"frame,id,x,y,w,h\r\n1,-1,281.9,187.4,79.9,209.5,0.99,-1,-1,-1\r\n2 -1 56 144 93 295\n"}},
        {"log",
         [](const std::string& path) { read_log(path); },
         {"step,epoch,seconds,learning_rate,loss,valid_loss,valid_top1\n1,0.5,0.1,0.01,2.3,,\n2,1,"
          "0.2,0.01,2,1.9,0.4\n"}},
        {"yaml",
         [](const std::string& path) { read_data_yaml(path); },
         {yaml_example, "a: &a [cat, dog]\nb: &b {train: x}\n<<: *b\nnames: *a\n"}},
        {"voc",
         [](const std::string& path) { use_objects(read_voc_file(path).image, true); },
         {voc_example}},
        {"onnx",
         [](const std::string& path) { import_model(path, {}); },
         {read_file("tests/fixtures/import/small.old.onnx"),
          read_file("tests/fixtures/import/small.keras.onnx")},
         200},
        {"safetensors",
         read_safetensors_file,
         {read_file("tests/fixtures/import/timm/model.safetensors")},
         100},
        {"hub", read_hub_config,
         transformed(hub_miniatures,
                     [](const std::string& kind) {
                         return read_file(fixture_of_hub(kind, "config.json"));
                     }),
         300},
        {"encoding",
         read_encoding_file,
         {read_file("tests/fixtures/format-1.encoding"),
          read_file("tests/fixtures/format-2.encoding"), R"({"version": 1, "first_index": 0})"}}};
    std::ranges::move(readers_of_labels(), std::back_inserter(all));
    return all;
}

}  // namespace dusknet
