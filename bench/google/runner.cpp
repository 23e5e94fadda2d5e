#include "google/runner.hpp"

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <cmath>
#include <exception>
#include <sstream>

#include "core/filter.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"

namespace launchbench {
namespace {

using Run = benchmark::BenchmarkReporter::Run;

// Version 1.8 replaced Run::error_occurred with Run::skipped, and began to want a unit on times.
template <class R>
constexpr bool has_skipped = requires(R run) { run.skipped; };

template <class R>
std::optional<Record> refusal(const R& run) {
  if constexpr (has_skipped<R>) {
    using Skipped = decltype(run.skipped);
    if (run.skipped == Skipped::NotSkipped) return std::nullopt;
    const bool error = run.skipped == Skipped::SkippedWithError;
    return unmeasured(error ? Outcome::failed : Outcome::skipped, Timer::host, run.skip_message);
  } else {
    if (!run.error_occurred) return std::nullopt;
    return unmeasured(Outcome::failed, Timer::host, run.error_message);
  }
}

class Collector : public benchmark::BenchmarkReporter {
 public:
  Collector() {
    SetOutputStream(&listing);
    SetErrorStream(&complaints);
  }
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& reported) override {
    runs.insert(runs.end(), reported.begin(), reported.end());
  }

  std::ostringstream listing;
  std::ostringstream complaints;
  std::vector<Run> runs;
};

// Every flag that matters is given, because BENCHMARK_* variables would otherwise set it.
// A version that does not know a flag leaves it alone.
void initialise(bool list_only, double min_time_s) {
  static std::string program = "launchbench";  // The library keeps this pointer.
  std::vector<std::string> flags{
      fmt::format("--benchmark_list_tests={}", list_only),
      fmt::format("--benchmark_min_time={}{}", min_time_s, has_skipped<Run> ? "s" : ""),
      "--benchmark_repetitions=1",
      "--benchmark_min_warmup_time=0",
      "--benchmark_dry_run=false",
      "--benchmark_enable_random_interleaving=false",
      "--benchmark_filter=.",
      "--benchmark_time_unit=ns",
      "--benchmark_perf_counters=",
      "--benchmark_color=false",
      "--benchmark_out=",
      "--benchmark_out_format=json",
      "--benchmark_format=console",
      "--benchmark_report_aggregates_only=false",
      "--benchmark_display_aggregates_only=false"};
  std::vector<char*> argv{program.data()};
  for (auto& flag : flags) argv.push_back(flag.data());
  int argc = static_cast<int>(argv.size());
  benchmark::Initialize(&argc, argv.data());
}

// Before version 1.9, the library divides a benchmark's time by its number of threads.
bool divides_by_threads() {
  static const bool divides = [] {
    const std::string name = "launchbench_two_threads";
    const auto one_second = [](benchmark::State& state) {
      while (state.KeepRunning()) state.SetIterationTime(1);
    };
    benchmark::RegisterBenchmark(name.c_str(), one_second)
        ->Iterations(1)
        ->UseManualTime()
        ->Threads(2);
    Collector collector;
    benchmark::RunSpecifiedBenchmarks(&collector, "^" + name + "/");
    const Run& run = collector.runs.at(0);
    return run.real_accumulated_time < 0.75 * static_cast<double>(run.iterations);
  }();
  return divides;
}

// The time of one iteration, as one thread sees it.
double iteration_ns(const Run& run) {
  const double ns =
      run.GetAdjustedRealTime() / benchmark::GetTimeUnitMultiplier(run.time_unit) * 1e9;
  return run.threads > 1 && divides_by_threads() ? ns * static_cast<double>(run.threads) : ns;
}

// The library divides a rate by the loop's own time, for which `true_ns` an iteration stands in.
double counter_value(const Run& run, const benchmark::Counter& counter,
                     std::optional<double> true_ns) {
  if (!true_ns || (counter.flags & benchmark::Counter::kIsRate) == 0) return counter.value;
  const std::string& clock = run.run_name.time_type;
  const bool by_cpu_time = !contains(clock, "real_time") && !contains(clock, "manual_time");
  const double loop_s = by_cpu_time ? run.cpu_accumulated_time : run.real_accumulated_time;
  const double correction = loop_s * 1e9 / static_cast<double>(run.iterations) / *true_ns;
  const bool inverted = (counter.flags & benchmark::Counter::kInvert) != 0;
  return inverted ? counter.value / correction : counter.value * correction;
}

Record to_record(const std::vector<Run>& runs, std::optional<double> true_ns) {
  Record record{.timer = Timer::host, .stop_reason = StopReason::fixed_count};
  std::map<std::string, std::vector<double>> readings;
  for (const Run& run : runs) {
    if (auto refused = refusal(run)) return std::move(*refused);
    // ReportAggregatesOnly() leaves the median as the only figure.
    const bool only_figure = record.samples_ns.empty() && run.aggregate_name == "median";
    if (run.run_type != Run::RT_Iteration && !only_figure) continue;
    const double ns = iteration_ns(run);
    if (!std::isfinite(ns) || ns < 0) {
      return unmeasured(Outcome::failed, Timer::host, "its time is negative or not finite");
    }
    record.samples_ns.push_back(ns);
    record.note = run.report_label;
    const double cpu_ns = run.cpu_accumulated_time * 1e9 / static_cast<double>(run.iterations);
    if (ns > 0) readings["cpu_percent"].push_back(100 * cpu_ns / ns);
    for (const auto& [name, counter] : run.counters) {
      const double value = counter_value(run, counter, true_ns);
      if (std::isfinite(value)) readings[name].push_back(value);
    }
  }
  if (record.samples_ns.empty()) {
    return unmeasured(Outcome::failed, Timer::host, "Google Benchmark reported no run");
  }
  for (const auto& [name, values] : readings) record.metrics[name] = median(values);
  return record;
}

}  // namespace

