// Whether CUPTI's records of a call cover what other clocks saw of it. Pure arithmetic.
//
// A kernel inside a conditional node of a graph leaves no record, nor does one that the GPU
// launches itself. Such work shows as time in which the stream was occupied and no span ran.
#pragma once

#include <vector>

#include "cupti/spans.hpp"

namespace launchbench::cupti {

/// The time for which a call occupied its stream. All of it was queued before this began, so no
/// delay of the host lies within.
struct Window {
  std::uint64_t start_ns{0};
  std::uint64_t end_ns{0};
  std::uint16_t stream{0};  ///< As a span's.
};

/// The stretches that no span covers, and that are too long to be the pauses between operations.
/// None if together they are a negligible part of the window.
std::vector<Span> holes_in(const Window& window, std::vector<Span> spans);

/// Whether all of them ran while the stream was occupied, on whichever stream.
bool lie_within(const Window& window, const std::vector<Span>& spans);

/// For a call that used another stream, where the window tells nothing: how much longer the host
/// waited for the GPU than the spans and the usual delays explain. 0 for any other call.
double unexplained_wait_ns(const Window& window, const std::vector<Span>& spans, double waited_ns);

}  // namespace launchbench::cupti
