#include "advise/source_order.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "core/text.hpp"

namespace launchbench::advise {
namespace {

// Where a launch's line is, beside that of the wait.
enum class Place : std::uint8_t { above, same_line, below, backward_pass, elsewhere };

class Body {
 public:
  Body(const Baseline& baseline, const std::vector<Origin>& origins)
      : baseline_{baseline}, origins_{origins} {}

  [[nodiscard]] std::vector<ActionId> launches_in(const StepActions& step) const {
    std::vector<ActionId> launches;
    for (ActionId id = step.first; id < step.end; ++id) {
      const Action& action = baseline_.graph.actions[id];
      if (action.is_on_the_lane && action.is_launch()) launches.push_back(id);
    }
    return launches;
  }

  // How many of the step's first launches come after its closing wait in the source.
  [[nodiscard]] std::size_t launches_after_the_wait(const StepActions& step) const {
    const std::vector<Place> places = places_in(step);
    const auto jump = std::ranges::find_if(
        places, [](Place each) { return each == Place::above || each == Place::elsewhere; });
    const std::span after{places.begin(), jump};
    if (after.empty()) return 0;
    const bool is_between_launches = after.front() == Place::backward_pass ||
                                     std::ranges::count(places, Place::above) > 0 ||
                                     reads_what_its_line_launched(after, places);
    return is_between_launches && jump != places.end() ? after.size() : 0;
  }

  // A branch that is taken in every few rounds makes those rounds look like one step. They all wait
  // at one line, and begin alike.
  [[nodiscard]] std::vector<StepActions> rounds_in(const StepActions& step) const {
    std::vector<StepActions> rounds{step};
    std::set<timeline::Frame> waits;
    std::set<Id> openings;
    bool has_waited = true;
    for (ActionId id = step.first; id < step.end; ++id) {
      const Action& action = baseline_.graph.actions[id];
      if (cuts_a_graph(id)) waits.insert(line_at(id));
      has_waited |= cuts_a_graph(id);
      if (!action.is_on_the_lane || !action.is_launch() || !std::exchange(has_waited, false))
        continue;
      if (!openings.empty()) {
        rounds.back().end = id;
        rounds.push_back({id, step.end, step.loop, step.step});
      }
      openings.insert(action.call->operation);
    }
    // In C++, that line may be in a helper that many places call.
    const bool is_one_python_line =
        waits.size() == 1 && waits.begin()->line > 0 && waits.begin()->module.empty();
    return has_waited && is_one_python_line && openings.size() == 1 ? rounds : std::vector{step};
  }

 private:
  // A wait at the top of a body, as for a loop's condition, comes round after the lines below it.
  static bool reads_what_its_line_launched(std::span<const Place> after,
                                           const std::vector<Place>& places) {
    const auto before = std::find_if(places.rbegin(), places.rend(),
                                     [](Place each) { return each != Place::same_line; });
    return places.back() == Place::same_line && std::ranges::count(after, Place::below) > 0 &&
           *before != Place::below;
  }

  [[nodiscard]] bool cuts_a_graph(ActionId id) const {
    const Action& action = baseline_.graph.actions[id];
    return action.is_on_the_lane && action.blocks;
  }

  [[nodiscard]] timeline::Frame line_at(ActionId id) const {
    return line_of(baseline_.timeline.sites[origins_[id].site]);
  }

  // None if the step ends with no wait whose line is known.
  [[nodiscard]] std::vector<Place> places_in(const StepActions& step) const {
    const std::vector<ActionId> launches = launches_in(step);
    ActionId cut = launches.empty() ? step.end : launches.back() + 1;
    while (cut < step.end && !cuts_a_graph(cut)) ++cut;
    if (cut == step.end) return {};
    const timeline::Frame wait = line_at(cut);
    // Two lambdas have one name.
    if (wait.line == 0 || contains(wait.function, "lambda")) return {};
    std::vector<Place> places;
    for (const ActionId id : launches) {
      const timeline::Frame line = line_at(id);
      if (origins_[id].is_backward) {
        places.push_back(Place::backward_pass);
      } else if (line.file != wait.file || line.function != wait.function) {
        places.push_back(Place::elsewhere);
      } else if (line.line == wait.line) {
        places.push_back(Place::same_line);
      } else {
        places.push_back(line.line < wait.line ? Place::above : Place::below);
      }
    }
    return places;
  }

  const Baseline& baseline_;
  const std::vector<Origin>& origins_;
};

}  // namespace

std::vector<StepActions> steps_in_source_order(const Baseline& baseline,
                                               const std::vector<Origin>& origins) {
  const Body body{baseline, origins};
  std::vector<StepActions> steps;
  for (const StepActions& step : baseline.graph.steps)
    std::ranges::copy(body.rounds_in(step), std::back_inserter(steps));
  std::map<const steps::Loop*, std::map<std::size_t, int>> votes;
  for (const StepActions& step : steps) ++votes[step.loop][body.launches_after_the_wait(step)];

  std::vector<StepActions> ordered;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const auto votes_for = [](const auto& each) { return each.second; };
    const std::size_t moved = std::ranges::max_element(votes[steps[i].loop], {}, votes_for)->first;
    if (moved == 0) {
      ordered.push_back(steps[i]);
      continue;
    }
    if (i + 1 == steps.size() || steps[i + 1].first != steps[i].end) continue;
    if (steps[i + 1].loop != steps[i].loop) continue;
    const std::vector<ActionId> own = body.launches_in(steps[i]);
    const std::vector<ActionId> next = body.launches_in(steps[i + 1]);
    if (std::min(own.size(), next.size()) < moved) continue;
    ordered.push_back({own[moved - 1] + 1, next[moved - 1] + 1, steps[i].loop, steps[i].step});
  }
  return ordered;
}

}  // namespace launchbench::advise
