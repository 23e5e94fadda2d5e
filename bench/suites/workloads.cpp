#include "suites/workloads.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "core/text.hpp"
#include "cuda/attached_tool.hpp"
#include "cuda/device_query.hpp"
#include "worker/trial_state.hpp"

namespace launchbench::suites {
namespace {

float expected_sum(std::uint64_t seed, std::size_t index) {
  return random_value<float>(2 * seed, index) + random_value<float>(2 * seed + 1, index);
}

// Hashing millions of values would take one core longer than the case is measured for. This gives
// the first problem that a part finds.
Verdict in_parts(std::size_t count,
                 const std::function<Verdict(std::size_t first, std::size_t end)>& work) {
  constexpr std::size_t least_in_a_part = std::size_t{1} << 19U;
  constexpr std::size_t most_parts = 8;
  const std::size_t parts = std::clamp<std::size_t>(count / least_in_a_part, 1, most_parts);
  std::vector<std::future<Verdict>> verdicts;
  verdicts.reserve(parts);
  for (std::size_t part = 0; part < parts; ++part) {
    const auto policy = part == 0 ? std::launch::deferred : std::launch::async;
    verdicts.push_back(std::async(policy, work, count * part / parts, count * (part + 1) / parts));
  }
  for (std::future<Verdict>& each : verdicts) {
    if (Verdict verdict = each.get(); !verdict.ok()) return verdict;
  }
  return {};
}

std::uint64_t threads_in(dim3 block) {
  return std::uint64_t{block.x} * block.y * block.z;
}

}  // namespace

Verdict Counter::reads(std::uint64_t expected) const {
  const auto found = count_.to_host().front();
  if (found == expected) return {};
  return {fmt::format("the GPU counted {} runs, expected {}", found, expected)};
}

VectorAdd::VectorAdd(std::size_t count, std::uint64_t seed)
    : seed_{seed},
      left_{DeviceBuffer<float>::random(count, 2 * seed)},
      right_{DeviceBuffer<float>::random(count, 2 * seed + 1)},
      sum_{count} {}

Verdict VectorAdd::verdict() const {
  return matches(sum_, [seed = seed_](std::size_t i) { return expected_sum(seed, i); });
}

void fill_addends(float* left, float* right, std::size_t count, std::uint64_t seed) {
  in_parts(count, [=](std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) {
      left[i] = random_value<float>(2 * seed, i);
      right[i] = random_value<float>(2 * seed + 1, i);
    }
    return Verdict{};
  });
}

Verdict is_sum_of_addends(const float* sum, std::size_t count, std::uint64_t seed) {
  const auto expected = [seed](std::size_t i) { return expected_sum(seed, i); };
  return in_parts(count, [&](std::size_t first, std::size_t end) {
    return matches(sum + first, end - first, expected, 0, first);
  });
}

Axis microseconds(std::string values) {
  return numbers("us", std::move(values)).within(0, 10'000'000);
}

std::uint64_t spin_ns(Trial& trial) {
  const auto length_ns = trial.param<std::uint64_t>("us") * 1000;
  if (const Device& gpu = gpu_of(trial); !gpu.can_spin_for(static_cast<double>(length_ns))) {
    trial.skip(fmt::format("this GPU's timer steps by {}, too coarse for a kernel of that length",
                           format_duration(gpu.tick_ns)));
  }
  return length_ns;
}

void measure_bare_spin(Trial& trial, bool gate) {
  const auto length_ns = spin_ns(trial);
  trial.measure({.launch = [&](cudaStream_t stream) { kernels::spin(length_ns, nullptr, stream); },
                 .gate = gate,
                 .may_be_heavy = false});
  // It leaves no trace but its length, which the enqueue timer does not see.
  if (length_ns == 0 || trial.timer() == Timer::enqueue) return;
  const double least_ns = 0.99 * static_cast<double>(length_ns) - 2 * gpu_of(trial).tick_ns;
  trial.verify(trial.median_ns() >= least_ns, "the kernel ended before its length");
}

std::size_t burst_of(std::size_t usual) {
  return attached_tool() ? 8 : usual;
}

std::vector<Stream> make_streams(std::size_t count) {
  std::vector<Stream> streams(count);
  for (Stream& stream : streams) stream = make_stream();
  return streams;
}

void wait_for_device(cudaStream_t /*stream*/) {
  LB_CHECK(cudaDeviceSynchronize());
}

const Device& gpu_of(const Trial& trial) {
  return device_of(trial);
}

void require_capability(Trial& trial, int capability, const char* feature) {
  const int present = gpu_of(trial).capability;
  if (present >= capability) return;
  trial.skip(fmt::format("{} needs compute capability {}.{}; this GPU has {}.{}", feature,
                         capability / 10, capability % 10, present / 10, present % 10));
}

void require_block_fits(Trial& trial, const void* function, dim3 block) {
  cudaFuncAttributes attributes{};
  LB_CHECK(cudaFuncGetAttributes(&attributes, function));
  if (threads_in(block) > static_cast<std::uint64_t>(attributes.maxThreadsPerBlock)) {
    trial.skip(fmt::format("{} threads exceed this kernel's limit of {} a block", threads_in(block),
                           attributes.maxThreadsPerBlock));
  }
  if (const int depth = device_attribute(cudaDevAttrMaxBlockDimZ, trial.device());
      block.z > static_cast<unsigned>(depth)) {
    trial.skip(fmt::format("a block's z extent of {} exceeds the limit of {}", block.z, depth));
  }
}

int blocks_per_sm(const void* function, dim3 block) {
  int blocks = 0;
  LB_CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function,
                                                         static_cast<int>(threads_in(block)), 0));
  return blocks;
}

void report_occupancy(Trial& trial, const void* function, dim3 block) {
  trial.metric("occupancy_percent",
               gpu_of(trial).occupancy_percent(blocks_per_sm(function, block), threads_in(block)));
}

}  // namespace launchbench::suites
