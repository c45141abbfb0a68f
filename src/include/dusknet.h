/* Dusknet's C API: load a network, run it on images or tensors, train it and save it.
 *
 * A handle may be used by one thread at a time, and different handles by different threads.
 * Tensors are float32, laid out [sample][channel][y][x]. Text and paths are UTF-8.
 *
 * The runtime, libdusknet-runtime, takes only our own files, and images only as pixels. It lacks
 * dusknet_draw, dusknet_train_step, and the calls from dusknet_train on but for dusknet_generate.
 */

#ifndef DUSKNET_H
#define DUSKNET_H

#include <stddef.h>
#include <stdint.h>

#define DUSKNET_VERSION "0.2.0"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct dusknet_network dusknet_network;
typedef struct dusknet_tracker dusknet_tracker;

/* After any but DUSKNET_OK, dusknet_error() gives the cause. */
typedef enum dusknet_status {
    DUSKNET_OK = 0,
    DUSKNET_FAILED = 1,       /* a bad file, cfg or image, or a network that cannot do this */
    DUSKNET_BAD_ARGUMENT = 2, /* a null pointer, or a number out of range */
    DUSKNET_OUT_OF_MEMORY = 3,
    DUSKNET_STOPPED = 4 /* by a job's callback, before the job had written anything */
} dusknet_status;

typedef struct dusknet_shape {
    int channels;
    int height;
    int width;
} dusknet_shape;

/* Add one of these to an image's channels if `pixels` points at uint16_t or at float. Such levels
 * are mapped by the network's `levels`. If it has none, floats must run from 0 to 1. */
#define DUSKNET_UINT16_LEVELS 0x10000
#define DUSKNET_FLOAT_LEVELS 0x20000

/* Grey, grey and alpha, RGB or RGBA pixels, or more bands, row by row from the top. */
typedef struct dusknet_image {
    const uint8_t* pixels;
    int width;
    int height;
    int channels;
    size_t row_bytes; /* from one row to the next, or 0 if there are no gaps */
} dusknet_image;

typedef struct dusknet_result {
    int class_index;
    const char* name; /* lasts until dusknet_free or dusknet_train */
    float probability;
    float left, top, width, height; /* a detection's box, in the image's pixels; otherwise 0 */
} dusknet_result;

/* The likeliest is first. They last until the handle's next classify, detect or predict. */
typedef struct dusknet_results {
    const dusknet_result* items;
    size_t count;
} dusknet_results;

/* The class of each of an image's pixels, row by row from the top. */
typedef struct dusknet_mask {
    const uint8_t* classes; /* null unless the network is a segmenter */
    int width;
    int height;
} dusknet_mask;

/* The pixels of row y from x = begin up to, but without, x = end. */
typedef struct dusknet_stripe {
    int y, begin, end;
} dusknet_stripe;

/* In the image's pixels. A keypoint's score is the probability that it is there to be seen. */
typedef struct dusknet_point {
    float x, y, score;
} dusknet_point;

/* What an object has besides its box. Of the three pointers, all but one are null. */
typedef struct dusknet_figure {
    const dusknet_stripe* stripes; /* its mask, from the top left */
    size_t stripe_count;
    const dusknet_point* keypoints;
    size_t keypoint_count;
    const dusknet_point* corners; /* the four of its turned box, clockwise */
    int width, height;            /* of the image */
} dusknet_figure;

/* They last until the tracker's next frame. */
typedef struct dusknet_tracks {
    const int64_t* numbers; /* each result's lasting number, from 1 */
    const char* counts;     /* as JSON: the objects so far, and each line's and zone's counts */
} dusknet_tracks;

/* An image in one of three forms. The first of `path`, `bytes` and `image.pixels` that is not null
 * counts. */
typedef struct dusknet_source {
    const char* path;
    const void* bytes; /* what a file would hold */
    size_t byte_count;
    dusknet_image image;
} dusknet_source;

typedef struct dusknet_parameter {
    int layer;
    const char* name; /* such as "weights", "biases", "scales" or "rolling mean" */
    int rank;
    int64_t shape[4]; /* as in PyTorch: a convolution's weights are [filter][channel][y][x] */
} dusknet_parameter;

