#include "advise/obstacles.hpp"

#include <cmath>
#include <set>

#include "advise/changing_numbers.hpp"
#include "advise/source_order.hpp"

namespace launchbench::advise {
namespace {

using timeline::Detail;

// One that only a few steps have is no obstacle to capturing the others.
constexpr double least_share_of_steps = 0.1;
// A grid that grows with a sequence may change only once in many steps.
constexpr double least_share_of_shapes = 0.01;
constexpr double changes_for_one_odd_step = 2;
// A copy of a result, as against one of data.
constexpr std::uint64_t largest_value_bytes = 4096;

// Whether more than a step or two is odd. A short trace cannot have that many.
bool is_often(double odd_steps, double steps) {
  return odd_steps > std::max(changes_for_one_odd_step, least_share_of_shapes * steps) ||
         (odd_steps > 0 && 2 * odd_steps + 1 >= steps);
}

bool is_work_for_a_graph(const Action& action) {
  return action.is_on_the_lane && queues_work(action.kind()) && can_be_captured(action);
}

class Finder {
 public:
  Finder(const Baseline& baseline, const std::vector<Origin>& origins, Framework framework)
      : timeline_{baseline.timeline},
        graph_{baseline.graph},
        origins_{origins},
        framework_{framework} {
    for (const StepActions& step : steps_in_source_order(baseline, origins)) {
      if (step.loop->is_irregular) continue;
      const auto [first, end] = part_to_capture(step);
      look_at_calls(first, end);
      look_at_streams(first, end);
      look_at_work(step, first, end);
    }
  }

  [[nodiscard]] std::vector<Obstacle> obstacles(double logged_steps) const {
    // Sites that differ only within a library are one line.
    std::map<std::tuple<ObstacleKind, timeline::Frame, std::string>, Obstacle> by_line;
    const auto entry_for = [&](ObstacleKind kind, ActionId id,
                               const std::string& subject) -> Obstacle& {
      const timeline::Frame line = line_of(timeline_.sites[origins_[id].site]);
      const Obstacle fresh{
          .kind = kind, .line = line, .subject = subject, .library_file = library_file_at(id)};
      return by_line.try_emplace({kind, line, subject}, fresh).first->second;
    };
    for (const auto& [key, found] : calls_) {
      Obstacle& obstacle =
          entry_for(std::get<0>(key), found.example, graph_.actions[found.example].operation->api);
      obstacle.count += found.calls / logged_steps;
      if (!found.range.empty()) obstacle.range = found.range;
    }
    const double fewest_calls = least_share_of_steps * static_cast<double>(graph_.steps.size());
    std::erase_if(
        by_line, [&](const auto& each) { return each.second.count * logged_steps < fewest_calls; });
    for (const auto& [place, change] : all_changes()) {
      Obstacle& obstacle = entry_for(change.kind, change.example, "");
      if (obstacle.count++ > 0) continue;
      const Operation& operation = *graph_.actions[change.example].operation;
      obstacle.subject = operation.kernel.empty() ? operation.api : operation.kernel;
      obstacle.argument = change.argument;
    }
    std::vector<Obstacle> all;
    all.reserve(by_line.size());
    for (const auto& [key, obstacle] : by_line) all.push_back(obstacle);
    return all;
  }

  [[nodiscard]] std::size_t unclear_changes() const {
    return static_cast<std::size_t>(std::ranges::count_if(
        unclear_, [&](const Place& place) { return !changes_.contains(place); }));
  }

 private:
  // A family of calls in the steps of a loop. A place also has how many of them came before.
  using Family = std::pair<const steps::Loop*, Id>;
  using Place = std::pair<Family, std::size_t>;

  struct Calls {
    ActionId example{0};
    double calls{0};
    std::string range{};
  };
  struct Changed {
    ObstacleKind kind{ObstacleKind::changing_shape};
    ActionId example{0};
    std::size_t argument{0};
  };
  struct Seen {
    Id operation{0};
    const Detail* detail{nullptr};
    double steps{0};
    double other_shapes{0};
    ActionId example{0};  // One with a known line, if there is any.
  };

