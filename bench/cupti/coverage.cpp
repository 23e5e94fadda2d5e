#include "cupti/coverage.hpp"

#include <algorithm>

namespace launchbench::cupti {
namespace {

// A traced kernel starts a few microseconds after whatever came before it. A copy runs on an engine
// of its own, and handing over to that takes longer.
constexpr std::uint64_t longest_pause_ns = 12'000;
constexpr std::uint64_t longest_pause_beside_copies_ns = 30'000;
constexpr double negligible_share = 0.02;

// An event's time is not exactly the end of the kernel before it.
constexpr std::uint64_t window_slack_ns = 2000;
// A thread that sleeps in its wait wakes late, and the later the longer it has slept.
constexpr double longest_waking_ns = 100'000;
constexpr double waking_share = 0.1;

}  // namespace

std::vector<Span> holes_in(const Window& window, std::vector<Span> spans) {
  const std::uint64_t allowed_ns = std::ranges::any_of(spans, &Span::is_transfer)
                                       ? longest_pause_beside_copies_ns
                                       : longest_pause_ns;
  spans.push_back({window.end_ns, window.end_ns});
  std::ranges::sort(spans, {}, &Span::start_ns);
  std::vector<Span> holes;
  std::uint64_t covered_to_ns = window.start_ns;
  for (const Span& span : spans) {
    const std::uint64_t next_ns = std::min(span.start_ns, window.end_ns);
    if (next_ns > covered_to_ns + allowed_ns) holes.push_back({covered_to_ns, next_ns});
    covered_to_ns = std::max(covered_to_ns, span.end_ns);
  }
  const auto window_ns = static_cast<double>(window.end_ns - window.start_ns);
  if (busy_ns(holes) < negligible_share * window_ns) holes.clear();
  return holes;
}

bool lie_within(const Window& window, const std::vector<Span>& spans) {
  return std::ranges::all_of(spans, [&](const Span& span) {
    return span.start_ns + window_slack_ns >= window.start_ns &&
           span.end_ns <= window.end_ns + window_slack_ns;
  });
}

double unexplained_wait_ns(const Window& window, const std::vector<Span>& spans, double waited_ns) {
  const auto is_on_the_stream = [&](const Span& span) { return span.stream == window.stream; };
  // A wait can be long for other reasons, as when it writes out what a kernel has printed.
  if (std::ranges::all_of(spans, is_on_the_stream) && lie_within(window, spans)) return 0;
  const double on_the_stream_ns = static_cast<double>(window.end_ns - window.start_ns);
  const double seen_ns = std::max(time_of(spans).whole_ns, on_the_stream_ns);
  const double for_operations_ns = static_cast<double>(spans.size() * longest_pause_ns);
  const double explained_ns = (1 + waking_share) * seen_ns + for_operations_ns + longest_waking_ns;
  return std::max(waited_ns - explained_ns, 0.0);
}

}  // namespace launchbench::cupti
