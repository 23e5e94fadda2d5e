// The doubts in words.
#pragma once

#include "advise/findings.hpp"

namespace launchbench::advise {

struct WordedDoubt {
  std::string tag{};  ///< It stays the same from release to release.
  std::string text{};
};
/// With the observer's own notes.
std::vector<WordedDoubt> doubts_in(const Findings& findings);

}  // namespace launchbench::advise
