// The whole of `tune`, in the order of its stages: job, compile, search, verdict. The device stage
// runs in workers, on the far side of the Executor.
#pragma once

#include <string>
#include <vector>

#include "run/journaled_run.hpp"
#include "tune/verdict/verdict.hpp"

namespace launchbench::tune {

struct Tuned {
  Plan plan{};  ///< A case for each candidate, as there is a row.
  FinishedRun run{};
  std::vector<ProblemVerdict> verdicts{};  ///< None when the run was cut short.
  std::vector<std::string> remarks{};
};

class Tuning {
 public:
  /// Compiles and binds every configuration. `settings` is a plan with no cases yet.
  /// Throws UsageError or NoGpu.
  Tuning(const Options& options, Plan settings, Executor& executor);

  [[nodiscard]] const Experiment& experiment() const { return experiment_; }
  /// Whether a configuration has failed already, as by not compiling.
  [[nodiscard]] bool has_failures() const;
  /// Checks, times and ranks them, and writes the results folder.
  Tuned run(const JournalOptions& journal);

 private:
  Plan settings_;
  Executor& executor_;
  Experiment experiment_;
};

}  // namespace launchbench::tune
