#include "advise/generation.hpp"

#include <algorithm>

#include "advise/launchers.hpp"
#include "core/text.hpp"

namespace launchbench::advise {
namespace {

bool is_from(const timeline::Frame& line, const timeline::Site& site) {
  return site.size() > 1 && site.back() == line;
}

bool is_around_the_model(const timeline::Site& site) {
  return contains(site.front().file, "-packages/transformers/generation/");
}

// Of the line's time: preparing the model's inputs, picking the token, and testing for the end.
double share_around_the_model(const Baseline& baseline, const timeline::Frame& line) {
  const timeline::Call& first = *baseline.graph.actions.front().call;
  const timeline::Call& last = *baseline.graph.actions.back().call;
  double samples = 0;
  double around = 0;
  for (const timeline::HostSample& sample : baseline.timeline.samples) {
    const bool is_in_the_loop = sample.at_ns >= first.start_ns && sample.at_ns <= last.end_ns;
    if (sample.thread != first.thread || !is_in_the_loop) continue;
    const timeline::Site& site = baseline.timeline.sites[sample.site];
    // The model's stacks are the deepest, and so the most often torn before the user's line.
    if (users_frame(site) != nullptr && !is_from(line, site)) continue;
    ++samples;
    around += !site.empty() && is_around_the_model(site) ? 1 : 0;
  }
  return around / std::max(1.0, samples);
}

}  // namespace

bool calls_generate(const timeline::Timeline& timeline, const timeline::Frame& line) {
  return std::ranges::any_of(timeline.sites, [&](const timeline::Site& site) {
    return is_from(line, site) && is_around_the_model(site);
  });
}

std::optional<Change> use_a_static_cache(const Baseline& baseline, const timeline::Frame& line) {
  auto change = capture_longest_parts(baseline);
  if (!change) return std::nullopt;
  change->kind = ChangeKind::static_cache;
  const double share = share_around_the_model(baseline, line);
  double* gap_before_the_graph = nullptr;
  for (std::size_t id = 0; id < baseline.graph.actions.size(); ++id) {
    const Action& before = baseline.graph.actions[id];
    Action& after = change->graph.actions[id];
    // Of the calls that a graph replaces, only the first still takes time.
    if (after.call_ns == before.call_ns) continue;
    if (after.call_ns > 0) gap_before_the_graph = &after.gap_ns;
    if (gap_before_the_graph != nullptr)
      *gap_before_the_graph += share * (before.dispatch_ns + before.call_ns);
  }
  return change;
}

}  // namespace launchbench::advise
