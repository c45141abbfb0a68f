/* The C side of features.py: features JOB MODEL PATH [KEY=VALUE...] does one job and exits. */

#include <dusknet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int print_result(const dusknet_event* event, void* context) {
    (void)context;
    return event->kind == DUSKNET_EVENT_RESULT && puts(event->text) < 0;
}

/* `list` is a text file with the path of an image on each line. */
static dusknet_status embed(dusknet_network* network, const char* list) {
    enum { most_images = 1000, longest_path = 1000 };
    static char paths[most_images][longest_path];
    static dusknet_source images[most_images];
    size_t count = 0;
    FILE* file = fopen(list, "r");
    for (; file && count < most_images && fgets(paths[count], longest_path, file); ++count) {
        images[count].path = strtok(paths[count], "\n");
    }
    size_t size = 0;
    if (!file || fclose(file) != 0 || dusknet_embed(network, NULL, 0, NULL, &size) != DUSKNET_OK) {
        return DUSKNET_FAILED;
    }
    float* features = calloc(most_images * size, sizeof(float));
    const dusknet_status status = dusknet_embed(network, images, count, features, &size);
    free(features);
    return status;
}

static dusknet_status use(dusknet_network* network, const char* name, const char* path,
                          const dusknet_job* job) {
    const dusknet_source source = {.path = path};
    const dusknet_data data = {.path = path};
    if (strcmp(name, "test") == 0) {
        return dusknet_test(network, &source, 1, job);
    }
    if (strcmp(name, "valid") == 0) {
        return dusknet_validate(network, &data, job);
    }
    if (strcmp(name, "quantize") == 0) {
        return dusknet_quantize(network, "out.safetensors", &data, job);
    }
    if (strcmp(name, "generate") == 0) {
        return dusknet_generate(network, path, job);
    }
    return strcmp(name, "embed") == 0 ? embed(network, path) : dusknet_export(network, path);
}

int main(int count, const char** words) {
    if (count < 4) {
        return 2;
    }
    const dusknet_job job = {.options = words + 4, .callback = print_result};
    dusknet_network* network = NULL;
    dusknet_status status = DUSKNET_OK;
    if (strcmp(words[1], "import") == 0) {
        status = dusknet_import(words[2], words[3], &job);
    } else if ((status = dusknet_open(words[2], NULL, &network)) == DUSKNET_OK) {
        status = use(network, words[1], words[3], &job);
    }
    if (status != DUSKNET_OK) {
        fprintf(stderr, "%s\n", dusknet_error());
    }
    dusknet_free(network);
    return (int)status;
}