  [[nodiscard]] std::string library_file_at(ActionId id) const {
    const timeline::Site& site = timeline_.sites[origins_[id].site];
    return site.size() > 1 ? site.front().file : "";
  }

  // Where a family's count varies, its later calls shift, and their places compare unlike ones.
  [[nodiscard]] std::map<Place, Changed> all_changes() const {
    std::map<Place, Changed> changes;
    std::set<Family> shifting;
    for (const auto& [place, seen] : seen_) {
      const double steps = steps_.at(place.first.first);
      if (!is_often(std::min(seen.steps, steps - seen.steps), steps)) continue;
      changes[place] = {ObstacleKind::changing_launches, least_regular_call(place.first)};
      shifting.insert(place.first);
    }
    for (const auto& [place, seen] : seen_) {
      if (shifting.contains(place.first)) continue;
      if (is_often(seen.other_shapes, steps_.at(place.first.first))) {
        changes[place] = {ObstacleKind::changing_shape, seen.example};
      } else if (changes_.contains(place)) {
        changes[place] = changes_.at(place);
      }
    }
    return changes;
  }

  // One from the site whose calls in a step are furthest from a whole number.
  [[nodiscard]] ActionId least_regular_call(const Family& family) const {
    const auto irregularity = [&](const auto& each) {
      const double in_a_step = each.second.calls / steps_.at(family.first);
      return std::pair{each.first != 0, std::abs(in_a_step - std::round(in_a_step))};
    };
    return std::ranges::max_element(by_site_.at(family), {}, irregularity)->second.example;
  }

  [[nodiscard]] std::pair<ActionId, ActionId> part_to_capture(const StepActions& step) const {
    const auto launches = [&](ActionId id) {
      const Action& action = graph_.actions[id];
      return action.is_on_the_lane &&
             (action.kind() == CallKind::launch || action.kind() == CallKind::graph);
    };
    ActionId first = step.first;
    ActionId end = step.end;
    while (first < end && !launches(first)) ++first;
    while (first < end && !launches(end - 1)) --end;
    return {first, end};
  }

  void add(ObstacleKind kind, ActionId id) {
    const Action& action = graph_.actions[id];
    Calls& found = calls_[{kind, origins_[id].site, action.operation->family}];
    found.example = id;
    ++found.calls;
    if (const Detail* detail = detail_of(timeline_, action)) found.range = detail->range;
  }

  void look_at_calls(ActionId first, ActionId end) {
    bool follows_a_copy = false;
    bool follows_a_value = false;
    for (ActionId id = first; id < end; ++id) {
      const Action& action = graph_.actions[id];
      const Operation& operation = *action.operation;
      if (!action.is_on_the_lane) {
        if (action.work_ns > 0) add(ObstacleKind::other_thread, id);
        continue;
      }
      const bool is_a_fixed_copy = operation.kind == CallKind::copy && !can_be_captured(action);
      const bool is_a_value =
          operation.direction == Direction::to_host && operation.bytes <= largest_value_bytes;
      if (is_a_fixed_copy) add(is_a_value ? ObstacleKind::read : ObstacleKind::fixed_copy, id);
      // A framework waits for its own copy, and that is one mistake to the user.
      const bool ends_that_copy = follows_a_copy && origins_[id].site == origins_[id - 1].site;
      if (operation.kind == CallKind::wait && !ends_that_copy)
        add(follows_a_value ? ObstacleKind::read : ObstacleKind::wait, id);
      if (operation.kind == CallKind::allocate || operation.kind == CallKind::free)
        add(ObstacleKind::allocation, id);
      if (operation.kind == CallKind::graph && end - first > 1) add(ObstacleKind::graph_launch, id);
      follows_a_copy = is_a_fixed_copy;
      follows_a_value = is_a_value && !is_a_fixed_copy;
    }
  }

