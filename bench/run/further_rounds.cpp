#include "run/further_rounds.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/statistics.hpp"
#include "core/summary.hpp"
#include "core/unshared_batches.hpp"

namespace launchbench {
namespace {

// Of the time of the first repetitions. It is what their shorter budget saves in the default run.
constexpr double share_for_further_rounds = 0.35;
// Cases often need more processes than it seemed, so a round plans for only this much of the time
// that is left. Otherwise many would be begun, and few finished.
constexpr double share_planned_at_once = 0.5;
// What the spread of a case's siblings is worth beside its own, in processes.
constexpr double weight_of_siblings = 4;
// Cases whose intervals would stay this many times too wide are all equally hopeless.
constexpr double most_shortfall = 3;

// Half of the variances of so few values fall below this share of the true one (Wilson and
// Hilferty).
double median_share_of_the_variance(std::size_t values) {
  return std::pow(1 - 2 / (9 * static_cast<double>(values - 1)), 3);
}

// Until the interval should be narrow enough. That can be more than a case may have, so that such
// a case comes after those that can be finished.
int visits_left(int visits, double variance) {
  const auto reach_with = [&](int count) {
    return student_t95(count - 1) * std::sqrt(variance / count);
  };
  int needed = visits;
  while (needed < most_repetitions && reach_with(needed) > tolerable_share) ++needed;
  const double shortfall = std::clamp(reach_with(needed) / tolerable_share, 1.0, most_shortfall);
  return static_cast<int>(std::ceil(needed * shortfall * shortfall)) - visits;
}

double variance_of_logs(std::vector<double> values) {
  if (values.size() < 2) return 0;
  for (double& value : values) value = std::log(value);
  return std::pow(standard_deviation(values), 2);
}

}  // namespace

void keep_those_that_count(std::vector<Record>& records, std::size_t least) {
  const auto shared = std::ranges::count_if(records, was_on_a_shared_core);
  if (records.size() - static_cast<std::size_t>(shared) >= least)
    std::erase_if(records, was_on_a_shared_core);
}

// No number of processes makes up for the timer's tick.
bool FurtherRounds::is_wide(const History& history) const {
  const bool has_enough_unshared = history.unshared_ns.size() >= first_repetitions_;
  const auto& counted_ns = has_enough_unshared ? history.unshared_ns : history.medians_ns;
  const double middle = figure_of(counted_ns, first_repetitions_);
  const double reach_ns = reach_of(between_processes(counted_ns), middle);
  return reach_ns > std::max(tolerable_share * middle, history.resolution_ns);
}

FurtherRounds::FurtherRounds(const std::vector<Case>& cases, int first_repetitions)
    : cases_{cases},
      first_repetitions_{static_cast<std::size_t>(first_repetitions)},
      histories_(cases.size()) {}

void FurtherRounds::add(std::size_t index, const Visit& visit) {
  History& history = histories_[index];
  const bool is_further = history.medians_ns.size() >= first_repetitions_;
  const VisitCost& cost = visit.cost;
  (is_further ? further_seconds_ : first_seconds_) += cost.seconds;
  if (cost.start_seconds > 0) start_seconds_.push_back(cost.start_seconds);
  if (cost.ended_worker) ++history.workers_ended;
  const double own_seconds = cost.seconds - cost.start_seconds;
  const double median_ns =
      visit.record.outcome == Outcome::measured ? median(visit.record.samples_ns) : 0;
  history.has_ended |= median_ns <= 0;
  history.least_seconds =
      history.medians_ns.empty() ? own_seconds : std::min(history.least_seconds, own_seconds);
  history.medians_ns.push_back(median_ns);
  if (!was_on_a_shared_core(visit.record)) history.unshared_ns.push_back(median_ns);
  history.resolution_ns = std::max(history.resolution_ns, visit.record.resolution_ns);
}

// A case that needs a process to itself would take the time of a hundred others.
bool FurtherRounds::can_gain(std::size_t index) const {
  const History& history = histories_[index];
  const std::size_t visits = history.medians_ns.size();
  return !history.has_ended && cases_[index].stage != Stage::fresh_process &&
         visits >= first_repetitions_ && visits < most_repetitions;
}

// For each case, the median among those of its family and timer.
std::vector<double> FurtherRounds::usual_variances() const {
  const auto kind_of = [&](std::size_t index) {
    return std::pair{cases_[index].family, cases_[index].point.timer};
  };
  std::map<std::pair<std::string, Timer>, std::vector<double>> by_kind;
  for (std::size_t index = 0; index < cases_.size(); ++index) {
    const History& history = histories_[index];
    const std::size_t visits = history.unshared_ns.size();
    if (history.has_ended || visits < 2) continue;
    by_kind[kind_of(index)].push_back(variance_of_logs(history.unshared_ns) /
                                      median_share_of_the_variance(visits));
  }
  for (auto& [kind, variances] : by_kind) variances = {median(std::move(variances))};
  std::vector<double> usual(cases_.size());
  for (std::size_t index = 0; index < cases_.size(); ++index) {
    if (const auto own = by_kind.find(kind_of(index)); own != by_kind.end())
      usual[index] = own->second.front();
  }
  return usual;
}

int FurtherRounds::visits_needed_by(const History& history, double usual_variance) const {
  const auto unshared = static_cast<int>(history.unshared_ns.size());
  const int freedom = std::max(unshared - 1, 0);
  // A few processes may agree by luck. Stopping there would give intervals that are too narrow,
  // so a case also goes on for as long as its siblings' spread says that it should.
  const double variance =
      (freedom * variance_of_logs(history.unshared_ns) + weight_of_siblings * usual_variance) /
      (freedom + weight_of_siblings);
  const bool is_held_by_the_tick =
      history.resolution_ns > tolerable_share * history.medians_ns.front();
  const auto first = static_cast<int>(first_repetitions_);
  const int counted = std::max(unshared, first);
  const int for_the_spread = is_held_by_the_tick ? 0 : visits_left(counted, variance);
  // Repetitions that were all on a shared core may agree on a figure that is twice too high.
  if (for_the_spread == 0 && unshared > 0 && !is_wide(history)) return 0;
  const int lacking = std::max(for_the_spread + counted - unshared, 1);
  // As many of the coming visits will be on a shared core as of those so far. One more of each
  // count keeps that share below all of them.
  const auto visits = static_cast<double>(history.medians_ns.size());
  return static_cast<int>(std::ceil(lacking * (visits + 1) / (unshared + 1)));
}

// By index, for each case that needs any.
std::map<std::size_t, int> FurtherRounds::visits_needed() const {
  const std::vector<double> usual = usual_variances();
  std::map<std::size_t, int> needed;
  for (std::size_t index = 0; index < cases_.size(); ++index) {
    if (!can_gain(index)) continue;
    if (const int left = visits_needed_by(histories_[index], usual[index]); left > 0)
      needed[index] = left;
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
    const auto visits_so_far = static_cast<double>(history.medians_ns.size());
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
