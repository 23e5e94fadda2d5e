#include "run/selfcheck.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/statistics.hpp"
#include "core/text.hpp"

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

bool Selfcheck::passed() const {
  return std::ranges::all_of(timers,
                             [](const auto& entry) { return entry.second.problem.empty(); });
}

Selfcheck check_timers(Executor& executor, int device) {
  if (device != 0) find_device(executor, device);
  Plan plan{.settings = {.device = device, .budget_s = 0.05}, .repetitions = 1};
  for (const Timer timer : timers) {
    for (const int us : lengths_us) {
      plan.cases.push_back(
          make_case(selfcheck_family, {{{"us", std::to_string(us)}}, timer}, Needs::gpu));
    }
  }
  const auto records = collect(executor, plan);

  Selfcheck result;
  std::map<Timer, std::map<double, Record>> readings;
  for (std::size_t i = 0; i < records.size(); ++i) {
    const Point& point = plan.cases[i].point;
    const Record& record = records[i].front();
    readings[point.timer][1000 * static_cast<double>(point.number("us"))] = record;
    result.warnings.insert(record.warnings.begin(), record.warnings.end());
  }
  for (const auto& [timer, by_length] : readings)
    result.timers[timer] = judge_timer(timer, by_length);
  return result;
}

}  // namespace launchbench