typedef enum dusknet_type {
    DUSKNET_UINT8 = 0,
    DUSKNET_INT64 = 1,
    DUSKNET_FLOAT32 = 2
} dusknet_type;

/* In C order, with a sample in each row. Its values mean what they would in an npy file: inputs of
 * bytes are pixels, and targets of integers are classes. */
typedef struct dusknet_array {
    const void* values; /* null if there is no array */
    dusknet_type type;
    int rank;
    const int64_t* shape;
} dusknet_array;

/* A data set's path, or else arrays. With neither, or a null pointer, it is the cfg's `data`. */
typedef struct dusknet_data {
    const char* path;
    dusknet_array x, y;             /* an autoencoder needs no y */
    dusknet_array valid_x, valid_y; /* may be left out */
} dusknet_data;

typedef enum dusknet_event_kind {
    DUSKNET_EVENT_NOTE = 0,     /* `text` is a sentence about what the job is doing */
    DUSKNET_EVENT_WARNING = 1,  /* `text` is the warning */
    DUSKNET_EVENT_STEP = 2,     /* step `done` of `total` has ended, with `loss` */
    DUSKNET_EVENT_EPOCH = 3,    /* the same for an epoch, with its metrics in `text` as JSON */
    DUSKNET_EVENT_DOWNLOAD = 4, /* `done` bytes of the file `text` have come; `total` may be 0 */
    DUSKNET_EVENT_TEXT = 5,     /* `text` is the next character, after `done` of `total` bytes */
    DUSKNET_EVENT_RESULT = 6,   /* of image, frame or row `done`, from 0, with its JSON in `text` */
    DUSKNET_EVENT_WAITING = 7   /* no frame has come for a moment; a chance to stop */
} dusknet_event_kind;

/* Later versions may add kinds, and fields at the end. */
typedef struct dusknet_event {
    dusknet_event_kind kind;
    const char* text; /* lasts until the callback returns */
    int64_t done;
    int64_t total;
    double loss;
    dusknet_results results;       /* of DUSKNET_EVENT_RESULT; they last as long as `text` */
    dusknet_mask mask;             /* likewise */
    const dusknet_figure* figures; /* likewise: one for each result, or null */
    const int64_t* tracks;         /* likewise: each result's lasting number, or null */
} dusknet_event;

/* How a long call is steered and followed. Any field may be null, and so may a pointer to one. */
typedef struct dusknet_job {
    const char* const* options; /* "KEY=VALUE" strings and then a null; a flag is "KEY=1" */

    /* Returns 0 to go on, and anything else to stop the job. It must not use the job's handle. */
    int (*callback)(const dusknet_event* event, void* context);
    void* context;

    /* Receives the results as a JSON object, which lasts until this thread's next job. */
    const char** report;
} dusknet_job;

#if defined(__GNUC__) && !defined(_WIN32)
#pragma GCC visibility push(default)
#endif

/* Of the library, which may be newer than the header's DUSKNET_VERSION. */
const char* dusknet_version(void);

/* The message of this thread's last failure. It lasts until the next. */
const char* dusknet_error(void);

/* The CPU threads that each call uses; by default, all cores. Set it before the first load. */
dusknet_status dusknet_set_threads(int threads);

/* Opens a whole model: a .safetensors file, an ONNX file, or a name or folder from the Hugging Face
 * hub. The options are those of dusknet_load. dusknet_train fits it to the data, unless "fit=0". */
dusknet_status dusknet_open(const char* model, const char* const* options,
                            dusknet_network** network);

/* The same from a .safetensors file's contents, which are not needed afterwards. */
dusknet_status dusknet_open_memory(const void* model, size_t byte_count, const char* const* options,
                                   dusknet_network** network);

/* Loads a network. With null weights, they are random, ready for training, unless the path is one
 * for dusknet_open. The weights may also be
 * a file from `net quantize`, which runs on the CPU and can be neither trained nor saved.
 *
 * `options` is null, or "KEY=VALUE" strings and then a null. They override keys of [net], such as
 * "width=608" or "names=coco.names". Others are "device=auto|cpu|gpu:N", "seed=N", and "threads=N"
 * for this handle alone. With "backbone=1", the weights may be for only the first layers; such a
 * network must go through dusknet_train before it is used. */
