#pragma once

// One line for each task. Its folder defines NAME_task() and NAME_training(). A model has the first
// task that takes it.
#define DUSKNET_TASKS(TASK) \
    TASK(detect)            \
    TASK(masks)             \
    TASK(keypoints)         \
    TASK(rotated)           \
    TASK(segment)           \
    TASK(multilabel)        \
    TASK(text)              \
    TASK(classify)          \
    TASK(regress)
