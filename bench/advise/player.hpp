// Plays a dependency graph: when each call returns, and when its work runs.
#pragma once

#include <deque>
#include <map>

#include "advise/graph.hpp"

namespace launchbench::advise {

/// From the start of the play.
struct ActionTimes {
  double called_ns{0};
  double returned_ns{0};
  double start_ns{0};  ///< Of its work. With none, both are when all that it comes after has ended.
  double end_ns{0};
  ActionId held_by{no_action};  ///< The action that it had to wait for, if it had to.
};

struct Played {
  std::vector<ActionTimes> times{};
  double total_ns{0};
};

Played play(const DependencyGraph& graph);

/// Shares one engine's time among the work that wants it.
class EngineTime {
 public:
  /// Books this much of the engine's full attention, at the first free times from `from_ns` on.
  /// Gives when that ends. Nothing before `past_ns` will be asked for again.
  double book(double from_ns, double amount_ns, double past_ns);

 private:
  std::deque<std::pair<double, double>> booked_;
};

/// The GPU's side of a play. Actions must come in their order.
class GpuPlayer {
 public:
  explicit GpuPlayer(const DependencyGraph& graph) : times(graph.actions.size()), graph_{graph} {}

  /// Places the work of an action that the host issues at this time.
  ActionTimes& queue(ActionId id, double issued_ns);
  /// When the driver has room for one more call: it holds only so much work.
  [[nodiscard]] double room_at_ns() const;
  /// After times that were placed have been changed.
  void forget_bookings() { engines_.clear(); }

  std::vector<ActionTimes> times;

 private:
  const DependencyGraph& graph_;
  // With the action whose work on it ends last.
  std::map<std::pair<Id, Engine>, std::pair<EngineTime, ActionId>> engines_;
  std::deque<ActionId> latest_work_;
  double ahead_until_ns_{0};
  double input_ready_ns_{0};  // When the copies for this step, made a step ago, have ended.
};

}  // namespace launchbench::advise
