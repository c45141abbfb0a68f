/* describe MODEL predict|embed|run|generate PIXELS
 * Prints as JSON what the model makes of 96 x 64 raw RGB pixels. describe.js does the same. */

#include <dusknet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { width = 96, height = 64, bytes = 3 * width * height };

static void check(dusknet_status status) {
    if (status != DUSKNET_OK) {
        fprintf(stderr, "%s\n", dusknet_error());
        exit(1);
    }
}

static const char* comma(size_t i) {
    return i > 0 ? "," : "";
}

static size_t size_of(dusknet_shape shape) {
    return (size_t)shape.channels * shape.height * shape.width;
}

static void print_floats(const float* values, size_t count) {
    printf("[");
    for (size_t i = 0; i < count; ++i) {
        printf("%s%.9g", comma(i), values[i]);
    }
    printf("]");
}

static void print_figure(const dusknet_figure* figure) {
    printf(",\"%s\":[",
           figure->stripes ? "stripes" : (figure->keypoints ? "keypoints" : "corners"));
    for (size_t i = 0; i < figure->stripe_count; ++i) {
        const dusknet_stripe stripe = figure->stripes[i];
        printf("%s[%d,%d,%d]", comma(i), stripe.y, stripe.begin, stripe.end);
    }
    for (size_t i = 0; i < figure->keypoint_count; ++i) {
        const dusknet_point point = figure->keypoints[i];
        printf("%s[%.9g,%.9g,%.9g]", comma(i), point.x, point.y, point.score);
    }
    for (size_t i = 0; figure->corners && i < 4; ++i) {
        printf("%s[%.9g,%.9g]", comma(i), figure->corners[i].x, figure->corners[i].y);
    }
    printf("]");
}

static void predict(dusknet_network* network, const dusknet_source* image) {
    dusknet_results results;
    const dusknet_figure* figures = NULL;
    dusknet_mask mask;
    check(dusknet_predict(network, image, 1, 2, 0.01F, 0.45F, &results));
    check(dusknet_result_figures(network, 0, &figures));
    check(dusknet_result_mask(network, 0, &mask));
    printf("{\"results\":[");
    for (size_t i = 0; i < results.count; ++i) {
        const dusknet_result one = results.items[i];
        printf("%s{\"class\":%d,\"name\":\"%s\",\"probability\":%.9g", comma(i), one.class_index,
               one.name, one.probability);
        if (dusknet_is_detector(network)) {
            printf(",\"box\":[%.9g,%.9g,%.9g,%.9g]", one.left, one.top, one.width, one.height);
        }
        if (figures) {
            print_figure(&figures[i]);
        }
        printf("}");
    }
    printf("],\"classes\":[");
    for (size_t i = 0; i < (size_t)mask.width * mask.height; ++i) {
        printf("%s%d", comma(i), mask.classes[i]);
    }
    printf("]}");
}

static void embed(dusknet_network* network, const dusknet_source* image) {
    size_t size = 0;
    check(dusknet_embed(network, NULL, 0, NULL, &size));
    float* features = calloc(size, sizeof(float));
    check(dusknet_embed(network, image, 1, features, &size));
    print_floats(features, size);
    free(features);
}

static void run(dusknet_network* network, const uint8_t* pixels) {
    const size_t inputs = size_of(dusknet_input_shape(network));
    const size_t outputs = size_of(dusknet_output_shape(network));
    float* values = calloc(inputs + outputs, sizeof(float));
    for (size_t i = 0; i < inputs; ++i) {
        values[i] = (float)pixels[i % bytes] / 256;
    }
    check(dusknet_run(network, values, 1, values + inputs));
    print_floats(values + inputs, outputs);
    free(values);
}

static void generate(dusknet_network* network) {
    const char* options[] = {"length=20", "temperature=0", NULL};
    const char* report = NULL;
    const dusknet_job job = {options, NULL, NULL, &report};
    check(dusknet_generate(network, "abc", &job));
    printf("%s", report);
}

int main(int argc, char** argv) {
    static uint8_t pixels[bytes];
    FILE* file = argc == 4 ? fopen(argv[3], "rb") : NULL;
    if (!file || fread(pixels, bytes, 1, file) != 1 || fclose(file) != 0) {
        return 2;
    }
    const dusknet_source image = {.image = {pixels, width, height, 3, 0}};
    dusknet_network* network = NULL;
    check(dusknet_open(argv[1], NULL, &network));
    if (strcmp(argv[2], "predict") == 0) {
        predict(network, &image);
    } else if (strcmp(argv[2], "embed") == 0) {
        embed(network, &image);
    } else if (strcmp(argv[2], "run") == 0) {
        run(network, pixels);
    } else {
        generate(network);
    }
    dusknet_free(network);
    return 0;
}
