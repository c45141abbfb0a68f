#pragma once

// Embedding: saving the features of many samples, and finding those that are most like one.

#include "jobs/predict/job.h"
#include "predict/embedder.h"

namespace dusknet {

struct EmbedRequest {
    std::string out{};
    std::string like{};
    Index top = 10;
    OutputGuard guard{};

    OptionList options();
};

struct Neighbour {
    std::string name;
    double similarity;  // the cosine of the angle between the embeddings
};

/// Embeds what the paths name, as `test` would read it. With `like`, it returns the nearest, and
/// the paths may also be arrays that it has saved. It holds no more than a batch of embeddings.
std::vector<Neighbour> embed_files(Model& model, const std::vector<std::string>& paths,
                                   const EmbedRequest& request, PredictionObserver observer);

}  // namespace dusknet
