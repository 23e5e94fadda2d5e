#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "launchbench/measurement.hpp"

namespace launchbench {

/// Where a case comes in a repetition. CUPTI slows the host for the rest of a process's life, so
/// the cases that need it follow all that it could disturb.
enum class Stage : std::uint8_t { plain, host, gpu, cupti, own_worker, fresh_process };

struct Case {
  std::string name{};
  std::string family{};
  Point point{};
  Stage stage{Stage::gpu};
  std::string body{};     ///< The key under which a worker finds the code to run.
  std::string payload{};  ///< For a body that needs more than axis values.
  std::size_t group{0};   ///< A group has its own worker, whose memory no other has used.

  [[nodiscard]] bool needs_gpu() const { return stage >= Stage::gpu; }
  /// Cases may share a worker only when this and their group are equal.
  [[nodiscard]] std::string_view worker_key() const;
};

/// How a worker measures.
struct Settings {
  int device{0};
  double budget_s{0.1};
  std::size_t launches{0};  ///< A fixed number of launches; 0 leaves it to the stop rule.
  std::uint64_t seed{1};
  bool quick{false};
  bool trace{false};
  bool adapts_budget{false};
  bool adds_repetitions{false};  ///< To the cases whose intervals are wide.
};

/// "family/axis:value/.../timer:T".
std::string case_name(std::string_view family, const Point& point);
Stage stage_for(Needs needs, Timer timer);
Case make_case(const std::string& family, const Point& point, Needs needs);
inline bool reads_gpu_clock(Timer timer) {
  return timer != Timer::enqueue && timer != Timer::host;
}
std::optional<Timer> parse_timer(std::string_view name);

}  // namespace launchbench
