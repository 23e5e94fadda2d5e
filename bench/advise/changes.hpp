// The changes that `advise` knows, each played on the model of the step.
#pragma once

#include <optional>
#include <string>

#include "advise/model.hpp"

namespace launchbench::advise {

struct Prediction {
  std::string condition{};  ///< Follows the figure in a sentence: "if ...".
  double step_ns{0};
  double low_ns{0};
  double high_ns{0};
};

struct Advice {
  std::string kind{};  ///< graph, waits, pageable, small_copies, allocations or wait_mode.
  std::string action{};
  std::string call_to_use{};
  std::vector<Prediction> predictions{};  ///< The most hopeful first.
  std::vector<std::string> evidence{};
  std::vector<std::string> obstacles{};
  std::optional<double> repaid_after_steps{};
};

/// What blocking would trade for CPU time, where spinning takes most of the step. Otherwise empty.
std::string remark_on_spinning(const Model& model, const Costs& costs, double cpu_share);

/// Those that gain at least 5%, the largest gain first. `noise` is the step's relative spread.
std::vector<Advice> advice_for(const Model& model, const Costs& costs, const record::Gpu& gpu,
                               double noise);

}  // namespace launchbench::advise
