#include "convert/recipe.h"

namespace dusknet {

std::string classifier_recipe() {
    return R"(# How this network is fine-tuned on other data. Change any key here, or override it for one run.
batch=8
epochs=4

# If the pretrained features do not tell the classes apart, a fitted run lets all layers learn, for
# longer and at other rates. adapt=0 keeps the keys as they are here.
adapt=1

# Most layers find edges, textures and parts, which suit most photos as they are.
# freeze=0 trains them too, and freeze=1 trains only the last layer.
freeze=0.75

# Small batches would upset the statistics that normalization has learned, so those stay too.
freeze_normalization=1

# The rate rises for a tenth of the run, and then falls to 0. The pretrained layers need only a
# nudge. The last layer is new and has few steps to learn in, so its rate is far higher.
adamw=1
learning_rate=0.00003
head_rate=1000
warmup=0.1
policy=cosine
decay=0.05
clip_norm=1

# Train on a random part of each photo, mirrored half of the time.
min_area=0.4
aspect=1.33
flip=1
)";
}

std::string transformer_recipe() {
    return R"(# How this network is fine-tuned on other data. Change any key here, or override it for one run.
batch=8
epochs=3

# A pretrained transformer's features suit most photos as they are, so only its last blocks learn.
# freeze=0 trains all of them, and freeze=1 trains only the classifier.
freeze=0.85

# The rate rises for a tenth of the run, and then falls to 0. The pretrained layers need only a
# nudge. The classifier is new and has few steps to learn in, so its rate is far higher.
adamw=1
learning_rate=0.00001
head_rate=200
warmup=0.1
policy=cosine
decay=0.05
clip_norm=1

# Train on a random part of each photo, mirrored half of the time.
min_area=0.4
aspect=1.33
flip=1
)";
}

std::string detector_recipe() {
    return R"(# How this network is fine-tuned on other data. Change any key here, or override it for one run.
batch=4
epochs=20

# A fitted run chooses width, height and epochs for its data. adapt=0 keeps them as they are here.
adapt=1

# The first layers find edges and textures, which suit most photos as they are.
freeze=0.25

# Exporting has folded batch normalization away. The layers that learn get it back.
restore_normalization=1

# The rate rises for a tenth of the run, and then falls to 0. The last layers learn faster.
adamw=1
learning_rate=0.0006
head_rate=5
warmup=0.1
policy=cosine
decay=0.05
clip_norm=10
ema_alpha=0.998

# Half of the samples are made from four photos, until the last tenth of the run.
mosaic=1
close_mosaic=0.1

# Set flip=0 if left and right matter, as in text, and hue=0 if the exact colour does.
flip=1
hue=0.02
saturation=1.5
exposure=1.5
)";
}

std::string detr_recipe() {
    return R"(# How this network is fine-tuned on other data. Change any key here, or override it for one run.
batch=4
epochs=20

# A fitted run chooses width, height and epochs for its data. adapt=0 keeps them as they are here.
adapt=1

# The first layers find edges and textures, which suit most photos as they are.
freeze=0.25

# The rate, decay, clipping and frozen normalization are those of DETR's paper.
freeze_normalization=1
adamw=1
learning_rate=0.0001
head_rate=10
warmup=0.1
policy=cosine
decay=0.0001
clip_norm=0.1

# Set flip=0 if left and right matter, as in text.
flip=1
saturation=1.3
exposure=1.3
)";
}

}  // namespace dusknet
