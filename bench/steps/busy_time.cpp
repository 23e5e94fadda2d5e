#include "steps/busy_time.hpp"

#include <algorithm>

namespace launchbench::steps {

BusyTime::BusyTime(Intervals intervals) {
  std::ranges::sort(intervals);
  for (const auto& [start_ns, end_ns] : intervals) {
    if (merged_.empty() || start_ns > merged_.back().end_ns)
      merged_.push_back({start_ns, start_ns, total_ns()});
    merged_.back().end_ns = std::max(merged_.back().end_ns, end_ns);
  }
}

double BusyTime::until(double ns) const {
  const auto after = std::ranges::upper_bound(merged_, ns, {}, &Stretch::start_ns);
  if (after == merged_.begin()) return 0;
  const Stretch& stretch = *std::prev(after);
  return stretch.before_ns + std::min(ns, stretch.end_ns) - stretch.start_ns;
}

double BusyTime::total_ns() const {
  if (merged_.empty()) return 0;
  return merged_.back().before_ns + merged_.back().end_ns - merged_.back().start_ns;
}

double BusyTime::idle_in(double start_ns, double end_ns) const {
  return end_ns <= start_ns ? 0 : end_ns - start_ns - (until(end_ns) - until(start_ns));
}

void GpuIntervals::add(const Operation& operation, double start_ns, double end_ns) {
  all.emplace_back(start_ns, end_ns);
  if (operation.kind != CallKind::launch && operation.kind != CallKind::graph) return;
  kernels.emplace_back(start_ns, end_ns);
  if (!operation.communicates()) computing.emplace_back(start_ns, end_ns);
}

std::optional<GpuTotals> gpu_totals(const timeline::Timeline& timeline) {
  using timeline::Span;
  if (timeline.spans.empty()) return std::nullopt;
  std::vector<GpuIntervals> gpus(timeline.gpus.size());
  for (const Span& span : timeline.spans) {
    gpus[timeline.streams[span.stream].gpu].add(timeline.operations[span.operation],
                                                static_cast<double>(span.start_ns),
                                                static_cast<double>(span.end_ns));
  }
  const auto first_ns = std::ranges::min(timeline.spans, {}, &Span::start_ns).start_ns;
  const auto last_ns = std::ranges::max(timeline.spans, {}, &Span::end_ns).end_ns;
  GpuTotals totals{.span_ns = static_cast<double>(last_ns - first_ns)};
  for (GpuIntervals& gpu : gpus) {
    totals.busy_ns += BusyTime{std::move(gpu.all)}.total_ns();
    totals.exposed_communication_ns +=
        BusyTime{std::move(gpu.kernels)}.total_ns() - BusyTime{std::move(gpu.computing)}.total_ns();
  }
  return totals;
}

}  // namespace launchbench::steps
