// Everything that a benchmark file needs.
#pragma once

#include "launchbench/benchmark.hpp"
#include "launchbench/buffer.hpp"
#include "launchbench/cuda.hpp"
#include "launchbench/session.hpp"
#include "launchbench/trial.hpp"

namespace launchbench {

/// The whole command line; returns the exit code. The target launchbench::main calls it.
/// Call it before any CUDA call: it starts this program again for each worker.
int run_command_line(int argc, char** argv);

}  // namespace launchbench
