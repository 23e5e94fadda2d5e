// Kernels that each exercise one feature of a launch or a graph.
#pragma once

#include "kernels/spin.hpp"

namespace launchbench::kernels {

/// Launches a kernel with `bytes` of parameters: 0, 16, 256, 1024, 4096, 16384 or 32764.
/// It adds one to a tally if its last parameter byte arrived.
void with_parameters(std::size_t bytes, cudaStream_t stream);
/// The device address of that tally.
cudaError_t parameter_tally(Count** address);

/// Counts its run if the last of `bytes` of dynamic shared memory holds what it wrote there.
void touch_shared(std::size_t bytes, Count* count, cudaStream_t stream);
const void* touch_shared_function();

/// Each block keeps its place on an SM for about `length_ns`, and counts.
void occupy(std::uint64_t length_ns, Count* count, unsigned grid, unsigned block,
            cudaStream_t stream);
const void* occupy_function();

/// The first `lines` of 32 threads print one line each.
void print_lines(unsigned lines, Count* count, cudaStream_t stream);

/// Sets values[node] to one plus the sum of `inputs` values from `first_input` on. Launch 32
/// threads. Parameters: (unsigned* values, unsigned node, unsigned first_input, unsigned inputs).
const void* dataflow_function();

/// Adds one to `*count`. Then it tells a graph's loop, or else `*go_on`, whether the count has yet
/// to reach a multiple of `rounds`.
void loop_round(Count* count, Count rounds, cudaGraphConditionalHandle handle, cudaStream_t stream);
void loop_round(Count* count, Count rounds, volatile unsigned* go_on, cudaStream_t stream);

/// Launches one thread that launches `children` counting kernels from the device.
void launch_from_device(unsigned children, Count* count, cudaStream_t stream);

}  // namespace launchbench::kernels
