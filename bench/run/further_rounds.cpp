#include "run/further_rounds.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/statistics.hpp"
#include "core/summary.hpp"

namespace launchbench {
namespace {

// Of the time of the first repetitions. It is what their shorter budget saves in the default run.
constexpr double share_for_further_rounds = 0.4;
// Cases often need more processes than it seemed, so a round plans for only this much of the time
// that is left. Otherwise many would be begun, and few finished.
constexpr double share_planned_at_once = 0.5;
// Cases whose intervals would stay this many times too wide are all equally hopeless.
constexpr double most_shortfall = 3;
// While a case has too few processes to set a wild one aside, it may only seem hopeless. So it is
// taken to vary no more than a case that can just be finished in nine.
constexpr double most_deviation_believed_early = 0.06;

// Until the interval should be narrow enough. That can be more than a case may have, so that such
// a case comes after those that can be finished.
int visits_left(int visits, double variance) {
  if (trimmed_among(static_cast<std::size_t>(visits)) == 0)
    variance = std::min(variance, std::pow(most_deviation_believed_early, 2));
  const auto reach_with = [&](int count) { return std::expm1(likely_reach(variance, count)); };
  int needed = visits;
  while (needed < most_repetitions && reach_with(needed) > tolerable_share) ++needed;
  const double shortfall = std::clamp(reach_with(needed) / tolerable_share, 1.0, most_shortfall);
  return static_cast<int>(std::ceil(needed * shortfall * shortfall)) - visits;
}

}  // namespace

// No number of processes makes up for the timer's tick.
bool FurtherRounds::is_wide(std::size_t index) const {
  const ProcessMedians& medians = medians_[index];
  std::vector<double> counted_ns;
  for (const std::size_t place : medians.counted(first_repetitions_))
    counted_ns.push_back(medians.all_ns()[place]);
  const double middle = figure_of(counted_ns, first_repetitions_);
  const Interval interval = between_processes(counted_ns, trimmed_among(counted_ns.size()));
  return reach_of(interval, middle) >
         std::max(tolerable_share * middle, histories_[index].resolution_ns);
}

FurtherRounds::FurtherRounds(const std::vector<Case>& cases, int first_repetitions)
    : cases_{cases},
      first_repetitions_{static_cast<std::size_t>(first_repetitions)},
      medians_(cases.size()),
      histories_(cases.size()) {}

void FurtherRounds::add(std::size_t index, const Visit& visit) {
  History& history = histories_[index];
  const std::size_t earlier_visits = medians_[index].all_ns().size();
  const bool is_further = earlier_visits >= first_repetitions_;
  const VisitCost& cost = visit.cost;
  (is_further ? further_seconds_ : first_seconds_) += cost.seconds;
  if (cost.start_seconds > 0) start_seconds_.push_back(cost.start_seconds);
  if (cost.ended_worker) ++history.workers_ended;
  const double own_seconds = cost.seconds - cost.start_seconds;
  history.least_seconds =
      earlier_visits == 0 ? own_seconds : std::min(history.least_seconds, own_seconds);
  medians_[index].add(visit.record);
  history.resolution_ns = std::max(history.resolution_ns, visit.record.resolution_ns);
}

// A case that needs a process to itself would take the time of a hundred others.
bool FurtherRounds::can_gain(std::size_t index) const {
  const std::size_t visits = medians_[index].all_ns().size();
  return medians_[index].are_all_positive() && cases_[index].stage != Stage::fresh_process &&
         visits >= first_repetitions_ && visits < most_repetitions;
}

int FurtherRounds::visits_needed_by(std::size_t index, double variance) const {
  const ProcessMedians& medians = medians_[index];
  const auto unshared = static_cast<int>(medians.unshared_ns().size());
  const bool is_held_by_the_tick =
      histories_[index].resolution_ns > tolerable_share * medians.all_ns().front();
  const auto first = static_cast<int>(first_repetitions_);
  const int counted = std::max(unshared, first);
  const int for_the_spread = is_held_by_the_tick ? 0 : visits_left(counted, variance);
  // Repetitions that were all on a shared core may agree on a figure that is twice too high.
  if (for_the_spread == 0 && unshared > 0 && !is_wide(index)) return 0;
  const int lacking = std::max(for_the_spread + counted - unshared, 1);
  // As many of the coming visits will be on a shared core as of those so far. One more of each
  // count keeps that share below all of them.
  const auto visits = static_cast<double>(medians.all_ns().size());
  return static_cast<int>(std::ceil(lacking * (visits + 1) / (unshared + 1)));
}

// By index, for each case that needs any.
std::map<std::size_t, int> FurtherRounds::visits_needed() const {
  const std::vector<double> variances = likely_variances(cases_, medians_);
  std::map<std::size_t, int> needed;
  for (std::size_t index = 0; index < cases_.size(); ++index) {
    if (!can_gain(index)) continue;
    if (const int left = visits_needed_by(index, variances[index]); left > 0) needed[index] = left;
  }
  return needed;
}

// With the index, for each case that needs any visits. Starting a worker takes as long as dozens of
// short visits, so it counts too: for the cases that share that worker, and for one that ends it.
std::vector<std::pair<double, std::size_t>> FurtherRounds::seconds_to_finish() const {
  const std::map<std::size_t, int> needed = visits_needed();
  std::map<std::pair<std::string_view, int>, int> cases_of_worker_in_round;
  for (const auto& [index, visits] : needed) {
    for (int round = 0; round < visits; ++round)
      ++cases_of_worker_in_round[{cases_[index].worker_key(), round}];
  }
  const double usual_start_seconds = start_seconds_.empty() ? 0 : median(start_seconds_);
  std::vector<std::pair<double, std::size_t>> all;
  for (const auto& [index, visits] : needed) {
    const History& history = histories_[index];
    const auto visits_so_far = static_cast<double>(medians_[index].all_ns().size());
    double starts = visits * history.workers_ended / visits_so_far;
    for (int round = 0; round < visits; ++round)
      starts += 1.0 / cases_of_worker_in_round.at({cases_[index].worker_key(), round});
    all.emplace_back(visits * history.least_seconds + starts * usual_start_seconds, index);
  }
  return all;
}

std::vector<std::size_t> FurtherRounds::next() const {
  // The time goes to those that it can finish, the cheapest first.
  auto by_cost = seconds_to_finish();
  std::ranges::sort(by_cost);
  const double seconds_left = share_for_further_rounds * first_seconds_ - further_seconds_;
  double spare_seconds = share_planned_at_once * seconds_left;
  std::vector<std::size_t> chosen;
  for (const auto& [seconds, index] : by_cost) {
    if (spare_seconds <= 0) break;
    spare_seconds -= seconds;
    chosen.push_back(index);
  }
  return chosen;
}

}  // namespace launchbench
