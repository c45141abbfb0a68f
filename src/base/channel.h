#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <optional>

namespace dusknet {

/// A bounded queue from one thread to another. Either may close it.
template <class Item>
class Channel {
public:
    explicit Channel(size_t capacity) : capacity_(capacity) {}

    /// Waits for room. Returns false if the channel is closed.
    bool put(Item item) {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return is_closed_ || items_.size() < capacity_; });
        return append(std::move(item));
    }

    /// Never waits, but makes room by dropping the oldest item.
    bool put_latest(Item item) {
        const std::lock_guard lock(mutex_);
        if (items_.size() == capacity_) {
            items_.pop_front();
        }
        return append(std::move(item));
    }

    /// Nothing if the time runs out, or the channel is drained.
    std::optional<Item> take(std::chrono::milliseconds patience) {
        std::unique_lock lock(mutex_);
        changed_.wait_for(lock, patience, [&] { return is_closed_ || !items_.empty(); });
        if (items_.empty()) {
            return std::nullopt;
        }
        std::optional<Item> item = std::move(items_.front());
        items_.pop_front();
        changed_.notify_all();
        return item;
    }

    /// What it holds can still be taken.
    void close() {
        const std::lock_guard lock(mutex_);
        is_closed_ = true;
        changed_.notify_all();
    }

    /// Does the work of one of its ends on a new thread, and then closes it, whatever has happened.
    template <class Work>
    std::future<void> close_after(Work work) {
        return std::async(std::launch::async, [this, work] {
            const std::shared_ptr<Channel> closer(this, std::mem_fn(&Channel::close));
            work();
        });
    }

    bool is_closed() const {
        const std::lock_guard lock(mutex_);
        return is_closed_;
    }

    /// Whether it is closed and empty.
    bool is_drained() const {
        const std::lock_guard lock(mutex_);
        return is_closed_ && items_.empty();
    }

private:
    bool append(Item item) {
        if (!is_closed_) {
            items_.push_back(std::move(item));
            changed_.notify_all();
        }
        return !is_closed_;
    }

    size_t capacity_;
    mutable std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Item> items_;
    bool is_closed_ = false;
};

}  // namespace dusknet
