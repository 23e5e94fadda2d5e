// Decides, for each launch that matches a capture, what runs in its place.
#pragma once

#include <functional>
#include <map>

#include "inject/swap/check_schedule.hpp"
#include "inject/swap/checking.hpp"
#include "inject/swap/rounds.hpp"
#include "inject/swap/step_length.hpp"

namespace launchbench::inject {

/// One of the program's kernels that has the captured code.
struct MatchingKernel {
  CUfunction function{nullptr};
  std::vector<ParameterPlace> places{};
  std::map<std::pair<std::size_t, int>, LoadedReplacement> replacements{};  ///< By swap and index.
};

/// What the program has done so far.
struct Progress {
  std::uint64_t calls{0};
  std::uint64_t waits{0};
  std::int64_t waited_ns{0};
  bool builds_a_graph{false};
};

/// For one thread at a time. Everything throws std::runtime_error.
class Swapping {
 public:
  /// `alone` runs its argument while no other thread gives the GPU work, or gives false.
  using Alone = std::function<bool(const std::function<void()>&)>;
  Swapping(const swap_format::SwapOrders& orders, swap_format::SwapReport& report, Alone alone);

  /// It may leave the call unmade. True if the report is worth saving now, which would not be
  /// timed.
  bool on_match(DriverCall& call, const LaunchCall& launch, std::size_t swap,
                MatchingKernel& kernel, const Progress& progress);

 private:
  struct Match {
    DriverCall& call;
    const LaunchCall& launch;
    std::size_t swap;
    MatchingKernel& kernel;
  };

  void in_a_graph(const Match& match);
  void find_the_step(const Match& match, const Progress& progress);
  bool take_a_turn(const Match& match, Rounds& rounds, const Progress& progress);
  [[nodiscard]] std::optional<int> due_for_a_check(std::size_t swap) const;
  bool check_if_due(const Match& match);
  bool check(const Match& match, int index);
  [[nodiscard]] bool awaits_its_first_check(std::size_t swap, int index) const;
  void run(const Match& match, int index);
  LoadedReplacement& loaded(const Match& match, int index);

  const swap_format::SwapOrders& orders_;
  swap_format::SwapReport& report_;
  Alone alone_;
  std::int64_t start_ns_;
  std::vector<std::vector<CheckSchedule>> schedules_;  // By swap and replacement.
  SpareBuffers spare_buffers_;
  StepLength step_length_;
  Progress before_;
  std::optional<Rounds> rounds_;
  bool is_settled_{false};
};

}  // namespace launchbench::inject
