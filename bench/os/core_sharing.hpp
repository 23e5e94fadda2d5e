// Two hardware threads share one core, and while the other is busy, host code takes up to twice as
// long. In a virtual machine that is often a stranger's work, which comes and goes within a second.
#pragma once

#include <limits>
#include <vector>

#include "os/clock.hpp"

namespace launchbench {

/// The cores that the calling thread may use.
class Cores {
 public:
  virtual ~Cores() = default;

  /// Of the present core. It has no unit, and grows by a tenth or more while the core is shared.
  virtual double slowness() = 0;
  virtual Clock::time_point now() = 0;
  /// By their numbers, without the present one.
  virtual std::vector<int> others() = 0;
  /// The thread may use the same cores afterwards as before. It stays where it is if that core is
  /// on another memory node, from which its data and the GPU would be further away.
  virtual void move_to(int core) = 0;
};

Cores& real_cores();

/// Knows how an unshared core reads, from the best that it has seen.
class CoreFinder {
 public:
  explicit CoreFinder(Cores& cores) : cores_{cores} {}

  [[nodiscard]] bool is_on_a_shared_core();
  /// Stays, or moves the calling thread. False if it is still on a shared core.
  bool find_an_unshared_core();
  Clock::time_point now() { return cores_.now(); }
  [[nodiscard]] std::size_t moves() const { return moves_; }

 private:
  void move_to(int core);
  void survey();
  bool becomes_unshared();

  Cores& cores_;
  double least_slowness_{std::numeric_limits<double>::infinity()};
  double last_slowness_{std::numeric_limits<double>::infinity()};
  std::size_t moves_{0};
  bool has_surveyed_{false};
  Clock::time_point rests_until_{};
};

}  // namespace launchbench
