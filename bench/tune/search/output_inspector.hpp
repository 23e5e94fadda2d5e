// Asks workers about outputs, many questions to a plan.
#pragma once

#include <optional>
#include <vector>

#include "run/executor.hpp"
#include "tune/candidates/experiment.hpp"
#include "tune/job/answers.hpp"

namespace launchbench::tune {

/// A launch that has run well, and what it is worth as a reference.
struct Examined {
  Candidate* candidate{nullptr};  ///< On whose behalf it ran.
  Reference reference{};          ///< Of no kind yet.
  bool repeatable{true};
  bool blank{false};
  Candidate::Power power{Candidate::Power::full};
  std::string fingerprint{};
};

struct Examinee {
  Candidate* candidate;
  Launch launch;
  std::optional<Record> failure{};  ///< Set if it was tried and did not run well.
};

struct Comparison {
  Candidate* candidate;
  const Reference* reference;
  Agreement agreement{};
  std::optional<Record> failure{};
};

class OutputInspector {
 public:
  /// `settings` is a plan with no cases.
  OutputInspector(Executor& executor, const Experiment& experiment, Plan settings);

  /// Tries the launches in order until one runs well. Throws NoGpu.
  std::optional<Examined> examine_first_of(std::vector<Examinee>& examinees);
  /// Fills in each one's agreement or failure. Throws NoGpu.
  void compare(std::vector<Comparison>& comparisons);

 private:
  [[nodiscard]] Case case_for(const Candidate& candidate, const Request& request) const;

  Executor& executor_;
  const Experiment& experiment_;
  Plan settings_;
};

}  // namespace launchbench::tune
