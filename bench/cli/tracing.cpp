#include "cli/tracing.hpp"

#include "cli/nsight.hpp"
#include "cli/output_path.hpp"
#include "output/chrome_trace.hpp"
#include "output/progress.hpp"

namespace launchbench {
namespace {

void write_timeline(Plan plan, const fs::path& path) {
  plan.settings.trace = true;
  Progress progress{plan.cases.size()};
  write_file(path, [&](std::ostream& out) {
    ChromeTrace trace{out};
    supervise(plan,
              {.on_finished = [&](std::size_t, int, const Reply& reply) { trace.add(reply.trace); },
               .on_step = [&](bool ran) { progress.step(ran); }});
    trace.close();
  });
}

}  // namespace

Tracing::Tracing(const Options& options, int device, const fs::path& folder)
    : launches_{options.launches}, timeline_{expand_path(options.trace, device)} {
  if (options.profile) nsys_ = find_nsys(options.nsys);
  if (!timeline_.empty()) announce_output_file(timeline_, folder);
}

void Tracing::run(const Plan& plan, const Measured& measured, Console& console) const {
  if (measured.interrupted || (timeline_.empty() && !nsys_)) return;
  Plan traced{.settings = plan.settings, .repetitions = 1, .timeout_s = plan.timeout_s};
  traced.settings.launches = launches_;
  for (std::size_t index = 0; index < plan.cases.size(); ++index) {
    if (measured.results.rows[index].measured()) traced.cases.push_back(plan.cases[index]);
  }
  if (!timeline_.empty()) {
    write_timeline(traced, timeline_);
    console.line("Open " + timeline_.string() + " in Perfetto (ui.perfetto.dev)");
  }
  if (nsys_ && !traced.cases.empty()) profile_with_nsys(*nsys_, traced, measured, console);
}

}  // namespace launchbench
