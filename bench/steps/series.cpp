#include "steps/series.hpp"

#include <algorithm>

namespace launchbench::steps {
namespace {

constexpr std::size_t most_points = 400;
constexpr std::size_t most_loops = 8;

std::vector<SeriesPoint> points_of(const Loop& loop, Time origin_ns) {
  std::vector<SeriesPoint> all;
  const auto add = [&](Time start_ns, double steps, double ns) {
    if (steps > 0) all.push_back({static_cast<double>(start_ns - origin_ns), steps, ns / steps});
  };
  for (const Step& step : loop.steps) add(step.start_ns, 1, step.ns());
  for (const CountedSteps& counted : loop.counted) add(counted.start_ns, counted.steps, counted.ns);
  std::ranges::stable_sort(all, {}, &SeriesPoint::start_ns);

  const double least_span_ns = static_cast<double>(loop.end_ns() - loop.start_ns()) / most_points;
  const bool are_few = all.size() <= most_points;
  std::vector<SeriesPoint> joined;
  for (const SeriesPoint& point : all) {
    if (are_few || joined.empty() || point.start_ns - joined.back().start_ns > least_span_ns) {
      joined.push_back(point);
      continue;
    }
    SeriesPoint& last = joined.back();
    const double ns = last.steps * last.mean_ns + point.steps * point.mean_ns;
    last.steps += point.steps;
    last.mean_ns = ns / last.steps;
  }
  return joined;
}

}  // namespace

std::vector<std::vector<SeriesPoint>> series_of(const timeline::Timeline& timeline,
                                                const RunShape& shape) {
  std::vector<const Loop*> loops;
  for (const Phase& phase : shape.phases) {
    for (const Loop& loop : phase.loops) loops.push_back(&loop);
  }
  std::ranges::stable_sort(loops, std::greater{}, &Loop::total_ns);
  loops.resize(std::min(loops.size(), most_loops));
  std::vector<std::vector<SeriesPoint>> series;
  series.reserve(loops.size());
  for (const Loop* loop : loops) series.push_back(points_of(*loop, timeline.process.start_ns));
  return series;
}

}  // namespace launchbench::steps
