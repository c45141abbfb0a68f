/* Dusknet's C API: load a network, run it on images or tensors, train it and save it.
 *
 * A handle may be used by one thread at a time, and different handles by different threads.
 * Tensors are float32, laid out [sample][channel][y][x]. Text is UTF-8. */

#ifndef DUSKNET_H
#define DUSKNET_H

#include <stddef.h>
#include <stdint.h>

#define DUSKNET_VERSION "0.1.0"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct dusknet_network dusknet_network;

/* After any but DUSKNET_OK, dusknet_error() gives the cause. */
typedef enum dusknet_status {
    DUSKNET_OK = 0,
    DUSKNET_FAILED = 1,       /* a bad file, cfg or image, or a network that cannot do this */
    DUSKNET_BAD_ARGUMENT = 2, /* a null pointer, or a number out of range */
    DUSKNET_OUT_OF_MEMORY = 3
} dusknet_status;

typedef struct dusknet_shape {
    int channels;
    int height;
    int width;
} dusknet_shape;

/* 8-bit grey, grey and alpha, RGB or RGBA pixels, row by row from the top. */
typedef struct dusknet_image {
    const uint8_t* pixels;
    int width;
    int height;
    int channels;
    size_t row_bytes; /* from one row to the next, or 0 if there are no gaps */
} dusknet_image;

typedef struct dusknet_result {
    int class_index;
    const char* name; /* lives as long as the handle */
    float probability;
    float left, top, width, height; /* a detection's box, in the image's pixels; otherwise 0 */
} dusknet_result;

/* In falling order of probability. They last until the handle's next classify or detect. */
typedef struct dusknet_results {
    const dusknet_result* items;
    size_t count;
} dusknet_results;

#pragma GCC visibility push(default)

/* Of the library, which may be newer than the header's DUSKNET_VERSION. */
const char* dusknet_version(void);

/* The message of this thread's last failure. It lasts until the next. */
const char* dusknet_error(void);

/* The CPU threads that each call uses; by default, all cores. Set it before the first load. */
dusknet_status dusknet_set_threads(int threads);

/* Loads a network. With null weights, they are random, ready for training. The weights may also be
 * a file from `net quantize`, which runs on the CPU and can be neither trained nor saved.
 *
 * `options` is null, or "KEY=VALUE" strings and then a null. They override keys of [net], such as
 * "width=608" or "names=coco.names". Two more are "device=auto|cpu|gpu:N" and "seed=N". */
dusknet_status dusknet_load(const char* cfg_path, const char* weights_path,
                            const char* const* options, dusknet_network** network);

/* The same from the files' contents, which are not needed afterwards. `names` may be null. */
dusknet_status dusknet_load_memory(const char* cfg, const void* weights, size_t weights_bytes,
                                   const char* names, const char* const* options,
                                   dusknet_network** network);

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

/* Writes a Darknet .weights file, atomically. */
dusknet_status dusknet_save(dusknet_network* network, const char* weights_path);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
