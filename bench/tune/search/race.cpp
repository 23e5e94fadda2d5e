#include "tune/search/race.hpp"

#include <algorithm>

#include "core/digest.hpp"
#include "core/power_limit.hpp"
#include "core/statistics.hpp"
#include "tune/search/contenders.hpp"

namespace launchbench::tune {
namespace {

constexpr std::size_t most_finalists_against_the_clock = 12;
// Each takes a second or two.
constexpr std::size_t most_under_load = 6;
constexpr int settled = 2;  // Processes after which the margin is at its narrowest.

bool is_checked(const Candidate& candidate) {
  return candidate.request.reference.kind != Reference::Kind::none &&
         candidate.power_of_check != Candidate::Power::none;
}

}  // namespace

std::optional<double> time_of(const Candidate& candidate) {
  if (!candidate.is_runnable() || candidate.records.empty()) return std::nullopt;
  std::vector<double> medians;
  for (const Record& record : candidate.records) medians.push_back(median(record.samples_ns));
  return median(medians);
}

void Race::enter(Candidate& candidate) {
  if (!candidate.is_runnable()) return;
  if (std::ranges::count(entered_, &candidate) == 0) entered_.push_back(&candidate);
  const Options& options = experiment_.options();
  if (options.no_race && !options.is_guided()) return;

  Request request = candidate.request;
  request.task = Request::Task::screen;
  request.best_ns = best_ns_;
  const Record record =
      runner_.run_once({experiment_.case_for(candidate, request, experiment_.timer()),
                        "screen " + experiment_.digest_of_request(candidate)});
  if (record.outcome != Outcome::measured) {
    candidate.decided = record;
    return;
  }
  candidate.records = {record};
  candidate.is_rough = true;
  const double time_ns = median(record.samples_ns);
  const bool can_lead =
      is_checked(candidate) ||
      std::ranges::none_of(entered_, [](const Candidate* each) { return is_checked(*each); });
  if (can_lead && (best_ns_ == 0 || time_ns < best_ns_)) best_ns_ = time_ns;
}

Candidates Race::contenders(const Candidates& among, int processes) const {
  Candidates running;
  std::ranges::copy_if(among, std::back_inserter(running), &Candidate::is_runnable);
  if (experiment_.options().no_race) return running;
  const Variants& variants = experiment_.variants();
  std::vector<Standing> standings;
  for (const Candidate* candidate : running) {
    const auto variant =
        std::ranges::find(variants, candidate->variant, &std::shared_ptr<Variant>::get);
    standings.push_back({static_cast<std::size_t>(variant - variants.begin()),
                         time_of(*candidate).value_or(0), candidate->records.front().resolution_ns,
                         is_checked(*candidate)});
  }
  Candidates kept;
  std::set<const Variant*> variants_kept;
  for (const std::size_t index : contenders_among(standings, processes)) {
    const bool is_first_of_variant = variants_kept.insert(running[index]->variant).second;
    const bool has_room =
        !experiment_.options().max_time_s || kept.size() < most_finalists_against_the_clock;
    if (has_room || is_first_of_variant) kept.push_back(running[index]);
  }
  return kept;
}

// A finalist may have failed, or owed its rough time to luck, and so kept a faster one out.
Candidates Race::overlooked(const std::set<const Candidate*>& had_their_turn) const {
  Candidates found = contenders(entered_, settled);
  std::erase_if(found, [&](const Candidate* each) {
    return !each->is_rough || had_their_turn.contains(each);
  });
  return found;
}

void Race::finish() {
  std::set<const Candidate*> had_their_turn;
  for (Candidates finalists = contenders(entered_, 0); !finalists.empty();) {
    hold_final(finalists);
    had_their_turn.insert(finalists.begin(), finalists.end());
    const bool one_failed = !std::ranges::all_of(finalists, &Candidate::is_runnable);
    if (one_failed) had_their_turn.clear();
    if (!one_failed && experiment_.options().max_time_s) return;
    const Candidates late = overlooked(had_their_turn);
    if (late.empty()) return;
    // Those that are left run again with them, since only times taken in turn can be compared.
    std::erase_if(finalists,
                  [](const Candidate* each) { return each->is_rough || !each->is_runnable(); });
    finalists.insert(finalists.end(), late.begin(), late.end());
  }
}

std::optional<double> Race::time_under_load(Candidate& finalist, Request::Task task) {
  Request request = finalist.request;
  request.task = task;
  const Record record =
      runner_.run_once({experiment_.case_for(finalist, request, experiment_.timer()),
                        "sustain " + experiment_.digest_of_request(finalist)});
  if (is_failure(record.outcome)) finalist.decided = record;
  for (const char* metric : {sustained_metric, joules_metric}) {
    if (record.metrics.contains(metric)) finalist.under_load[metric] = record.metrics.at(metric);
  }
  if (!record.metrics.contains(sustained_metric)) return std::nullopt;
  return record.metrics.at(sustained_metric);
}

void Race::sustain() {
  Candidates finalists = entered_;
  std::erase_if(finalists, [](const Candidate* each) { return each->is_rough || !time_of(*each); });
  if (finalists.empty() || !reads_gpu_clock(experiment_.timer())) return;
  std::ranges::stable_sort(finalists, {}, [](const Candidate* each) {
    return std::pair{!is_checked(*each), time_of(*each)};
  });
  finalists.resize(std::min(finalists.size(), most_under_load));

  Candidate& leader = *finalists.front();
  if (leader.request.cache == CacheState::cold ||
      !may_be_heavy(time_of(leader).value_or(0), leader.request.bytes_moved,
                    experiment_.services().target.gpu.peak_gb_s))
    return;
  const auto to_beat_ns = time_under_load(leader, Request::Task::sustain_if_heavy);
  if (!to_beat_ns) return;
  for (Candidate* finalist : finalists) {
    // A load makes nothing faster.
    if (finalist != &leader && time_of(*finalist) < to_beat_ns)
      time_under_load(*finalist, Request::Task::sustain);
  }
}

void Race::hold_final(const Candidates& finalists) {
  const Plan& settings = runner_.settings();
  Digest field;
  for (const Candidate* finalist : finalists) field.add(experiment_.digest_of_request(*finalist));
  std::vector<ResumableRunner::Entry> entries;
  for (const Candidate* finalist : finalists)
    entries.push_back({experiment_.case_for(*finalist, finalist->request, experiment_.timer()),
                       "final " + field.text()});

  Candidates running = finalists;
  int current = 0;
  const auto is_running = [&](std::size_t index, int repetition) {
    if (std::exchange(current, repetition) != repetition) running = contenders(running, repetition);
    Candidate* finalist = finalists[index];
    return finalist->is_runnable() && std::ranges::count(running, finalist) > 0;
  };
  const auto keep = [&](std::size_t index, int repetition, const Record& record) {
    Candidate& finalist = *finalists[index];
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
