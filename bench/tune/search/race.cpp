#include "tune/search/race.hpp"

#include <algorithm>

#include "core/digest.hpp"
#include "core/power_limit.hpp"
#include "core/statistics.hpp"

namespace launchbench::tune {
namespace {

constexpr std::size_t always_kept = 3;
// What the state of the caches can add to a launch: about the time to fill L2 from memory.
constexpr double cache_effect_ns = 20'000;
constexpr std::size_t most_finalists_against_the_clock = 12;
// Each takes a second or two.
constexpr std::size_t most_under_load = 6;
constexpr int settled = 2;  // Processes after which the margin is at its narrowest.

bool is_checked(const TimedCandidate& candidate) {
  return candidate.request.reference.kind != Reference::Kind::none &&
         candidate.power_of_check != CheckPower::none;
}

// How far behind the leader one may be, as a share of its time, and yet prove the faster.
// `processes` have timed them in full so far.
double margin_for(double leader_ns, int processes) {
  const double cache_share = cache_effect_ns / std::max(leader_ns, 1.0);
  if (processes == 0) return 0.08 + std::min(0.04, cache_share);
  return processes == 1 ? 0.06 : 0.05;
}

// Those within that margin, the three fastest, and each variant's fastest; fastest first.
std::vector<TimedCandidate*> within_reach(const std::vector<TimedCandidate*>& running,
                                          int processes) {
  std::multimap<double, TimedCandidate*> by_time;
  for (TimedCandidate* each : running) by_time.emplace(time_of(*each).value_or(0), each);
  const bool any_is_checked =
      std::ranges::any_of(running, [](const TimedCandidate* each) { return is_checked(*each); });

  std::vector<TimedCandidate*> kept;
  std::size_t leaders = 0;
  double limit_ns = 0;
  std::set<const Variant*> variants_seen;
  for (const auto& [time_ns, candidate] : by_time) {
    // Only a checked one can set the time to beat, if there is any.
    const bool can_lead = is_checked(*candidate) || !any_is_checked;
    const double tick_ns = candidate->records.front().resolution_ns;
    if (can_lead && leaders++ == 0)
      limit_ns = time_ns * (1 + margin_for(time_ns, processes)) + 2 * tick_ns;
    const bool leads_its_variant = can_lead && variants_seen.insert(candidate->variant).second;
    if (leaders <= always_kept || leads_its_variant || time_ns <= limit_ns)
      kept.push_back(candidate);
  }
  return kept;
}

}  // namespace

std::optional<double> time_of(const TimedCandidate& candidate) {
  if (!candidate.is_runnable() || candidate.records.empty()) return std::nullopt;
  std::vector<double> medians;
  for (const Record& record : candidate.records) medians.push_back(median(record.samples_ns));
  return median(medians);
}

const TimedCandidate* Race::result_of(const Candidate& candidate) const {
  const auto found = by_number_.find(candidate.number);
  return found == by_number_.end() ? nullptr : &found->second;
}

const TimedCandidate& Race::enter(CheckedCandidate checked) {
  const std::size_t number = checked.number;
  const auto [place, is_new] =
      by_number_.insert_or_assign(number, TimedCandidate{std::move(checked)});
  TimedCandidate& candidate = place->second;
  if (!candidate.is_runnable()) return candidate;
  if (is_new) entered_.push_back(&candidate);
  if (!space_.job.no_race || space_.job.tries_only_some()) screen(candidate);
  return candidate;
}

void Race::screen(TimedCandidate& candidate) {
  Request request = candidate.request;
  request.task = Request::Task::screen;
  request.best_ns = best_ns_;
  const Record record = runner_.run_once(
      {cases_.case_for(candidate, request), "screen " + cases_.digest_of_request(candidate)});
  if (record.outcome != Outcome::measured) {
    candidate.decided = record;
    return;
  }
  candidate.records = {record};
  candidate.is_rough = true;
  const double time_ns = median(record.samples_ns);
  const bool can_lead =
      is_checked(candidate) ||
      std::ranges::none_of(entered_, [](const TimedCandidate* each) { return is_checked(*each); });
  if (can_lead && (best_ns_ == 0 || time_ns < best_ns_)) best_ns_ = time_ns;
}

Race::Field Race::contenders(const Field& among, int processes) const {
  Field running;
  std::ranges::copy_if(among, std::back_inserter(running), &TimedCandidate::is_runnable);
  if (space_.job.no_race) return running;
  Field kept;
  std::set<const Variant*> variants_kept;
  for (TimedCandidate* candidate : within_reach(running, processes)) {
    const bool is_first_of_variant = variants_kept.insert(candidate->variant).second;
    const bool has_room = !space_.job.max_time_s || kept.size() < most_finalists_against_the_clock;
    if (has_room || is_first_of_variant) kept.push_back(candidate);
  }
  return kept;
}

// A finalist may have failed, or owed its rough time to luck, and so kept a faster one out.
Race::Field Race::overlooked(const std::set<const TimedCandidate*>& had_their_turn) const {
  Field found = contenders(entered_, settled);
  std::erase_if(found, [&](const TimedCandidate* each) {
    return !each->is_rough || had_their_turn.contains(each);
  });
  return found;
}

void Race::finish() {
  std::set<const TimedCandidate*> had_their_turn;
  for (Field finalists = contenders(entered_, 0); !finalists.empty();) {
    hold_final(finalists);
    had_their_turn.insert(finalists.begin(), finalists.end());
    const bool one_failed = !std::ranges::all_of(finalists, &TimedCandidate::is_runnable);
    if (one_failed) had_their_turn.clear();
    if (!one_failed && space_.job.max_time_s) return;
    const Field late = overlooked(had_their_turn);
    if (late.empty()) return;
    // Those that are left run again with them, since only times taken in turn can be compared.
    std::erase_if(finalists, [](const TimedCandidate* each) {
      return each->is_rough || !each->is_runnable();
    });
    finalists.insert(finalists.end(), late.begin(), late.end());
  }
}

std::optional<double> Race::time_under_load(TimedCandidate& finalist, Request::Task task) {
  Request request = finalist.request;
  request.task = task;
  const Record record = runner_.run_once(
      {cases_.case_for(finalist, request), "sustain " + cases_.digest_of_request(finalist)});
  if (is_failure(record.outcome)) finalist.decided = record;
  for (const char* metric : {sustained_metric, joules_metric}) {
    if (record.metrics.contains(metric)) finalist.under_load[metric] = record.metrics.at(metric);
  }
  if (!record.metrics.contains(sustained_metric)) return std::nullopt;
  return record.metrics.at(sustained_metric);
}

void Race::sustain() {
  Field finalists = entered_;
  std::erase_if(finalists,
                [](const TimedCandidate* each) { return each->is_rough || !time_of(*each); });
  if (finalists.empty() || !reads_gpu_clock(space_.job.timer)) return;
  std::ranges::stable_sort(finalists, {}, [](const TimedCandidate* each) {
    return std::pair{!is_checked(*each), time_of(*each)};
  });
  finalists.resize(std::min(finalists.size(), most_under_load));

  TimedCandidate& leader = *finalists.front();
  if (leader.request.cache == CacheState::cold ||
      !may_be_heavy(time_of(leader).value_or(0), leader.request.bytes_moved,
                    space_.target.gpu.peak_gb_s))
    return;
  const auto to_beat_ns = time_under_load(leader, Request::Task::sustain_if_heavy);
  if (!to_beat_ns) return;
  for (TimedCandidate* finalist : finalists) {
    // A load makes nothing faster.
    if (finalist != &leader && time_of(*finalist) < to_beat_ns)
      time_under_load(*finalist, Request::Task::sustain);
  }
}

void Race::hold_final(const Field& finalists) {
  const Plan& settings = runner_.settings();
  Digest field;
  for (const TimedCandidate* finalist : finalists) field.add(cases_.digest_of_request(*finalist));
  std::vector<ResumableRunner::Entry> entries;
  for (const TimedCandidate* finalist : finalists)
    entries.push_back({cases_.case_for(*finalist, finalist->request), "final " + field.text()});

  Field running = finalists;
  int current = 0;
  const auto is_running = [&](std::size_t index, int repetition) {
    if (std::exchange(current, repetition) != repetition) running = contenders(running, repetition);
    TimedCandidate* finalist = finalists[index];
    return finalist->is_runnable() && std::ranges::count(running, finalist) > 0;
  };
  const auto keep = [&](std::size_t index, int repetition, const Record& record) {
    TimedCandidate& finalist = *finalists[index];
    if (record.outcome != Outcome::measured) {
      finalist.decided = record;
      return;
    }
    if (repetition == 0) finalist.records.clear();
    finalist.records.push_back(record);
    finalist.is_rough = repetition + 1 < settings.repetitions;
  };
  runner_.run(entries, settings.repetitions, is_running, keep);
}

}  // namespace launchbench::tune
