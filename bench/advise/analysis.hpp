// From one process's recording to what `advise` says of it.
#pragma once

#include "advise/changes.hpp"

namespace launchbench::advise {

/// The launches of one kernel in one shape.
struct KernelUse {
  std::string name{};
  std::array<int, 3> grid{};
  std::array<int, 3> block{};
  int registers{0};
  std::optional<double> occupancy_percent{};  ///< The most that its resources allow.
  std::size_t launches{0};
  double ns{0};        ///< In a step.
  std::string flag{};  ///< How it leaves the GPU or a warp empty, if it does.
  std::string symbol{};
};

struct Analysis {
  const record::Recording* recording{nullptr};
  const record::Loop* loop{nullptr};  ///< The one that took longest; nullptr if nothing repeats.
  double step_ns{0};
  std::optional<double> busy_ns{};
  std::map<std::string, double> idle_ns{};
  std::string bound{};  ///< "GPU-bound", "launch-bound" and so on; empty when that cannot be told.
  std::vector<KernelUse> kernels{};  ///< By their share.
  bool is_predicted{false};          ///< Only then does a lack of advice mean nothing to gain.
  std::vector<Advice> advice{};
  std::vector<std::string> remarks{};
  std::vector<std::string> doubts{};
  bool is_minor{false};  ///< The loop is a small part of what was watched.
};

/// The loop that took longest, or nullptr.
const record::Loop* main_loop(const record::Recording& recording);
/// It points into `recording`. Without costs it has no prediction.
Analysis analyse(const record::Recording& recording, const std::optional<Costs>& costs);

}  // namespace launchbench::advise
