#include "os/background_queue.hpp"

#include <sched.h>

#include <algorithm>

namespace launchbench {
namespace {

// A scheduler may have given this job only some of the machine's cores.
int usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
}

}  // namespace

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
