#include "tune/device/ready_launch.hpp"

#include <fmt/format.h>

#include "cuda/attached_tool.hpp"
#include "worker/trial_state.hpp"

namespace launchbench::tune {
namespace {

std::vector<Region> regions_of(const std::vector<std::shared_ptr<GuardedBuffer>>& memory) {
  std::vector<Region> regions;
  for (const auto& buffer : memory) regions.push_back(buffer->region({}));
  return regions;
}

void require_intact(const Region& guard, const Region& guarded, const Buffer& buffer) {
  const auto changed = guard.first_change();
  if (!changed) return;
  const auto distance = static_cast<char*>(guard.address()) - static_cast<char*>(guarded.address());
  const long element =
      distance / static_cast<long>(size_of(buffer.scalar)) + static_cast<long>(*changed);
  wrong_result(fmt::format("{} was written out of bounds, at element {} of {}", buffer.label,
                           element, buffer.count));
}

}  // namespace

std::vector<std::shared_ptr<GuardedBuffer>> BufferPool::buffers_for(const Launch& launch) {
  std::vector<std::shared_ptr<GuardedBuffer>> buffers(launch.buffers.size());
  std::erase_if(lent_, [](const auto& buffer) { return buffer.expired(); });
  for (const auto& lent : lent_) {
    const auto buffer = lent.lock();
    for (std::size_t index = 0; index < buffers.size(); ++index) {
      if (buffer->description().is_like(launch.buffers[index])) buffers[index] = buffer;
    }
  }
  latest_.clear();  // Before allocating, so that there is room.
  for (std::size_t index = 0; index < buffers.size(); ++index) {
    if (buffers[index]) continue;
    buffers[index] = std::make_shared<GuardedBuffer>(launch.buffers[index]);
    lent_.push_back(buffers[index]);
  }
  latest_ = buffers;
  return buffers;
}

void wrong_result(const std::string& problem) {
  throw CaseEnded{Outcome::failed, "wrong result: " + problem};
}

ReadyLaunch::ReadyLaunch(Launch launch, BufferPool& pool, GpuContext& gpu)
    : launch_{std::move(launch)},
      gpu_{gpu},
      memory_{pool.buffers_for(launch_)},
      buffers_{regions_of(memory_)},
      code_{load_code(launch_, gpu.device())},
      parameters_{launch_, addresses()} {}

std::unique_ptr<ReadyLaunch> ReadyLaunch::load(Launch launch, BufferPool& pool, GpuContext& gpu) {
  std::unique_ptr<ReadyLaunch> ready{new ReadyLaunch{std::move(launch), pool, gpu}};
  set_variables(*ready->code_, ready->launch_);
  ready->keep_first_values();
  return ready;
}

void ReadyLaunch::keep_first_values() {
  for (const auto& symbol : launch_.writable) {
    const std::span<char> variable = code_->variable(symbol);
    if (variable.empty()) continue;
    char* const copy = first_values_.emplace_back(variable.size()).data();
    detail::copy_bytes(copy, variable.data(), variable.size());
    variables_.emplace_back(variable.data(), variable.size(), kernels::stored(Scalar::u8, copy));
  }
}

std::vector<Region> ReadyLaunch::outputs() const {
  std::vector<Region> compared;
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const Buffer& buffer = launch_.buffers[i];
    if (buffer.is_output())
      compared.emplace_back(buffers_[i].address(), buffer.count - buffer.spare,
                            buffers_[i].initial());
  }
  return compared;
}

std::vector<void*> ReadyLaunch::addresses() const {
  std::vector<void*> all;
  for (const Region& buffer : buffers_) all.push_back(buffer.address());
  return all;
}

void ReadyLaunch::reset(const DataSet& data) {
  cudaStream_t stream = gpu_.stream();
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    buffers_[i].set_initial(memory_[i]->region(data).initial());
    buffers_[i].reset(stream);
    for (const Region& guard : memory_[i]->guards()) guard.reset(stream);
  }
  for (const Region& variable : variables_) variable.reset(stream);
  poison_shared_memory(stream);
  finish_device();
}

void ReadyLaunch::run_afresh(const DataSet& data) {
  reset(data);
  last_run_ns_ = time_ns([&] {
    launch(gpu_.stream());
    finish_device();
  });
  require_no_stray_write();
}

void ReadyLaunch::run_on(const Bytes& memory, Bytes& result) {
  reset({});
  const auto place_of = [&](std::size_t index) { return launch_.buffers[index].fill.offset; };
  for (std::size_t i = 0; i < buffers_.size(); ++i)
    detail::copy_bytes(buffers_[i].address(), &memory[place_of(i)], buffers_[i].bytes());
  last_run_ns_ = time_ns([&] { run_alone([&](cudaStream_t stream) { launch(stream); }); });
  result.resize(memory.size());
  for (std::size_t i = 0; i < buffers_.size(); ++i)
    detail::copy_bytes(&result[place_of(i)], buffers_[i].address(), buffers_[i].bytes());
}

void ReadyLaunch::rewrite_inputs(cudaStream_t stream) const {
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    if (launch_.buffers[i].is_input())
      kernels::rewrite(buffers_[i].address(), buffers_[i].bytes(), stream);
  }
}

void ReadyLaunch::poison_shared_memory(cudaStream_t stream) const {
  // racecheck follows every byte of shared memory, which would add seconds to each launch.
  if (is_under_sanitizer()) return;
  const Device& device = gpu_.device();
  LB_CHECK(
      kernels::poison_shared_memory(device.sm_count, device.max_shared_bytes_per_block, stream));
}

void ReadyLaunch::require_no_stray_write() const {
  // Each question is a round trip to the device, so one is asked of all before any is asked apart.
  const Differences anywhere = ask_device([&](Differences* result, cudaStream_t stream) {
    for (std::size_t i = 0; i < buffers_.size(); ++i) {
      for (const Region& guard : memory_[i]->guards()) guard.find_changes(result, stream);
      if (launch_.buffers[i].role == Buffer::Role::in) buffers_[i].find_changes(result, stream);
    }
  });
  if (anywhere.first == kernels::nowhere) return;

  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const Buffer& buffer = launch_.buffers[i];
    for (const Region& guard : memory_[i]->guards()) require_intact(guard, buffers_[i], buffer);
    if (buffer.role != Buffer::Role::in) continue;
    if (const auto element = buffers_[i].first_change()) {
      wrong_result(fmt::format(
          "{}, element {} was written, but {}", buffer.label, *element,
          buffer.address != 0 ? "the program's launch leaves it alone" : "it is declared in[...]"));
    }
  }
}

}  // namespace launchbench::tune
