/* The C side of python_overhead.py: the same calls, in loops that have no Python in them. */

#include <dusknet.h>

static dusknet_network* network;

int open_network(const char* cfg) {
    const char* options[] = {"threads=1", "device=cpu", NULL};
    dusknet_free(network);
    return dusknet_load(cfg, NULL, options, &network);
}

int repeat_run(int times, const float* input, float* output) {
    int status = DUSKNET_OK;
    for (int i = 0; i < times && status == DUSKNET_OK; ++i) {
        status = dusknet_run(network, input, 1, output);
    }
    return status;
}

int repeat_classify(int times, const uint8_t* pixels) {
    const dusknet_shape shape = dusknet_input_shape(network);
    const dusknet_image image = {pixels, shape.width, shape.height, shape.channels, 0};
    dusknet_results results;
    int status = DUSKNET_OK;
    for (int i = 0; i < times && status == DUSKNET_OK; ++i) {
        status = dusknet_classify(network, &image, 5, &results);
    }
    return status;
}
