// Plays each change, and says what it would gain over the whole loop.
#pragma once

#include "advise/findings.hpp"

namespace launchbench::advise {

struct Uncertainty {
  double share{0};                ///< Of any predicted time.
  double guessed_dispatch_ns{0};  ///< In the graph; a part of it may be work that must stay.
};

/// Sets `advice` to the changes that gain at least 5%, and `gain_if_input_kept_up`. It needs the
/// findings about the loop and the GPU.
void add_advice(const Baseline& baseline, const Played& played, double logged_steps,
                const Uncertainty& uncertainty, Findings& findings);

}  // namespace launchbench::advise
