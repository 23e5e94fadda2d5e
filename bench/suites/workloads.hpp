// The work that several suites time, each with its check.
#pragma once

#include <cstdint>

#include "core/device.hpp"
#include "kernels/add.hpp"
#include "kernels/spin.hpp"
#include "launchbench/trial.hpp"

namespace launchbench::suites {

/// A number on the device that kernels add to, as proof that they ran.
class Counter {
 public:
  Counter() { count_.zero(); }

  [[nodiscard]] kernels::Count* data() const { return count_.data(); }
  /// A call that launches one counting kernel of this length.
  [[nodiscard]] auto spinning(std::uint64_t length_ns = 0) const {
    return [length_ns, count = data()](cudaStream_t stream) {
      kernels::spin(length_ns, count, stream);
    };
  }
  [[nodiscard]] Verdict reads(std::uint64_t expected) const;

 private:
  DeviceBuffer<kernels::Count> count_{1};
};

/// Two random vectors and their poisoned sum, on the device.
class VectorAdd {
 public:
  VectorAdd(std::size_t count, std::uint64_t seed);

  [[nodiscard]] kernels::Add arrays() const {
    return {left_.data(), right_.data(), sum_.data(), sum_.size()};
  }
  [[nodiscard]] std::size_t bytes() const { return 3 * sum_.bytes(); }
  [[nodiscard]] Verdict verdict() const;

 private:
  std::uint64_t seed_;
  DeviceBuffer<float> left_;
  DeviceBuffer<float> right_;
  DeviceBuffer<float> sum_;
};

/// Fills the inputs of an add on the host with VectorAdd's values.
void fill_addends(float* left, float* right, std::size_t count, std::uint64_t seed);
Verdict is_sum_of_addends(const float* sum, std::size_t count, std::uint64_t seed);

/// An axis `us` for the length of a spinning kernel.
Axis microseconds(std::string values);
std::uint64_t spin_ns(Trial& trial);
/// Times the spin kernel with nothing to write, then checks one more launch that counts.
void measure_bare_spin(Trial& trial, bool gate);

/// Work that makes `call` so many times in a row, and is reported per call.
template <class Call>
Work repeated(std::size_t times, const Call& call) {
  const auto all = [times, call](cudaStream_t stream) {
    for (std::size_t i = 0; i < times; ++i) call(stream);
  };
  return {.launch = all, .operations = times};
}

/// Work that is slow without being heavy, such as a badly shaped launch.
inline Work light(StreamCall launch) {
  return {.launch = std::move(launch), .may_be_heavy = false};
}

/// The length of a run of launches: `usual`, or only a few under a tool, which is slow over each.
std::size_t burst_of(std::size_t usual);

std::vector<Stream> make_streams(std::size_t count);
/// A Work::wait for work that is spread over streams of its own.
void wait_for_device(cudaStream_t stream);

const Device& gpu_of(const Trial& trial);
/// Skips the case below compute capability `capability`, where 90 means 9.0.
void require_capability(Trial& trial, int capability, const char* feature);
/// Skips the case when `block` is beyond the limits of the kernel or the device.
void require_block_fits(Trial& trial, const void* function, dim3 block);
int blocks_per_sm(const void* function, dim3 block);
void report_occupancy(Trial& trial, const void* function, dim3 block);

}  // namespace launchbench::suites
