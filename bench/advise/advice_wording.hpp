// One piece of advice in words.
#pragma once

#include "advise/findings.hpp"

namespace launchbench::advise {

struct WordedAdvice {
  /// As docs/advise.md lists them.
  std::string kind{};
  std::string action{};
  std::string use{};
  std::string needs{};  ///< What must be true for the change to be right. It may be empty.
  std::string gain{};
  std::string at_best_condition{};  ///< "if ...", for the bound where it has one.
  std::vector<std::string> evidence{};
  std::vector<std::string> obstacles{};
};

WordedAdvice worded(const Advice& advice, const Findings& findings);

}  // namespace launchbench::advise
