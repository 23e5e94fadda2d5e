// The seam between deciding what to run and running it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "run/protocol.hpp"

namespace launchbench {

struct Plan {
  std::vector<Case> cases{};
  Settings settings{};
  int repetitions{3};
  double timeout_s{60};
  bool shuffled{true};  ///< Otherwise the cases run as they are listed.
  /// Starting a worker takes longer than many a case. One that a plan leaves serves the first
  /// repetition of the next, if that joins it.
  bool joins_worker{false};
  bool leaves_worker{false};
  std::string title{};  ///< For the progress bar.
};

/// Every member may be left empty.
struct Observer {
  /// Whether this repetition of this case still has to run.
  std::function<bool(std::size_t index, int repetition)> wanted{};
  std::function<void(const Device&)> on_device{};
  std::function<void(std::size_t index, int repetition, Reply& reply)> on_finished{};
  /// After each step, whether it ran or was passed over.
  std::function<void(bool ran)> on_step{};
};

/// Runs cases and gives their records. The real one is Supervisor; tests have one with no GPU.
class Executor {
 public:
  virtual ~Executor() = default;

  /// Returns why GPU cases had to be left out, or an empty text. Throws Interrupted.
  virtual std::string run(const Plan& plan, const Observer& observer) = 0;
  /// `check_code` also tries this binary's kernels on each, which takes a context. Throws NoGpu.
  virtual std::vector<Device> devices(bool check_code) = 0;
};

/// Runs the plan without a journal, and gives each case's records. Throws NoGpu.
std::vector<std::vector<Record>> collect(Executor& executor, const Plan& plan);
/// Throws NoGpu, or UsageError with the valid devices when `index` is not among them.
Device find_device(Executor& executor, int index);

}  // namespace launchbench
