#include "gpu/google_state.hpp"

#include "core/summary.hpp"
#include "gpu/device_query.hpp"
#include "launchbench/google.hpp"
#include "os/clock.hpp"
#include "os/errors.hpp"

namespace launchbench {
namespace {

Execution measure_here(const Case& subject, const Work& work) {
  Settings settings = google_exchange().settings.value_or(Settings{});
  try {
    count_devices();
    static_cast<void>(cudaGetDevice(&settings.device));
    return execute(subject, settings, [&](Trial& trial) { trial.measure(work); });
  } catch (const NoGpu& problem) {
    google_exchange().gpu_problem = problem.what();
    return {unmeasured(Outcome::failed, subject.point.timer,
                       std::string{"no usable GPU: "} + problem.what())};
  }
}

// A State does not say whether it uses manual time. So the loop stays open for as long as the
// launches would take, and either kind of time reads the median. It spins, because rate counters
// are divided by the loop's CPU time.
void report_iterations(benchmark::State& state, double median_ns) {
  const Seconds total{median_ns * 1e-9 * static_cast<double>(state.max_iterations)};
  while (state.KeepRunningBatch(state.max_iterations)) {
    spin_until(after(total));
    state.SetIterationTime(total.count());
  }
}

}  // namespace

GoogleExchange& google_exchange() {
  static GoogleExchange exchange;
  return exchange;
}

void measure(benchmark::State& state, Timer timer, const Work& work) {
  if (state.threads() > 1) {
    state.SkipWithError("launchbench::measure times one thread; start the others inside the call");
    return;
  }
  const Case subject = make_case("benchmark", {.timer = timer}, Needs::gpu);
  const Execution& execution = google_exchange().last.emplace(measure_here(subject, work));
  const Summary row = summarise(subject, {execution.record});
  if (!row.measured()) {
    state.SkipWithError(row.note.c_str());
    return;
  }
  report_iterations(state, row.median_ns);
  std::string label = "timer:" + std::string{to_string(row.point.timer)};
  for (const Warning warning : row.warnings) label.append(" ").append(to_string(warning));
  state.SetLabel(label);
}

void measure(benchmark::State& state, Timer timer, const StreamCall& launch) {
  measure(state, timer, Work{.launch = launch});
}

}  // namespace launchbench