dusknet_status dusknet_load(const char* cfg_path, const char* weights_path,
                            const char* const* options, dusknet_network** network);

/* The same from the files' contents, which are not needed afterwards. `names` may be null. */
dusknet_status dusknet_load_memory(const char* cfg, const void* weights, size_t weights_bytes,
                                   const char* names, const char* const* options,
                                   dusknet_network** network);

/* A new handle with all that this one holds but the optimizer's state. */
dusknet_status dusknet_copy(dusknet_network* network, dusknet_network** copy);

/* The same by way of bytes, for making the copy in another process. The bytes last until
 * dusknet_free_bytes. */
dusknet_status dusknet_serialize(dusknet_network* network, void** bytes, size_t* byte_count);
dusknet_status dusknet_deserialize(const void* bytes, size_t byte_count, dusknet_network** network);
void dusknet_free_bytes(void* bytes);

/* Takes null too. */
void dusknet_free(dusknet_network* network);

/* For a null handle or an index out of range, these give zeros or null. */
dusknet_shape dusknet_input_shape(const dusknet_network* network);
dusknet_shape dusknet_output_shape(const dusknet_network* network);
int dusknet_batch_size(const dusknet_network* network);
int dusknet_is_detector(const dusknet_network* network);
int dusknet_class_count(const dusknet_network* network);
const char* dusknet_class_name(const dusknet_network* network, int class_index);

/* The warnings so far, such as of a misspelt key, with a line for each. */
const char* dusknet_warnings(const dusknet_network* network);

/* The `top` most probable classes. Images are resized as by `dusknet test`. */
dusknet_status dusknet_classify_file(dusknet_network* network, const char* path, int top,
                                     dusknet_results* results);
dusknet_status dusknet_classify(dusknet_network* network, const dusknet_image* image, int top,
                                dusknet_results* results);

/* The boxes above `threshold` (usually 0.25), without those that overlap a better one of their
 * class by more than `overlap` (usually 0.45). */
dusknet_status dusknet_detect_file(dusknet_network* network, const char* path, float threshold,
                                   float overlap, dusknet_results* results);
dusknet_status dusknet_detect(dusknet_network* network, const dusknet_image* image, float threshold,
                              float overlap, dusknet_results* results);

/* Classifies, detects or segments, as suits the network, in `count` images, which are decoded in
 * parallel and run in batches. `results` has a place for each. A `top` of 0 means 5 classes or all
 * boxes, and a `threshold` of -1 means 0 for classes, 0.25 for boxes, and for several labels the
 * model's own. */
dusknet_status dusknet_predict(dusknet_network* network, const dusknet_source* images, size_t count,
                               int top, float threshold, float overlap, dusknet_results* results);

/* A segmenter's results are its classes, each with its share of the pixels as its probability. This
 * gives the mask of image `index` of the last dusknet_predict. It lasts until the next such call.
 */
dusknet_status dusknet_result_mask(dusknet_network* network, size_t index, dusknet_mask* mask);

/* Gives a figure for each result of that image, or null if they have none. It also follows
 * dusknet_detect, with an index of 0. They last until it is next called. */
dusknet_status dusknet_result_figures(dusknet_network* network, size_t index,
                                      const dusknet_figure** figures);

/* Follows a detector's objects through the frames of one video. The options are null, or those of
 * the test command: "line", "zone", "thresh", "nms", "top", "classes" and "tile". Several trackers
 * may share a network. dusknet_free_tracker takes null too. */
dusknet_status dusknet_new_tracker(dusknet_network* network, const char* const* options,
                                   dusknet_tracker** tracker);
void dusknet_free_tracker(dusknet_tracker* tracker);

/* Detects in the next frame, which was taken at that time, and gives the objects that have a track.
 * dusknet_result_figures may follow it. */
dusknet_status dusknet_track(dusknet_network* network, dusknet_tracker* tracker,
                             const dusknet_source* frame, double seconds, dusknet_results* results,
                             dusknet_tracks* tracks);

/* Gives `size` the length of a classifier's or a backbone's features. Then, unless `count` is 0, it
 * writes as many floats for each image to `features`. */
