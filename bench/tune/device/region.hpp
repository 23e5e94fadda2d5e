// Device memory with known initial contents, and the questions that the device answers about it.
#pragma once

#include <optional>

#include "cuda/idle.hpp"
#include "kernels/checking.hpp"
#include "launchbench/buffer.hpp"

namespace launchbench::tune {

using kernels::Differences;
using kernels::Pattern;

/// Runs `enqueue(result, stream)` on an idle device, and fetches what it left in `*result`.
Differences ask_device(const std::function<void(Differences*, cudaStream_t)>& enqueue);

/// A stretch of memory that someone else owns.
class Region {
 public:
  Region(void* address, std::size_t count, const Pattern& initial)
      : address_{address}, count_{count}, initial_{initial} {}

  [[nodiscard]] void* address() const { return address_; }
  [[nodiscard]] const Pattern& initial() const { return initial_; }
  [[nodiscard]] Pattern contents() const { return kernels::stored(initial_.scalar, address_); }
  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] std::size_t bytes() const { return count_ * size_of(initial_.scalar); }
  void set_initial(const Pattern& initial) { initial_ = initial; }

  void reset(cudaStream_t stream) const;
  /// For `ask_device`. Several regions may share one result.
  void find_changes(Differences* result, cudaStream_t stream) const;
  /// The first element that no longer has its initial value.
  [[nodiscard]] std::optional<std::size_t> first_change() const;

  /// Remembers which sectors have changed. Returns whether any of them is new.
  bool note_changes();
  /// For a kernel that writes elsewhere each time.
  void assume_all_changes();
  [[nodiscard]] std::size_t changed_bytes() const { return changed_bytes_; }
  /// Resets only those sectors, and so touches no line of the cache that the kernel did not.
  void undo_changes(cudaStream_t stream) const;

 private:
  void* address_;
  std::size_t count_;
  Pattern initial_;
  std::optional<DeviceBuffer<unsigned>> changed_sectors_;
  std::size_t changed_bytes_{0};
};

}  // namespace launchbench::tune
