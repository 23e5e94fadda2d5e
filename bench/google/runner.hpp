// Google Benchmark's registry and runner, behind one interface for versions 1.7 to 1.9.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/case.hpp"
#include "core/record.hpp"

namespace launchbench {

struct CpuFacts {
  int cores;
  int mhz;
};
CpuFacts cpu_facts();

/// The names of the plain `BENCHMARK(f)` registrations in this program.
std::vector<std::string> plain_benchmark_names();

/// Runs a plain benchmark. Each of Google Benchmark's own repetitions is one sample.
/// Afterwards, `true_ns` may give a better time than the loop's, which rate counters then follow.
Record run_plain_benchmark(const std::string& name, const Settings& settings,
                           const std::function<std::optional<double>()>& true_ns);

/// Registers a declared case and has Google Benchmark run it, once and with manual time: its own
/// calibration has no wall-clock bound. This empties the registry of plain benchmarks.
Record run_declared_case(const std::string& name, const std::function<Record()>& measure);

}  // namespace launchbench
