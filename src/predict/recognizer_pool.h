#pragma once

#include <deque>
#include <future>

#include "base/channel.h"
#include "predict/recognizer.h"

namespace dusknet {

/// Several recognizers for one model, which share the CPU's threads out and work on different
/// images. The threads of a single one wait for each other after every layer, and so lose much time
/// whenever another program, such as a video decoder, takes one of their cores.
class RecognizerPool {
public:
    RecognizerPool(Model& model, const Selection& selection, Index recognizers, Index batch);

    /// Hands the images to the next recognizer in turn. They must last until the results are ready,
    /// or until this pool is gone.
    std::future<std::vector<ImageResult>> start(std::vector<ImageView> images);

private:
    struct Member {
        Plan plan;
        Recognizer recognizer;
        Channel<std::packaged_task<std::vector<ImageResult>()>> tasks{2};
        std::future<void> working;

        Member(Model& model, const Selection& selection, Index batch);
        ~Member();
    };

    std::deque<Member> members_;
    size_t started_ = 0;
};

}  // namespace dusknet
