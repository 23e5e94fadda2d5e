// Declaring a benchmark: its name, its axes and the timers that read it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace launchbench {

class Trial;

enum class Timer : std::uint8_t {
  kernel,   ///< Execution on the GPU, from CUPTI activity records.
  event,    ///< Between two events in the stream, queued behind a gate kernel.
  graph,    ///< Per call, when a captured batch of calls is replayed.
  enqueue,  ///< The host's time inside the call.
  host,     ///< From the call to its completion, on the host's clock.
};

/// One dimension of a sweep. Values are written as on the command line: "32:1024:*2", "a,b".
struct Axis {
  enum class Kind : std::uint8_t { integer, choice, shape };

  std::string name{};
  std::string values{};
  Kind kind{Kind::integer};
  std::int64_t min{1};
  std::int64_t max{std::int64_t{1} << 40};
  std::string quick_values{};

  /// Bounds for values from `--axis`; others are refused before anything runs.
  [[nodiscard]] Axis within(std::int64_t low, std::int64_t high) const;
  /// The values that `--quick` keeps.
  [[nodiscard]] Axis quick(std::string subset) const;
};

/// Whole numbers from 1 to 2^40, unless `within` says otherwise.
Axis numbers(std::string name, std::string values);
/// `first`, twice that, and so on up to `last`.
Axis doubling(std::string name, std::int64_t first, std::int64_t last);
/// Named variants; `--axis` may choose among them but not add to them.
Axis choices(std::string name, std::string values);
/// Block or grid shapes such as "32x8".
Axis shapes(std::string name, std::string values);

/// One value of each axis, and a timer. The accessors throw for an unknown axis.
struct Point {
  std::vector<std::pair<std::string, std::string>> values{};
  Timer timer{Timer::kernel};

  [[nodiscard]] const std::string& text(std::string_view axis) const;
  [[nodiscard]] std::int64_t number(std::string_view axis) const;
  [[nodiscard]] bool is(std::string_view axis, std::string_view value) const;
};

enum class Needs : std::uint8_t {
  gpu,            ///< A worker that has a context on the chosen GPU.
  fresh_process,  ///< A GPU, and a process of its own that has made no CUDA call yet.
  host,           ///< No GPU. Its one timer is `host`.
  /// As `gpu`, for a family that leaves its worker slower, as launching on other streams does. Its
  /// cases share a worker with no others, except those of the `kernel` timer, which is unmoved.
  own_worker,
};

struct Declaration {
  std::string name{};      ///< "suite/family".
  std::string question{};  ///< What the figures answer; heads the table and the chart.
  std::vector<Axis> axes{};
  std::vector<Timer> timers{Timer::kernel};
  Needs needs{Needs::gpu};
  std::function<bool(const Point&)> where{};  ///< Keeps only the combinations that make sense.
};

using Body = std::function<void(Trial&)>;

/// Registers a benchmark. Define one at namespace scope.
class Benchmark {
 public:
  Benchmark(Declaration declaration, Body body);
};

inline namespace literals {
constexpr std::int64_t operator""_KiB(unsigned long long count) {
  return static_cast<std::int64_t>(count << 10U);
}
constexpr std::int64_t operator""_MiB(unsigned long long count) {
  return static_cast<std::int64_t>(count << 20U);
}
}  // namespace literals

}  // namespace launchbench
