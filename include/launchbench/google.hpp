// The timers, for a function that is already a Google Benchmark.
#pragma once

#include <benchmark/benchmark.h>

#include "launchbench/trial.hpp"

namespace launchbench {

/// Replaces the `for (auto _ : state)` loop. The Time column becomes the median under `timer`,
/// with or without UseManualTime(); so does the CPU column, for the rate counters. Errors go to
/// SkipWithError.
void measure(benchmark::State& state, Timer timer, const Work& work);
void measure(benchmark::State& state, Timer timer, const StreamCall& launch);

}  // namespace launchbench
