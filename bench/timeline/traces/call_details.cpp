#include "timeline/traces/call_details.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <unordered_map>

#include "core/text.hpp"
#include "timeline/activities.hpp"

namespace launchbench::timeline {
namespace {

using Open = std::vector<const Activity*>;

class Sites {
 public:
  explicit Sites(Timeline& timeline) : timeline_{timeline} { timeline.sites.resize(1); }

  // The innermost frame that is the user's. Old traces have a stack on each operator instead.
  Id of(const Open& open) {
    for (const Activity* each : open | std::views::reverse) {
      const Id site = of_label(each->kind == ActivityKind::function ? each->name : each->stack);
      if (site != 0) return site;
    }
    return 0;
  }

 private:
  Id of_label(Id label) {
    const auto [known, is_new] = by_label_.try_emplace(label, 0);
    if (!is_new) return known->second;
    for (const std::string& part : split(timeline_.labels[label], ';')) {
      Frame frame = frame_in(part);
      if (!is_the_users(frame)) continue;
      known->second = static_cast<Id>(timeline_.sites.size());
      timeline_.sites.push_back({std::move(frame)});
      break;
    }
    return known->second;
  }

  Timeline& timeline_;
  std::unordered_map<Id, Id> by_label_;
};

// The user wrote aten::item, and not the aten::_local_scalar_dense within it. What lies around
// such an operator, as autograd's engine does, says less.
const Activity* operator_among(const Open& open, const Timeline& timeline) {
  const auto outermost = std::ranges::find_if(open, [&](const Activity* each) {
    return each->kind == ActivityKind::framework_operator &&
           timeline.labels[each->name].starts_with("aten::");
  });
  return outermost != open.end() ? *outermost : innermost(open, ActivityKind::framework_operator);
}

bool is_in_a_backward_pass(const Open& open, const Timeline& timeline) {
  return std::ranges::any_of(open, [&](const Activity* each) {
    const std::string& name = timeline.labels[each->name];
    return contains(name, "Backward") || contains(name, "autograd::");
  });
}

// Operators that autograd does not record share a number with the next that it does.
std::unordered_map<std::uint32_t, Id> forward_sites(const Timeline& timeline, Sites& sites) {
  std::unordered_map<std::uint32_t, Id> by_sequence;
  if (!timeline.profiler || !timeline.profiler->has_stacks) return by_sequence;
  OpenActivities activities{timeline};
  for (const Activity& each : timeline.activities) {
    if (each.sequence == 0) continue;
    const Open& open = activities.at(each.thread, each.start_ns);
    if (!is_in_a_backward_pass(open, timeline)) by_sequence[each.sequence] = sites.of(open);
  }
  return by_sequence;
}

}  // namespace

void add_call_details(Timeline& timeline) {
  Sites sites{timeline};
  auto forward = forward_sites(timeline, sites);
  OpenActivities activities{timeline};
  std::optional<ThreadId> users_thread;
  for (const Call& call : timeline.calls) {
    // Marks take no time, and nor do the stand-ins for calls that were not recorded.
    if (call.end_ns == call.start_ns) continue;
    // Old traces round their times, so a call's very start may seem to lie in the operator before.
    const Open& open = activities.at(call.thread, call.start_ns + 1);
    Detail detail{.call_ns = call.start_ns, .site = sites.of(open)};
    const Activity* const own = operator_among(open, timeline);
    const bool is_backward = detail.site == 0 && is_in_a_backward_pass(open, timeline);
    detail.is_backward = is_backward;
    if (detail.site != 0) users_thread = call.thread;
    const Activity* const named = own != nullptr ? own : innermost(open, ActivityKind::range);
    if (named != nullptr && !timeline.labels[named->name].starts_with(profiler_step)) {
      detail.range = timeline.labels[named->name];
      detail.framework_operator = own != nullptr ? own->name : 0;
      detail.shapes = named->shapes;
    }
    const auto node =
        std::ranges::find_if(open, [](const Activity* each) { return each->sequence != 0; });
    if (is_backward && node != open.end()) detail.site = forward[(*node)->sequence];
    // Failing that, the user's thread waits meanwhile in the line that asked for the pass.
    if (is_backward && detail.site == 0 && users_thread)
      detail.site = sites.of(activities.at(*users_thread, call.start_ns + 1));
    if (detail.site != 0 || !detail.range.empty()) timeline.details.push_back(std::move(detail));
  }
}

}  // namespace launchbench::timeline