  // Every other stream must wait for an event of the capture, and be waited for in turn.
  void look_at_streams(ActionId first, ActionId end) {
    std::map<Id, ActionId> first_work;
    std::set<Id> forked;
    std::set<Id> joined;
    // A fork comes before the first launch, and a join after the last.
    const auto is_a_link = [&](ActionId id) {
      return graph_.actions[id].kind() == CallKind::record ||
             graph_.actions[id].kind() == CallKind::order;
    };
    while (first > 0 && is_a_link(first - 1)) --first;
    while (end < graph_.actions.size() && is_a_link(end)) ++end;
    for (ActionId id = first; id < end; ++id) {
      const Action& action = graph_.actions[id];
      if (!action.is_on_the_lane) continue;
      if (is_work_for_a_graph(action)) first_work.try_emplace(action.call->stream, id);
      if (action.kind() != CallKind::order) continue;
      forked.insert(action.call->stream);
      for (const ActionId earlier : graph_.comes_after(action)) {
        const Id other = graph_.actions[earlier].call->stream;
        if (other != action.call->stream) joined.insert(other);
      }
    }
    if (first_work.empty()) return;
    const Id capturing = std::ranges::min_element(first_work, {}, [](const auto& each) {
                           return each.second;
                         })->first;
    for (const auto& [stream, id] : first_work) {
      if (stream != capturing && !(forked.contains(stream) && joined.contains(stream)))
        add(ObstacleKind::unjoined_stream, id);
      // The frameworks' own ways to a graph move to another stream.
      const bool must_move = framework_ != Framework::pytorch && framework_ != Framework::jax;
      if (must_move && timeline_.streams[stream].is_legacy) add(ObstacleKind::default_stream, id);
    }
  }

  void look_at_work(const StepActions& step, ActionId first, ActionId end) {
    ++steps_[step.loop];
    std::map<Id, std::size_t> so_far;
    for (ActionId id = first; id < end; ++id) {
      const Action& action = graph_.actions[id];
      if (!is_work_for_a_graph(action)) continue;
      const Id family = action.operation->family;
      const Place place{{step.loop, family}, so_far[family]++};
      Calls& of_its_site = by_site_[place.first][origins_[id].site];
      of_its_site = {id, of_its_site.calls + 1};
      Seen& seen = seen_.try_emplace(place, Seen{action.call->operation}).first->second;
      if (seen.steps == 0 && passes_the_steps_numbers(*action.operation, library_file_at(id)))
        changes_[place] = {ObstacleKind::changing_number, id};
      if (seen.steps++ == 0 || origins_[id].site != 0) seen.example = id;
      if (std::exchange(seen.operation, action.call->operation) != action.call->operation) {
        seen.detail = nullptr;
        ++seen.other_shapes;
      }
      const Detail* const detail = detail_of(timeline_, action);
      if (detail == nullptr) continue;
      if (const Detail* before = std::exchange(seen.detail, detail))
        compare(place, id, *before, *detail);
    }
  }

  void compare(const Place& place, ActionId id, const Detail& before, const Detail& now) {
    if (before.parameters == now.parameters || changes_.contains(place)) return;
    if (const auto argument = changed_number(graph_.actions[id].operation->kernel, before, now)) {
      changes_[place] = {ObstacleKind::changing_number, id, *argument};
      return;
    }
    if (now.values == 0 || before.values != now.values) {
      unclear_.insert(place);
    } else if (framework_ == Framework::none || framework_ == Framework::numba) {
      // The others give a graph memory of its own, at fixed addresses.
      changes_[place] = {ObstacleKind::changing_address, id};
    }
  }

  const timeline::Timeline& timeline_;
  const DependencyGraph& graph_;
  const std::vector<Origin>& origins_;
  Framework framework_;
  std::map<std::tuple<ObstacleKind, Id, Id>, Calls> calls_;  // By site and family too.
  std::map<const steps::Loop*, double> steps_;
  std::map<Family, std::map<Id, Calls>> by_site_;
  std::map<Place, Seen> seen_;
  std::map<Place, Changed> changes_;
  std::set<Place> unclear_;
};

}  // namespace

void add_obstacles(const Baseline& baseline, double logged_steps, Findings& findings) {
  const Finder finder{baseline, findings.origins, findings.framework};
  findings.obstacles = finder.obstacles(logged_steps);
  findings.kernels_with_unclear_changes = finder.unclear_changes();
}

}  // namespace launchbench::advise
