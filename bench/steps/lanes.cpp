#include "steps/lanes.hpp"

#include <algorithm>
#include <map>

namespace launchbench::steps {
namespace {

using timeline::Call;
using timeline::ThreadId;
using timeline::Time;

// Threads that run at once are now and then in the driver together, as often as chance has it.
constexpr double least_share_of_chance = 0.1;
constexpr double fewest_meetings = 3;
constexpr std::size_t most_open_calls = 64;

struct Activity {
  double calls{0};
  double work{0};
  double in_calls_ns{0};
  Time first_ns{0};
  Time last_ns{0};
  std::map<ThreadId, double> meetings{};

  [[nodiscard]] double share_in_calls() const {
    return in_calls_ns / static_cast<double>(std::max<Time>(1, last_ns - first_ns));
  }
};

std::map<ThreadId, Activity> activity_in(const timeline::Timeline& timeline) {
  std::map<ThreadId, Activity> threads;
  std::vector<const Call*> open;
  for (const Call& call : timeline.calls) {
    Activity& own = threads[call.thread];
    if (own.calls++ == 0) own.first_ns = call.start_ns;
    own.last_ns = call.end_ns;
    own.in_calls_ns += static_cast<double>(call.end_ns - call.start_ns);
    own.work += queues_work(timeline.operation_of(call).kind) ? 1 : 0;
    std::erase_if(open, [&](const Call* other) { return other->end_ns <= call.start_ns; });
    for (const Call* other : open) {
      ++own.meetings[other->thread];
      ++threads[other->thread].meetings[call.thread];
    }
    if (open.size() < most_open_calls) open.push_back(&call);
  }
  return threads;
}

bool run_at_once(const Activity& one, const Activity& other, double meetings) {
  const double by_chance = one.calls * other.share_in_calls() + other.calls * one.share_in_calls();
  return meetings >= fewest_meetings && meetings > least_share_of_chance * by_chance;
}

}  // namespace

Lane busiest_lane(const timeline::Timeline& timeline) {
  const auto threads = activity_in(timeline);
  std::vector<ThreadId> busiest_first;
  for (const auto& [thread, activity] : threads) busiest_first.push_back(thread);
  std::ranges::stable_sort(busiest_first, std::greater{},
                           [&](ThreadId thread) { return threads.at(thread).work; });
  Lane lane;
  for (const ThreadId thread : busiest_first) {
    const Activity& own = threads.at(thread);
    const bool takes_turns = std::ranges::none_of(own.meetings, [&](const auto& met) {
      return lane.threads.contains(met.first) &&
             run_at_once(own, threads.at(met.first), met.second);
    });
    if (takes_turns) lane.threads.insert(thread);
  }
  for (std::uint32_t index = 0; index < timeline.calls.size(); ++index) {
    if (lane.threads.contains(timeline.calls[index].thread)) lane.calls.push_back(index);
  }
  return lane;
}

}  // namespace launchbench::steps
