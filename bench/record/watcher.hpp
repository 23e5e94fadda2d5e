// Decides how closely to watch a program, so that its step is timed before tracing slows it.
#pragma once

#include "record/step_search.hpp"

namespace launchbench::record {

/// It searches all calls for a step, times it by one kind of call alone, and looks whether the step
/// is still the same. Then it traces a few steps. From there it counts, and looks now and then.
class Watcher {
 public:
  Watcher(Probe& probe, bool steps_are_ranges);

  /// To be called every few milliseconds. True when the recording has changed enough to be saved.
  bool advance();
  /// Makes the most of the present stage.
  void finish();
  Recording& recording() { return recording_; }

 private:
  enum class Stage : std::uint8_t { searching, timing, looking, tracing };

  void gather();
  void enter(Stage stage);
  bool search(bool is_last_chance);
  bool adopt(const FoundStep& found);
  void end_timing();
  void end_looking();
  bool try_to_end_tracing(bool is_last_chance);
  [[nodiscard]] bool has_seen(std::size_t steps, double least_ns) const;
  [[nodiscard]] std::vector<SeenCall> own_calls() const { return calls_on(thread_, calls_); }
  Loop& loop() { return recording_.loops[current_]; }

  Probe& probe_;
  bool steps_are_ranges_;
  Recording recording_;
  std::vector<Pattern> patterns_;  ///< One for each loop.
  std::size_t current_{0};
  ThreadId thread_{any_thread};  ///< The one that the step is on.
  const char* marker_{nullptr};  ///< The step's rarest call.
  std::size_t markers_in_a_step_{1};
  Loop unconfirmed_;  ///< What timing found, until a look shows that it was the same step.

  Stage stage_{Stage::searching};
  std::int64_t start_ns_;
  std::int64_t stage_start_ns_;
  std::int64_t stage_start_cpu_ns_{0};
  std::vector<SeenCall> calls_;  ///< Of this stage.
  std::size_t calls_since_search_{0};
  std::vector<SeenOperation> operations_;
  double tracing_at_least_ns_{0};
  int traces_left_{4};
  bool has_traced_{false};
};

}  // namespace launchbench::record
