// Runs cases through the journal. A resumed run makes the same decisions again, since it is given
// the same records, and so reaches the GPU only where the journal ends.
#pragma once

#include "run/journal.hpp"

namespace launchbench::tune {

class ResumableRunner {
 public:
  struct Entry {
    Case subject;
    std::string pass;  ///< Tells apart the runs of one case. It must change with all that they do.
  };
  using Wanted = std::function<bool(std::size_t index, int repetition)>;
  using OnRecord = std::function<void(std::size_t index, int repetition, const Record&)>;

  /// `settings` is a plan with no cases. `on_step` is called after each case.
  ResumableRunner(Executor& executor, Journal& journal, Plan settings,
                  std::function<void()> on_step);

  /// The first repetition is in the worker that is there, and each other in a new one. Throws
  /// NoGpu.
  void run(const std::vector<Entry>& entries, int repetitions, const Wanted& wanted,
           const OnRecord& on_record);
  Record run_once(const Entry& entry);
  /// For a case that did not have to run.
  void note(const Entry& entry, const Record& record);
  [[nodiscard]] const Plan& settings() const { return settings_; }

 private:
  Executor& executor_;
  Journal& journal_;
  Plan settings_;
  std::function<void()> on_step_;
};

}  // namespace launchbench::tune
