#include "tune/device/workspace.hpp"

#include <fmt/format.h>

#include <limits>

#include "kernels/instruments.hpp"
#include "os/files.hpp"
#include "timing/gpu_context.hpp"

namespace launchbench::tune {
namespace {

// A multiple of 256, which keeps the alignment that cudaMalloc gives.
constexpr std::size_t guard_bytes = std::size_t{64} << 10U;

// Ordinary values that differ for each buffer: a constant pattern would hide a kernel that copies
// one buffer's guard into another's, and NaN one that adds to it.
Bytes guard_for(const Buffer& buffer, std::uint64_t seed) {
  return initial_contents({.scalar = buffer.scalar,
                           .count = guard_bytes / size_of(buffer.scalar),
                           .fill = {Fill::Kind::random, 2, 100}},
                          ~seed);
}

}  // namespace

GuardedBuffer::GuardedBuffer(Buffer description, std::uint64_t seed)
    : description_{std::move(description)},
      pristine_{description_.bytes() + 2 * guard_bytes},
      live_{pristine_.size()} {
  const Bytes guard = guard_for(description_, seed);
  detail::copy_bytes(pristine_.data(), guard.data(), guard_bytes);
  detail::copy_bytes(pristine_.data() + guard_bytes + description_.bytes(), guard.data(),
                     guard_bytes);
  if (description_.fill.kind == Fill::Kind::poison) return;
  const Bytes values = initial_contents(description_, seed);
  detail::copy_bytes(pristine_.data() + guard_bytes, values.data(), values.size());
}

void* GuardedBuffer::address() const {
  return live_.data() + guard_bytes;
}

void GuardedBuffer::restore(cudaStream_t stream) const {
  LB_CHECK(
      cudaMemcpyAsync(live_.data(), pristine_.data(), live_.bytes(), cudaMemcpyDefault, stream));
}

void GuardedBuffer::copy_initial_to(void* target, cudaStream_t stream) const {
  LB_CHECK(cudaMemcpyAsync(target, pristine_.data() + guard_bytes, description_.bytes(),
                           cudaMemcpyDefault, stream));
}

Bytes GuardedBuffer::download(const DeviceBuffer<char>& from) const {
  Bytes values(description_.bytes(), '\0');
  detail::copy_bytes(values.data(), from.data() + guard_bytes, values.size());
  return values;
}

Bytes GuardedBuffer::contents() const {
  return download(live_);
}

Bytes GuardedBuffer::initial() const {
  return download(pristine_);
}

std::optional<std::size_t> GuardedBuffer::first_difference(std::size_t from, const char* other,
                                                           std::size_t bytes) const {
  difference_.poison();
  run_alone([&](cudaStream_t stream) {
    kernels::find_difference(live_.data() + from, other, bytes, difference_.data(), stream);
  });
  const auto first = difference_.to_host().front();
  if (first == std::numeric_limits<unsigned long long>::max()) return std::nullopt;
  return from + first;
}

bool GuardedBuffer::holds(const DeviceBuffer<char>& other) const {
  return other.size() == description_.bytes() &&
         !first_difference(guard_bytes, other.data(), other.size());
}

std::optional<std::string> GuardedBuffer::stray_write() const {
  const std::size_t end = guard_bytes + description_.bytes();
  auto changed = first_difference(0, pristine_.data(),
                                  description_.role == Buffer::Role::in ? end : guard_bytes);
  if (!changed) changed = first_difference(end, pristine_.data() + end, guard_bytes);
  if (!changed) return std::nullopt;
  const std::size_t width = size_of(description_.scalar);
  const auto index = static_cast<long>(*changed / width) - static_cast<long>(guard_bytes / width);
  if (*changed >= guard_bytes && *changed < end) {
    return fmt::format("{}, element {} was written, but it is declared in[...]", description_.label,
                       index);
  }
  return fmt::format("{} was written out of bounds, at element {} of {}", description_.label, index,
                     description_.count);
}

Workspace& Workspace::with(const std::vector<Buffer>& wanted) {
  auto& kept = buffers_;
  kept.resize(wanted.size());
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (kept[i] && kept[i]->description() != wanted[i]) {
      kept[i].reset();
      files_.clear();
      device_files_.clear();
    }
  }
  // The seeds do not follow --seed or the repetition, because stored outputs depend on them.
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (!kept[i]) kept[i] = std::make_unique<GuardedBuffer>(wanted[i], i + 1);
  }
  return *this;
}

const Bytes& Workspace::file(const std::string& path) {
  if (!files_.contains(path))
    files_[path] = read_file(path, std::numeric_limits<std::size_t>::max());
  return files_.at(path);
}

const DeviceBuffer<char>& Workspace::file_on_device(const std::string& path) {
  const Bytes& contents = file(path);
  const auto [entry, is_new] = device_files_.try_emplace(path, contents.size());
  if (is_new) detail::copy_bytes(entry->second.data(), contents.data(), contents.size());
  return entry->second;
}

}  // namespace launchbench::tune
