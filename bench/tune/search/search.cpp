#include "tune/search/search.hpp"

#include <algorithm>
#include <thread>

#include "os/interrupt.hpp"
#include "tune/search/race.hpp"
#include "tune/search/references.hpp"
#include "tune/search/replay.hpp"

namespace launchbench::tune {
namespace {

// Up to this many are compiled before anything runs, so that any mistake is found first.
constexpr std::size_t few_binaries = 64;
// The rest of --max-time is left for the final.
constexpr double searching_share = 0.85;

}  // namespace

Search::Search(Experiment& experiment, Executor& executor, Plan settings)
    : experiment_{experiment},
      executor_{executor},
      settings_{std::move(settings)},
      progress_{experiment} {}

void Search::prepare() {
  start_ = Clock::now();
  if (experiment_.options().captured && !experiment_.options().dry_run)
    remarks_ = replay_capture(experiment_, executor_, settings_);
  std::vector<Candidates> listed(experiment_.problems.size());
  for (Candidate& candidate : experiment_.candidates)
    listed[candidate.problem].push_back(&candidate);
  for (std::size_t problem = 0; problem < listed.size(); ++problem)
    schedules_.push_back(
        make_schedule(experiment_, problem, std::move(listed[problem]), settings_.settings.seed));

  const Options& options = experiment_.options();
  if (!options.is_guided()) progress_.begin(experiment_.candidates.size());
  if (options.is_guided() && !options.max_time_s)
    progress_.begin(guided_budget(options) * schedules_.size());
  experiment_.services().while_waiting = [this] { progress_.show(); };
  const Candidates first = first_to_bind();
  experiment_.start_compiling(first);
  if (!options.dry_run) start_worker();
  experiment_.bind_first(first);
  progress_.clear();
}

// While the compilers run. Whatever goes wrong will do so again, where it is reported.
void Search::start_worker() {
  Plan plan = settings_;
  plan.repetitions = 1;
  plan.leaves_worker = true;
  Case& subject =
      plan.cases.emplace_back(make_case("tune/start", {.timer = experiment_.timer()}, Needs::gpu));
  subject.body = body_key;
  subject.payload = encode(Request{.task = Request::Task::start});
  executor_.run(plan, {});
}

Search::~Search() {
  experiment_.services().while_waiting = nullptr;
}

Candidates Search::first_to_bind() const {
  Candidates all;
  std::set<std::pair<const Variant*, BinaryKey>> binaries;
  for (Candidate& candidate : experiment_.candidates) {
    all.push_back(&candidate);
    if (binaries.size() <= few_binaries)
      binaries.emplace(candidate.variant, candidate.configuration.key);
  }
  if (binaries.size() <= few_binaries || experiment_.options().dry_run) return all;
  // Each variant has some, so that a mistake in any of them is found.
  Candidates first = schedules_.front()->upcoming();
  std::map<const Variant*, std::size_t> counts;
  for (const Candidate* candidate : first) ++counts[candidate->variant];
  for (Candidate* candidate : all) {
    if (counts[candidate->variant]++ < 2) first.push_back(candidate);
  }
  return first;
}

// The GPU's own record of a kernel does not depend on how busy the host is. All else may.
bool Search::compilers_could_disturb() const {
  return experiment_.timer() != Timer::kernel || experiment_.has_entry();
}

void Search::wait_for_compilers() {
  const CompileServices& services = experiment_.services();
  while (services.binaries_done < services.binaries_requested) {
    throw_if_interrupted();
    progress_.show();
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
  }
}

void Search::run(Journal& journal) {
  ResumableRunner runner{executor_, journal, settings_, [this] { progress_.show(); }};
  try {
    for (std::size_t problem = 0; problem < schedules_.size(); ++problem)
      run_problem(problem, runner);
  } catch (...) {
    progress_.clear();
    throw;
  }
  progress_.clear();
}

void Search::run_problem(std::size_t problem, ResumableRunner& runner) {
  const auto limit_s = experiment_.options().max_time_s;
  const auto has_time = [&] {
    const double share =
        (static_cast<double>(problem) + searching_share) / static_cast<double>(schedules_.size());
    return !limit_s || seconds_since(start_) < share * *limit_s;
  };
  Schedule& schedule = *schedules_[problem];
  References references{executor_, experiment_, problem, settings_};
  Race race{experiment_, runner};
  experiment_.start_compiling(schedule.planned());
  for (bool is_first = true; !schedule.upcoming().empty() && (is_first || has_time());
       is_first = false) {
    const Candidates batch = schedule.take();
    for (Candidate* candidate : batch) experiment_.bind(*candidate);
    if (compilers_could_disturb()) wait_for_compilers();
    for (Candidate* candidate : references.assign(batch, schedule.upcoming().empty()))
      race.enter(*candidate);
    for (const Candidate* candidate : batch) {
      if (candidate->decided && !candidate->is_withdrawn)
        runner.note({experiment_.case_for(*candidate, {}, experiment_.timer()), "decided"},
                    *candidate->decided);
      schedule.tell(*candidate, time_of(*candidate));
      progress_.note_tried(race.best_ns());
    }
  }
  for (Candidate* untried : schedule.planned()) untried->is_withdrawn = true;
  remarks_.insert(remarks_.end(), references.remarks().begin(), references.remarks().end());

  wait_for_compilers();
  progress_.set_in_final(true);
  race.finish();
  if (!settings_.settings.quick) race.sustain();
  progress_.set_in_final(false);
}

}  // namespace launchbench::tune