dusknet_status dusknet_embed(dusknet_network* network, const dusknet_source* images, size_t count,
                             float* features, size_t* size);

/* dusknet_draw, dusknet_save and dusknet_export replace only a file of their own kind that Dusknet
 * wrote. Any other file at their path is an error. */

/* Saves the image with those of the results that have boxes, as a JPEG if `path` says so and
 * otherwise as a PNG. Unless `longest_side` is 0, a larger image is shrunk to that. */
dusknet_status dusknet_draw(const dusknet_source* image, const dusknet_results* results,
                            int longest_side, const char* path);

/* Takes `samples` inputs to as many outputs of the last layer; in a detector, of its last head. */
dusknet_status dusknet_run(dusknet_network* network, const float* inputs, size_t samples,
                           float* outputs);

/* Takes one step on at most dusknet_batch_size() samples, by the cfg's optimizer and schedule,
 * without augmentation. Targets have the output's shape: for a class, 1 at its place and 0
 * elsewhere. `loss` may be null, or receives the mean loss before the step. If it is not finite,
 * the call fails, and the weights and the schedule go back to the last load, run, classify or save.
 */
dusknet_status dusknet_train_step(dusknet_network* network, const float* inputs,
                                  const float* targets, size_t samples, float* loss);

/* Writes a whole model if the path ends with .safetensors, and otherwise a Darknet .weights file.
 */
dusknet_status dusknet_save(dusknet_network* network, const char* weights_path);

/* The parameters, in the order of a weights file. An index out of range gives zeros. */
int dusknet_parameter_count(const dusknet_network* network);
dusknet_parameter dusknet_describe_parameter(const dusknet_network* network, int index);

/* `values` has a pointer for each parameter, which is null for one to be left out. If any value is
 * not finite, or a variance is negative, nothing is written. */
dusknet_status dusknet_read_parameters(dusknet_network* network, float* const* values);
dusknet_status dusknet_write_parameters(dusknet_network* network, const float* const* values);

/* The calls below do what the commands of their names do, with the handle's weights as WEIGHTS.
 * They take those commands' options, with underscores for hyphens, as in "max_drop=2". */

/* A whole run, which leaves its last weights in the handle. If it is fitted to the data, the
 * classes change too. A run that is stopped saves its checkpoint, and is no failure.
 *
 * It also takes "weights", a file or a model to start from, and the options of dusknet_load.
 * Report: "finished", "steps", "seconds", and the paths "model", "cfg", "weights", "best", "log",
 * "chart", "report".
 */
dusknet_status dusknet_train(dusknet_network* network, const dusknet_data* data,
                             const dusknet_job* job);

/* Predicts for images, and by their paths for folders, videos, a camera or stream, or tables. The
 * callback is given each result in turn, and stopping there is no failure. A number that is
 * predicted for a row is the `probability` of its one result. A bad file ends the job. */
dusknet_status dusknet_test(dusknet_network* network, const dusknet_source* sources, size_t count,
                            const dusknet_job* job);

/* Report: the command's JSON. */
dusknet_status dusknet_validate(dusknet_network* network, const dusknet_data* data,
                                const dusknet_job* job);

/* Continues `prompt`, which may be null, with a model of the next byte. The callback is given the
 * text as it comes, and stopping there is no failure.
 * Report: "text", which is without the prompt. */
dusknet_status dusknet_generate(dusknet_network* network, const char* prompt,
                                const dusknet_job* job);

/* Writes an 8-bit copy, and leaves the handle as it is. Report: the command's JSON. */
dusknet_status dusknet_quantize(dusknet_network* network, const char* path,
                                const dusknet_data* data, const dusknet_job* job);

/* Writes a .safetensors, .onnx or .weights file. A path with no ending gets ONNX. */
dusknet_status dusknet_export(dusknet_network* network, const char* path);

/* Report: the paths "cfg" and "weights", which are both `out` if that ends with .safetensors, and a
 * list of "notes" on the model. */
dusknet_status dusknet_import(const char* source, const char* out, const dusknet_job* job);

#if defined(__GNUC__) && !defined(_WIN32)
#pragma GCC visibility pop
#endif

#ifdef __cplusplus
}
#endif

#endif
