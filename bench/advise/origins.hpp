// Where each call of the loop comes from in the user's program.
#pragma once

#include "advise/changes.hpp"

namespace launchbench::advise {

struct Origin {
  Id site{0};                ///< For a backward kernel, that of its forward where that is known.
  Id framework_operator{0};  ///< This and the next are labels.
  Id shapes{0};
  bool is_backward{false};
};

/// One for each action. Only a few steps were looked at closely, so a call of another step gets the
/// origin of the call at its place in one of those.
std::vector<Origin> origins_of(const Baseline& baseline);

/// The frame of a site that the user can act on. It has no function if there is none.
timeline::Frame line_of(const timeline::Site& site);

}  // namespace launchbench::advise
