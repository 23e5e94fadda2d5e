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

std::set<timeline::Frame> lines_that_generate(const timeline::Timeline& timeline) {
  std::set<timeline::Frame> lines;
  for (const timeline::Site& site : timeline.sites) {
    if (site.size() > 1 && is_around_the_model(site)) lines.insert(site.back());
  }
  return lines;
}

std::optional<Change> use_a_static_cache(const Baseline& baseline, const timeline::Frame& line) {
  auto change = capture_longest_parts(baseline, share_around_the_model(baseline, line));
  if (change) change->kind = ChangeKind::static_cache;
  return change;
}

}  // namespace launchbench::advise
