#include "advise/doubt_wording.hpp"

#include <fmt/format.h>

#include <ranges>

#include "advise/profiler_cost.hpp"
#include "advise/wording.hpp"
#include "core/text.hpp"

namespace launchbench::advise {
namespace {

constexpr double least_profiler_share = 0.02;
constexpr std::size_t most_ranges_named = 4;

std::string about_the_ranges(const timeline::Timeline& timeline) {
  std::map<Id, timeline::Time> total_ns;
  for (const timeline::Activity& each : timeline.activities) {
    if (each.kind == timeline::ActivityKind::range)
      total_ns[each.name] += each.end_ns - each.start_ns;
  }
  std::vector<std::pair<Id, timeline::Time>> ranges{total_ns.begin(), total_ns.end()};
  std::ranges::stable_sort(ranges, std::greater{}, [](const auto& each) { return each.second; });
  std::vector<std::string> names;
  for (const auto& [name, ns] : ranges | std::views::take(most_ranges_named))
    names.push_back("'" + shorten(timeline.labels[name], 40) + "'");
  return names.empty() ? "" : " Its longest ranges are " + join(names) + ".";
}

std::string about_the_profiler(const Findings& findings, const timeline::Profiler& profiler) {
  const Interval slowdown = slowdown_under(profiler);
  const std::string opening =
      fmt::format("{}{} makes launches take {:.0f} to {} longer.", profiler.name,
                  profiler.has_stacks ? ", with stacks," : "", 100 * (slowdown.low - 1),
                  percent(slowdown.high - 1));
  if (findings.profiler_share_range.high < least_profiler_share)
    return opening + " This loop hardly waits for them.";
  return opening +
         fmt::format(" Without it, {} would take about {}, and gains are counted from that.",
                     findings.steps > 0 ? "a step" : "this work",
                     format_duration(findings.unprofiled_step_ns()));
}

WordedDoubt worded(const Doubt& doubt, const Findings& findings) {
  switch (doubt.kind) {
    case DoubtKind::unfinished:
      return {"unfinished",
              "The process did not exit normally, or its disk was full, so this is what was saved "
              "before."};
    case DoubtKind::lost_calls:
      return {"lost_calls", fmt::format("{:.0f} calls came faster than they could be counted, so "
                                        "the count of steps is too low.",
                                        doubt.amount)};
    case DoubtKind::observer_cost:
      return {"observer_cost",
              fmt::format("Watching took {} of this loop's time. That is in the step, and not in "
                          "the gains. A longer run would be disturbed less.",
                          percent(doubt.amount))};
    case DoubtKind::range_not_seen:
      return {
          "range_not_seen",
          fmt::format("There was no NVTX range named '{}', so the steps were found from the calls.",
                      findings.timeline->process.step_range)};
    case DoubtKind::other_threads:
      return {"other_threads",
              fmt::format("These are one thread's steps. Other threads queue work too, for {} of "
                          "the time, and are taken to keep in step with it.",
                          percent(doubt.amount))};
    case DoubtKind::published_costs:
      return {"published_costs",
              "This machine's costs are not known, so those of an H100 stand in, and the ranges "
              "are wider."};
    case DoubtKind::unexplained_waits:
      return {"unexplained_waits",
              fmt::format("For {} of the time, waits outlasted the kernels as they were timed. A "
                          "kernel may now and then be very slow, or another process may be using "
                          "the GPU. That time counts as the GPU's, and no change removes it.",
                          percent(doubt.amount))};
    case DoubtKind::poor_fit:
      return {"poor_fit",
              fmt::format(
                  "Played as it is, the loop takes {} of its real time, so the ranges are wider.",
                  percent(doubt.amount))};
    case DoubtKind::addresses_not_seen:
      return {"addresses_not_seen",
              "The addresses of a whole step were not seen, so more streams were not considered."};
    default:
      return {"graph_nodes_not_timed",
              "A graph was timed as a whole, since it has conditional or other special nodes, or "
              "was changed, or ran too briefly. Its kernels are listed without a time."};
  }
}

// Some doubts arise only for a trace, and some have another cause or remedy there.
WordedDoubt worded_for_a_trace(const Doubt& doubt, const Findings& findings,
                               const timeline::Profiler& profiler) {
  switch (doubt.kind) {
    case DoubtKind::profiler_cost: return {"profiler_cost", about_the_profiler(findings, profiler)};
    case DoubtKind::one_step:
      return {"one_step",
              "The trace marks no steps and has no loop, so all of it is taken for one step. If it "
              "is more, give the profiler a schedule, or name a range with --range."};
    case DoubtKind::workers_not_seen:
      return {"workers_not_seen",
              "A trace does not show how busy the loader's workers are. A gain holds only as far "
              "as they can keep up."};
    case DoubtKind::range_not_seen:
      return {
          "range_not_seen",
          fmt::format("There is no range named '{}', so the steps were found from the calls.{}",
                      findings.timeline->process.step_range, about_the_ranges(*findings.timeline))};
    case DoubtKind::published_costs:
      return {"published_costs",
              "The times of kernels, calls and waits are the trace's own. What a graph costs is "
              "taken from the published run on an H100, so the ranges are wider."};
    case DoubtKind::unexplained_waits:
      return {"unexplained_waits",
              fmt::format("For {} of the time, work or a wait was held up by something that the "
                          "trace lacks: work queued before it began, a graph whose kernels were "
                          "not recorded, or another process. No change removes that time.",
                          percent(doubt.amount))};
    case DoubtKind::addresses_not_seen:
      return {"addresses_not_seen",
              "A trace has no addresses or parameters, so more streams were not considered, and "
              "values that change between steps were not looked for."};
    case DoubtKind::graph_nodes_not_timed:
      return {"graph_nodes_not_timed",
              "The trace has a graph only as a whole. For its kernels, give nsys "
              "--cuda-graph-trace=node."};
    default: return worded(doubt, findings);
  }
}

}  // namespace

std::vector<WordedDoubt> doubts_in(const Findings& findings) {
  std::vector<WordedDoubt> doubts;
  for (const timeline::Note& note : findings.timeline->notes)
    doubts.push_back({note.tag, note.text});
  const auto& profiler = findings.timeline->profiler;
  for (const Doubt& doubt : findings.doubts)
    doubts.push_back(profiler ? worded_for_a_trace(doubt, findings, *profiler)
                              : worded(doubt, findings));
  return doubts;
}

}  // namespace launchbench::advise
