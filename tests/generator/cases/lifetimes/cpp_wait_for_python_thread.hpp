// A method of a class with a condition variable lets other threads run.
#pragma once
#include <chrono>
#include <condition_variable>
#include <mutex>
class Mailbox {
    std::mutex mutex_;
    std::condition_variable changed_;
    int value_ = 0;
public:
    void put(int value) { std::lock_guard<std::mutex> lock(mutex_); value_ = value; changed_.notify_one(); }
    int take() {
        std::unique_lock<std::mutex> lock(mutex_);
        changed_.wait_for(lock, std::chrono::seconds(3), [this] { return value_ != 0; });
        return value_;
    }
};
