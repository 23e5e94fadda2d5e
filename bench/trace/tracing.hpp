// The passes that `--trace` and `profile` add after the measurement, which they would disturb.
#pragma once

#include "output/table.hpp"
#include "run/journaled_run.hpp"

namespace launchbench {

struct TraceOptions {
  std::size_t launches{0};  ///< Of each case.
  fs::path timeline{};      ///< For Perfetto; none when empty.
  fs::path nsys{};          ///< Not run when empty.
};

/// Runs the measured cases of `plan` again, once each and with a fixed number of launches.
void trace_run(Executor& executor, const Plan& plan, const FinishedRun& run,
               const TraceOptions& options, Console& console);

}  // namespace launchbench
