#include "cli/selfcheck.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "cli/measuring.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"
#include "kernels/spin.hpp"
#include "launchbench/trial.hpp"
#include "output/table.hpp"
#include "run/worker_process.hpp"

namespace launchbench {
namespace {

constexpr std::array timers{Timer::kernel, Timer::event, Timer::graph, Timer::enqueue, Timer::host};
constexpr std::array lengths_us{0, 1, 10, 100, 1000};

double allowed_error_ns(Timer timer, double length_ns, double tick_ns) {
  // The host's clock is independent of the GPU's, and sees the driver's jitter too.
  if (timer == Timer::host || timer == Timer::enqueue) return 3000 + 0.02 * length_ns;
  // The spin and its reading can each be off by a tick.
  return std::max(timer == Timer::kernel ? 150.0 : 500.0, 2 * tick_ns) + 0.002 * length_ns;
}

}  // namespace

void selfcheck_body(Trial& trial) {
  const std::chrono::microseconds length{trial.param<int>("us")};
  const bool on_host = trial.timer() == Timer::enqueue;
  const auto gpu_ns = static_cast<std::uint64_t>(std::chrono::nanoseconds{length}.count());
  trial.measure([&](cudaStream_t stream) {
    // What the enqueue timer should see is time on the host; the kernel is as long for all five.
    if (on_host) spin_until(Clock::now() + length);
    kernels::spin(gpu_ns, nullptr, stream);
  });
}

TimerCheck judge_timer(Timer timer, const std::map<double, Record>& by_length) {
  for (const auto& [length, record] : by_length) {
    if (record.outcome != Outcome::measured) return {.problem = record.note};
    if (record.timer != timer) {
      return {.problem =
                  fmt::format("{} stood in for it: {}", to_string(record.timer), record.note)};
    }
  }
  TimerCheck check{.floor_ns = median(by_length.at(0).samples_ns)};
  const Record& of_nothing = by_length.at(0);
  const auto batch = of_nothing.metrics.find("calls_per_sample");
  const double tick_ns =
      of_nothing.resolution_ns * (batch == of_nothing.metrics.end() ? 1 : batch->second);
  std::vector<double> samples;
  double worst = 0;
  for (const auto& [length, record] : by_length) {
    const double error = median(record.samples_ns) - check.floor_ns - length;
    const double share = std::abs(error) / allowed_error_ns(timer, length, tick_ns);
    if (share > worst) {
      worst = share;
      check.error_ns = error;
      if (share > 1) {
        check.problem =
            fmt::format("off by {} at {}", format_duration(error), format_duration(length));
      }
    }
    samples.insert(samples.end(), record.samples_ns.begin(), record.samples_ns.end());
  }
  // Converting GPU ticks to nanoseconds rounds a tick to one of a few neighbouring values.
  const double rounding = by_length.at(0).resolution_ns / 8;
  check.resolution_ns = smallest_step(sorted(samples), rounding).value_or(0);
  return check;
}

ExitCode selfcheck_command(const Options& options) {
  Plan plan{.settings = {.device = device_number(options.device), .budget_s = 0.05},
            .repetitions = 1};
  if (plan.settings.device != 0) pick_device(probe_devices(false), plan.settings.device);
  for (const Timer timer : timers) {
    for (const int us : lengths_us) {
      plan.cases.push_back(
          make_case(selfcheck_family, {{{"us", std::to_string(us)}}, timer}, Needs::gpu));
    }
  }
  const auto records = collect(plan);

  Table table{{{"timer", true}, {"floor"}, {"resolution"}, {"error"}, {"verdict", true}}};
  ExitCode code = exit_ok;
  std::set<Warning> warnings;
  auto next = records.begin();
  for (const Timer timer : timers) {
    std::map<double, Record> by_length;
    for (const int us : lengths_us) {
      const Record& record = by_length[us * 1000.0] = (next++)->front();
      warnings.insert(record.warnings.begin(), record.warnings.end());
    }
    const TimerCheck check = judge_timer(timer, by_length);
    const auto figure = [&](double ns) { return check.floor_ns > 0 ? format_duration(ns) : ""; };
    table.add({std::string{to_string(timer)}, figure(check.floor_ns), figure(check.resolution_ns),
               figure(check.error_ns), check.problem.empty() ? "ok" : check.problem},
              check.problem.empty() ? Style::plain : Style::bad);
    if (!check.problem.empty()) code = exit_failed;
  }
  Console console = Console::standard();
  console.line("Each timer against known lengths from 0 to 1 ms", Style::bold);
  table.print(console);
  for (const Warning warning : warnings) console.paragraph(advice(warning), Style::warning, 2);
  return code;
}

}  // namespace launchbench
