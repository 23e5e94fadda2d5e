// What a benchmark's body works with: its parameters, the timers and the output check.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include "launchbench/benchmark.hpp"
#include "launchbench/buffer.hpp"
#include "launchbench/work.hpp"

namespace launchbench {

struct TrialState;

/// One repetition of one case. A body measures once, and then verifies.
class Trial {
 public:
  explicit Trial(TrialState& state) : state_{&state} {}

  [[nodiscard]] const Point& point() const;
  [[nodiscard]] Timer timer() const { return point().timer; }
  [[nodiscard]] bool is(std::string_view axis, std::string_view value) const {
    return point().is(axis, value);
  }
  /// An axis value as an integer type, std::string or dim3. Throws when it does not fit.
  template <class T>
  [[nodiscard]] T param(std::string_view axis) const {
    if constexpr (std::is_same_v<T, std::string>) {
      return point().text(axis);
    } else if constexpr (std::is_same_v<T, dim3>) {
      return shape(axis);
    } else {
      const std::int64_t number = point().number(axis);
      const auto value = static_cast<T>(number);
      if (static_cast<std::int64_t>(value) != number || (number < 0 && !std::is_signed_v<T>)) {
        throw std::out_of_range{"axis " + std::string{axis} + " does not fit the type asked for"};
      }
      return value;
    }
  }
  /// Seeds the inputs; follows `--seed` and differs between repetitions.
  [[nodiscard]] std::uint64_t seed() const;
  /// The ordinal of the GPU under test.
  [[nodiscard]] int device() const;
  /// The stream that `measure` passes to its callable.
  [[nodiscard]] cudaStream_t stream() const;

  /// Bytes read plus bytes written in device memory per operation. Adds GB/s and percent of peak.
  void bytes_moved(std::size_t bytes);
  /// Bytes per operation that go elsewhere, such as over PCIe. Adds GB/s alone.
  void bytes_transferred(std::size_t bytes);
  /// The length that the work is known to have. Adds the latency beyond it, and its p99.
  void nominal_ns(double length_ns);
  /// Adds a column; put the unit in the name. Infinity means "never".
  void metric(const std::string& name, double value);
  /// Takes this many samples even beyond the time budget, where the tail matters.
  void sample_at_least(std::size_t samples);
  /// Ends the case as `skipped`.
  [[noreturn]] void skip(const std::string& reason);

  /// Warms up, then samples `work` with this case's timer.
  void measure(const Work& work);
  /// Times `call(cudaStream_t)` with this case's timer, or `call()` on the host's clock.
  template <class Call, class = std::enable_if_t<!std::is_same_v<Call, Work>>>
  void measure(const Call& call) {
    if constexpr (std::is_invocable_v<Call, cudaStream_t>) {
      Work work;
      work.launch = call;
      measure(work);
    } else {
      measure_loop([&](std::size_t calls) {
        for (std::size_t i = 0; i < calls; ++i) call();
      });
    }
  }
  /// For experiments that read a clock themselves: `sample` returns nanoseconds.
  void measure_samples(const std::function<double()>& sample);
  /// For what happens once in a process: no warm-up, and one sample in each repetition.
  void measure_once(const std::function<double()>& sample);
  /// How often the measured callable has run, warm-up and graph replays included.
  [[nodiscard]] std::uint64_t calls() const;
  /// The median of this repetition's samples, for metrics that derive from it.
  [[nodiscard]] double median_ns() const;

  /// Ends the case as `failed`, with no time, unless the check passed.
  void verify(const Verdict& verdict);
  void verify(bool passed, const std::string& problem);

 private:
  friend TrialState& state_of(const Trial& trial);

  [[nodiscard]] dim3 shape(std::string_view axis) const;
  void measure_loop(const std::function<void(std::size_t)>& loop);

  TrialState* state_;
};

}  // namespace launchbench
