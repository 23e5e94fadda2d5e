#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace launchbench {

/// Starts tasks in the order given, on a thread for each core.
class BackgroundQueue {
 public:
  BackgroundQueue();
  BackgroundQueue(const BackgroundQueue&) = delete;
  BackgroundQueue& operator=(const BackgroundQueue&) = delete;
  /// Drops the tasks that have not begun, and waits for the others.
  ~BackgroundQueue();

  /// `task` must not throw. An urgent one goes before those that wait.
  void add(std::function<void()> task, bool is_urgent = false);
  [[nodiscard]] std::size_t width() const { return threads_.size(); }

 private:
  void serve();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;
  bool is_closing_{false};
  std::vector<std::thread> threads_;
};

}  // namespace launchbench
