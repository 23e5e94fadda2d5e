#include "trace/tracing.hpp"

#include "trace/chrome_trace.hpp"
#include "trace/nsight.hpp"

namespace launchbench {
namespace {

void write_timeline(Executor& executor, Plan plan, const fs::path& path) {
  plan.settings.trace = true;
  write_file(path, [&](std::ostream& out) {
    ChromeTrace trace{out};
    executor.run(plan, {.on_finished = [&](std::size_t, int, const Reply& reply) {
                   trace.add(reply.trace);
                 }});
    trace.close();
  });
}

}  // namespace

void trace_run(Executor& executor, const Plan& plan, const FinishedRun& run,
               const TraceOptions& options, Console& console) {
  if (run.interrupted) return;
  Plan traced{.settings = plan.settings, .repetitions = 1, .timeout_s = plan.timeout_s};
  traced.settings.launches = options.launches;
  for (std::size_t index = 0; index < plan.cases.size(); ++index) {
    if (run.results.rows[index].measured()) traced.cases.push_back(plan.cases[index]);
  }
  if (!options.timeline.empty()) {
    write_timeline(executor, traced, options.timeline);
    console.line("Open " + options.timeline.string() + " in Perfetto (ui.perfetto.dev)");
  }
  if (!options.nsys.empty() && !traced.cases.empty())
    profile_with_nsys(options.nsys, traced, run, console);
}

}  // namespace launchbench