CpuFacts cpu_facts() {
  const auto& cpu = benchmark::CPUInfo::Get();
  return {cpu.num_cpus, static_cast<int>(cpu.cycles_per_second / 1e6)};
}

std::vector<std::string> plain_benchmark_names() {
  initialise(true, 1);
  Collector collector;
  benchmark::RunSpecifiedBenchmarks(&collector, ".");
  std::vector<std::string> names;
  for (std::istringstream lines{collector.listing.str()}; lines.peek() != EOF;) {
    std::getline(lines, names.emplace_back());
  }
  return names;
}

Record run_plain_benchmark(const std::string& name, const Settings& settings,
                           const std::function<std::optional<double>()>& true_ns) {
  initialise(false, settings.budget_s);
  Collector collector;
  benchmark::RunSpecifiedBenchmarks(&collector, exact_pattern(name));
  return to_record(collector.runs, true_ns());
}

Record run_declared_case(const std::string& name, const std::function<Record()>& measure) {
  Record record = unmeasured(Outcome::failed, Timer::host, "Google Benchmark did not run the case");
  std::exception_ptr thrown;
  const auto run = [&](benchmark::State& state) {
    while (state.KeepRunning()) {
      try {
        record = measure();
      } catch (...) {
        thrown = std::current_exception();  // The library aborts on an exception.
      }
      state.SetIterationTime(record.samples_ns.empty() ? 0 : median(record.samples_ns) * 1e-9);
    }
  };
  initialise(false, 1);
  benchmark::ClearRegisteredBenchmarks();
  benchmark::RegisterBenchmark(name.c_str(), run)->Iterations(1)->UseManualTime();
  Collector collector;
  benchmark::RunSpecifiedBenchmarks(&collector, ".");
  if (thrown) std::rethrow_exception(thrown);
  return record;
}

}  // namespace launchbench
