#include "tune/device/region.hpp"

namespace launchbench::tune {

Differences ask_device(const std::function<void(Differences*, cudaStream_t)>& enqueue) {
  // Never freed: allocating takes longer than most questions, and a worker that tunes keeps its
  // context.
  static auto* const result = new DeviceBuffer<Differences>{1};
  Differences answer;
  run_alone([&](cudaStream_t stream) {
    LB_CHECK(cudaMemcpyAsync(result->data(), &answer, sizeof answer, cudaMemcpyDefault, stream));
    enqueue(result->data(), stream);
    LB_CHECK(cudaGetLastError());
    LB_CHECK(cudaMemcpyAsync(&answer, result->data(), sizeof answer, cudaMemcpyDefault, stream));
  });
  return answer;
}

void Region::reset(cudaStream_t stream) const {
  kernels::fill(address_, count_, initial_, nullptr, stream);
}

void Region::find_changes(Differences* result, cudaStream_t stream) const {
  kernels::find_changes(address_, count_, initial_, nullptr, result, stream);
}

std::optional<std::size_t> Region::first_change() const {
  const Differences changes = ask_device(std::bind_front(&Region::find_changes, this));
  if (changes.first == kernels::nowhere) return std::nullopt;
  return changes.first;
}

bool Region::note_changes() {
  if (changed_bytes_ >= bytes()) return false;
  if (!changed_sectors_) changed_sectors_.emplace(kernels::map_words(bytes())).zero();
  unsigned* const map = changed_sectors_->data();
  const Differences changes = ask_device([&](Differences* result, cudaStream_t stream) {
    kernels::find_changes(address_, count_, initial_, map, result, stream);
  });
  changed_bytes_ += changes.count * kernels::sector_bytes;
  if (changed_bytes_ >= bytes()) assume_all_changes();
  return changes.count > 0;
}

void Region::assume_all_changes() {
  changed_sectors_.reset();
  changed_bytes_ = bytes();
}

void Region::undo_changes(cudaStream_t stream) const {
  if (changed_bytes_ == 0) return;
  kernels::fill(address_, count_, initial_, changed_sectors_ ? changed_sectors_->data() : nullptr,
                stream);
}

}  // namespace launchbench::tune
