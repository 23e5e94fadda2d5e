// The whole of `tune`, in the order of its stages: job, compile, candidates, search, verdict. The
// device stage runs in workers, on the far side of the Executor.
#pragma once

#include <string>
#include <vector>

#include "run/journaled_run.hpp"
#include "tune/search/search.hpp"
#include "tune/verdict/standings.hpp"

namespace launchbench::tune {

class Tuning {
 public:
  /// Checks all that needs no compiler and no GPU. `settings` is a plan with no cases yet. Throws
  /// UsageError.
  Tuning(const Options& options, Plan settings, Executor& executor);

  /// Finds the GPU, and compiles and binds the first configurations; for --dry-run, all. Call it
  /// before anything else. Throws UsageError or NoGpu.
  void prepare();

  [[nodiscard]] const Experiment& experiment() const { return experiment_; }
  /// Whether a configuration has failed already, as by not compiling.
  [[nodiscard]] bool has_failures() const;
  /// Checks, times and ranks them, and writes the results folder, even after an interrupt.
  /// `on_start` is called once that folder is this run's.
  void run(const JournalOptions& options, const std::function<void()>& on_start = {});

  // These are for after `run`.
  [[nodiscard]] const FinishedRun& finished() const { return run_; }
  [[nodiscard]] const Standings& standings() const { return standings_; }
  [[nodiscard]] const std::vector<std::string>& remarks() const { return search_.remarks(); }
  /// A case for each row.
  [[nodiscard]] Plan plan() const;

 private:
  [[nodiscard]] JournalHeader header_for(const JournalOptions& options) const;
  void save_all();

  Plan settings_;
  Executor& executor_;
  Experiment experiment_;
  Search search_;
  FinishedRun run_;
  Standings standings_;
};

}  // namespace launchbench::tune
