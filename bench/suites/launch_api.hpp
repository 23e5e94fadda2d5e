#pragma once

#include <array>
#include <optional>

#include "suites/workloads.hpp"

namespace launchbench::suites {

/// The spin kernel's arguments, in the form that the launch and graph APIs take.
struct SpinArguments {
  std::uint64_t length_ns{0};
  kernels::Count* count{nullptr};
  std::array<void*, 2> addresses{};

  void** pointers() {
    addresses = {&length_ns, static_cast<void*>(&count)};
    return addresses.data();
  }
};

/// A call of cudaLaunchKernelEx. `arguments` must outlive it.
StreamCall extended_launch(SpinArguments& arguments, const void* function, unsigned blocks,
                           std::optional<cudaLaunchAttribute> attribute);
/// The same as a programmatic dependent launch. Skips the case on a GPU without it.
StreamCall dependent_launch(Trial& trial, SpinArguments& arguments);

}  // namespace launchbench::suites
