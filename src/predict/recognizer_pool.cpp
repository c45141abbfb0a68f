#include "predict/recognizer_pool.h"

#include "compute/cpu/thread_limit.h"
#include "compute/cpu/threads.h"

namespace dusknet {

RecognizerPool::RecognizerPool(Model& model, const Selection& selection, Index recognizers,
                               Index batch) {
    for (Index i = 0; i < recognizers; ++i) {
        const cpu::ThreadLimit limit(share(cpu::thread_count(), i, recognizers).size());
        members_.emplace_back(model, selection, batch);
    }
}

RecognizerPool::Member::Member(Model& model, const Selection& selection, Index batch)
    : plan(model, {.batch = batch}), recognizer(plan, selection) {
    plan.refresh();
    working = std::async(std::launch::async, [this, threads = cpu::thread_count()] {
        const cpu::ThreadLimit limit(threads);
        while (!tasks.is_drained()) {
            if (auto task = tasks.take(std::chrono::seconds(1))) {
                (*task)();
            }
        }
    });
}

RecognizerPool::Member::~Member() {
    tasks.close();
    working.wait();
}

std::future<std::vector<ImageResult>> RecognizerPool::start(std::vector<ImageView> images) {
    Member& member = members_[started_++ % members_.size()];
    std::packaged_task<std::vector<ImageResult>()> task(
        [&member, images = std::move(images)] { return member.recognizer.recognize_all(images); });
    std::future<std::vector<ImageResult>> results = task.get_future();
    member.tasks.put(std::move(task));
    return results;
}

}  // namespace dusknet
