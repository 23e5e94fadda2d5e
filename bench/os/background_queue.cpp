#include "os/background_queue.hpp"

#include "os/cores.hpp"

namespace launchbench {

BackgroundQueue::BackgroundQueue() {
  for (int core = usable_cores(); core > 0; --core) threads_.emplace_back([this] { serve(); });
}

BackgroundQueue::~BackgroundQueue() {
  {
    const std::scoped_lock lock{mutex_};
    is_closing_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void BackgroundQueue::add(std::function<void()> task, bool is_urgent) {
  {
    const std::scoped_lock lock{mutex_};
    tasks_.insert(is_urgent ? tasks_.begin() : tasks_.end(), std::move(task));
  }
  changed_.notify_one();
}

void BackgroundQueue::serve() {
  while (true) {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [&] { return is_closing_ || !tasks_.empty(); });
    if (is_closing_) return;
    const auto task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }
}

}  // namespace launchbench
