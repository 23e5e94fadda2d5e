// Runs cases in workers, so that a crash or a hang costs one case. Makes no CUDA call.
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

/// The order of one repetition: by stage and group, shuffled within them, and never the same as
/// the repetition before where another order exists.
std::vector<std::size_t> running_order(const std::vector<Case>& cases, std::uint64_t seed,
                                       const std::vector<std::size_t>& previous);

/// Runs the plan. Returns why GPU cases had to be left out, or an empty text.
/// Throws Interrupted, once no worker is left.
std::string supervise(const Plan& plan, const Observer& observer);

/// Runs the plan without a journal, and gives each case's records. Throws NoGpu.
std::vector<std::vector<Record>> collect(const Plan& plan);

}  // namespace launchbench
