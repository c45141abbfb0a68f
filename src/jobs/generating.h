#pragma once

#include "base/files.h"
#include "jobs/options.h"
#include "tasks/text/generation.h"

namespace dusknet {

inline OptionList options_of(GenerationRequest& request) {
    Sampling& sampling = request.sampling;
    return {
        {"prompt TEXT", &request.prompt, "The text to continue (default: none)"},
        {"length N", &request.length, "How many bytes to add (default: 500)", {1, no_size_limit}},
        {"temperature T",
         &sampling.temperature,
         "Lower is tamer, and 0 takes the likeliest byte (default: 0.8)",
         {0, 100}},
        {"top K", &sampling.top, "Draw only from the K likeliest bytes (default: all)", positive},
        {"seed N", &request.seed, "The seed of the draws (default: 1)", any_seed}};
}

}  // namespace dusknet
