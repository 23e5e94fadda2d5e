#include <map>

#include "core/summary.hpp"
#include "cuda/device_query.hpp"
#include "google/exchange.hpp"
#include "launchbench/google.hpp"
#include "os/clock.hpp"
#include "os/errors.hpp"
#include "timing/failure.hpp"
#include "timing/gpu_context.hpp"

namespace launchbench {
namespace {

// One for each GPU, since launches on a second stream would slow the benchmarks that follow.
Session& session_for_current_device() {
  static auto* const sessions = new std::map<int, Session>;  // CUDA may be gone before statics.
  Session& session = sessions->try_emplace(current_device()).first->second;
  static const SetUpStream set_up{session.stream()};
  return session;
}

Record record_of(const Work& work, Timer timer) {
  GoogleExchange* const exchange = GoogleExchange::current();
  MeasureOptions options = exchange != nullptr ? exchange->options : MeasureOptions{};
  options.timer = timer;
  options.sustain = Sustain::never;  // Google Benchmark has room for one time.
  Record record;
  try {
    Session& session = session_for_current_device();
    if (exchange != nullptr) exchange->device = context_of(session).device();
    add_measurement(session.measure(work, options), record);
  } catch (const NoGpu& problem) {
    if (exchange != nullptr) exchange->gpu_problem = problem.what();
    record = unmeasured(Outcome::failed, timer, std::string{"no usable GPU: "} + problem.what());
  } catch (...) {
    record = record_of_current_exception(timer, true);
  }
  if (exchange != nullptr) exchange->last = record;
  return record;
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

void measure(benchmark::State& state, Timer timer, const Work& work) {
  if (state.threads() > 1) {
    state.SkipWithError("launchbench::measure times one thread; start the others inside the call");
    return;
  }
  const Summary row = summarise({}, {record_of(work, timer)});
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
