// How many of a kernel's blocks fit on a multiprocessor, by the toolkit's calculator. It needs no
// GPU.
#pragma once

#include <optional>
#include <string>

#include "core/device.hpp"
#include "tune/compile/cubin.hpp"

namespace launchbench::tune {

struct Occupancy {
  int resident_blocks{0};
  /// What keeps more blocks out, such as "168 registers a thread". Empty if that is the most warps
  /// that a multiprocessor holds.
  std::string limiter{};
};

/// Nothing for a GPU that the calculator does not know.
std::optional<Occupancy> occupancy_of(const CubinKernel& kernel, const Shape& block,
                                      std::int64_t dynamic_shared_bytes, const Device& gpu);

}  // namespace launchbench::tune
