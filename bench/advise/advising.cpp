#include "advise/advising.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <set>
#include <thread>

#include "advise/analysis.hpp"
#include "advise/capture_commands.hpp"
#include "advise/results.hpp"
#include "advise/sources.hpp"
#include "core/text.hpp"
#include "inject/log/orders.hpp"
#include "os/clock.hpp"
#include "os/errors.hpp"
#include "os/interrupt.hpp"
#include "program/injected_program.hpp"
#include "program/watched_run.hpp"

namespace launchbench::advise {
namespace {

using program::ForegroundProgram;
using timeline::StoredTimeline;

// For each process to close its timeline, after --duration.
constexpr Seconds saving_time{0.3};

ForegroundProgram start_watched(const Options& options, const fs::path& folder) {
  const auto in_ns = [](std::optional<double> seconds) {
    return static_cast<std::int64_t>(seconds.value_or(0) * 1e9);
  };
  const inject::LogOrders orders{.folder = fs::absolute(folder),
                                 .range = options.range,
                                 .delay_ns = in_ns(options.delay_s),
                                 .duration_ns = in_ns(options.duration_s),
                                 .start_ns = posix_clock_ns(CLOCK_MONOTONIC),
                                 .host = host_name()};
  return program::start_with(orders, options.command);
}

CostsByGpu costs_for(const std::vector<StoredTimeline>& timelines, Executor& executor,
                     bool may_measure, Console& console) {
  std::set<std::string> gpus;
  for (const auto& [name, timeline] : timelines) {
    if (!timeline.timings.empty()) gpus.insert(gpu_whose_costs_count(timeline));
  }
  CostsByGpu costs;
  for (const std::string& gpu : gpus) {
    try {
      costs[gpu] = costs_of(gpu, executor, may_measure).medians();
    } catch (const std::runtime_error& error) {
      console.paragraph(
          fmt::format("launchbench advise: this machine's costs were not measured: {}.",
                      error.what()),
          Style::warning);
    }
  }
  return costs;
}

// They take seconds to measure, so only advice that needs them pays.
void add_product_rates(const std::vector<StoredTimeline>& timelines, Executor& executor,
                       bool may_measure, CostsByGpu& costs, Console& console) {
  for (auto& [gpu, medians] : costs) {
    const Costs known{medians};
    const auto needs_them = [&, &own = gpu](const StoredTimeline& each) {
      return gpu_whose_costs_count(each.timeline) == own &&
             needs_product_rates(each.timeline, known);
    };
    if (known.products || std::ranges::none_of(timelines, needs_them)) continue;
    try {
      medians = costs_with_products(gpu, executor, may_measure).medians();
    } catch (const std::runtime_error& error) {
      console.paragraph(
          fmt::format("launchbench advise: the rates of matrix products were not measured: {}.",
                      error.what()),
          Style::warning);
    }
  }
}

// Gives the mean step; 0 if nothing was recorded. It prints first, so that a full disk costs only
// the files.
double conclude(const Options& options, const fs::path& folder, ForegroundProgram& program,
                program::ClockWatch& clocks, bool prints, Executor& executor, Console& console) {
  const std::vector<StoredTimeline> timelines =
      program::finish_run(folder, program, clocks.finish());
  if (timelines.empty()) {
    console.paragraph(
        "launchbench advise: nothing was recorded. The program did not start CUDA, or found no "
        "driver, or " +
            folder.string() + " could not be written.",
        Style::warning);
    program::release_folder(folder);
    return 0;
  }
  const bool may_measure = program.end_ns() != 0;
  CostsByGpu costs = costs_for(timelines, executor, may_measure, console);
  add_product_rates(timelines, executor, may_measure, costs, console);
  Results results{as_typed(options.command)};
  results.add_run(timelines, costs);
  if (prints) results.print(console);
  results.write(folder, program::exit_status_in(folder));
  write_costs(folder, costs);
  write_sources(results.processes(), folder);
  if (prints) {
    console.line();
    console.paragraph("Results are in " + folder.string(), Style::dim);
  }
  return results.step_ns();
}

// Whether the program ended before the window did.
bool wait_for_the_window(const Options& options, ForegroundProgram& program) {
  if (!options.duration_s) return program.exit_status(true).has_value();
  const auto end = after(Seconds{options.delay_s.value_or(0) + *options.duration_s} + saving_time);
  while (!program.exit_status(false) && Clock::now() < end)
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
  return program.exit_status(false).has_value();
}

void attempt(Console& console, const std::function<void()>& step) {
  try {
    step();
  } catch (const std::exception& error) {
    console.paragraph(std::string{"launchbench advise: "} + error.what(), Style::warning);
  }
}

struct Watched {
  int status{0};
  double step_ns{0};
};

Watched watch_once(const Options& options, const fs::path& folder, bool is_the_first,
                   Executor& executor, Console& console) {
  program::claim_folder(folder);
  // The GPU will not be idle when the advice is due.
  if (options.duration_s) attempt(console, [&] { costs_of("", executor, true); });

  ForegroundProgram program = [&] {
    try {
      return start_watched(options, folder);
    } catch (const std::runtime_error&) {
      program::release_folder(folder);
      throw;
    }
  }();
  program::ClockWatch clocks;
  const bool has_ended = wait_for_the_window(options, program);
  // The program may have closed a pipe or filled a disk that we share with it.
  const auto on_broken_pipe = std::signal(SIGPIPE, SIG_IGN);
  const auto on_large_file = std::signal(SIGXFSZ, SIG_IGN);
  if (has_ended) catch_interrupts();
  Watched watched;
  attempt(console, [&] {
    watched.step_ns = conclude(options, folder, program, clocks, is_the_first, executor, console);
  });
  watched.status = program.exit_status(true).value_or(1);
  if (watched.status == 0 && (options.try_waits || options.repetitions > 1)) {
    std::signal(SIGPIPE, on_broken_pipe);
    std::signal(SIGXFSZ, on_large_file);
  }
  return watched;
}

}  // namespace

int watch_and_advise(const Options& options, const fs::path& folder, Executor& executor,
                     Console& console) {
  Watched latest = watch_once(options, folder, true, executor, console);
  const auto may_go_on = [&] { return latest.status == 0 && !was_interrupted(); };
  std::vector<std::string> steps{format_duration(latest.step_ns)};
  attempt(console, [&] {
    for (int number = 2; number <= options.repetitions && may_go_on(); ++number) {
      if (latest.step_ns == 0) return;
      latest = watch_once(options, repetition_in(folder, number), false, executor, console);
      steps.push_back(format_duration(latest.step_ns));
    }
  });
  if (steps.size() > 1)
    console.paragraph(fmt::format("In {} runs, a step took {}.", steps.size(), join(steps)));
  return latest.status;
}

}  // namespace launchbench::advise
