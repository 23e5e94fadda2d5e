#include "tune/search/references.hpp"

#include <fmt/format.h>

#include <map>

#include "tune/search/vote.hpp"

namespace launchbench::tune {
namespace {

std::vector<Peers> peers_in(Experiment& experiment) {
  std::map<std::pair<std::size_t, std::string>, std::size_t> numbers;
  std::vector<Peers> groups;
  for (Candidate& candidate : experiment.candidates) {
    const std::string layout = output_layout(candidate.job.launch);
    if (candidate.decided || layout.empty() || !candidate.job.reference.files.empty()) continue;
    const auto [entry, is_new] = numbers.try_emplace({candidate.problem, layout}, groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(&candidate);
  }
  return groups;
}

void refer(Candidate& candidate, const Examined& examined, Reference::Kind kind,
           const std::string& description) {
  candidate.job.reference = examined.reference;
  candidate.job.reference.kind = kind;
  candidate.job.reference.description = description;
  candidate.power_of_check = examined.power;
  candidate.fingerprint = examined.fingerprint;
}

// It cannot vouch for itself, but its timed launches must still give what its first one gave.
void refer_to_itself(const Examined& examined) {
  if (!examined.repeatable) return;
  refer(*examined.candidate, examined, Reference::Kind::none, "its own first launch");
  examined.candidate->job.reference.uses_wide_data = false;
}

void end_undecided(const Peers& peers, const Record& record) {
  for (Candidate* candidate : peers) {
    if (!candidate->decided) candidate->decided = record;
  }
}

void use_reference_kernel(SurveyRunner& runner, Experiment& experiment,
                          const std::vector<Peers>& groups) {
  std::vector<std::vector<Examinee>> lists;
  for (const Peers& peers : groups)
    lists.push_back({{peers.front(), experiment.reference_launch(*peers.front())}});
  const auto found = runner.examine_first_of(lists);
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (const std::optional<Examined>& examined = found[i]) {
      const std::string description = "the reference kernel " + experiment.options().reference;
      for (Candidate* candidate : groups[i])
        refer(*candidate, *examined, Reference::Kind::kernel, description);
      continue;
    }
    const Record failure = lists[i].front().failure.value_or(Record{});
    const Outcome outcome =
        failure.outcome == Outcome::skipped ? Outcome::skipped : Outcome::failed;
    end_undecided(groups[i], unmeasured(outcome, experiment.timer(),
                                        fmt::format("the reference kernel gave no output ({}): {}",
                                                    to_string(failure.outcome), failure.note)));
  }
}

// Returns a remark for the user, if there is one.
std::optional<std::string> use_consensus(const Vote& vote, const Peers& peers, Timer timer) {
  if (vote.kinds.empty()) return std::nullopt;
  if (vote.voters() == 1) {
    refer_to_itself(vote.representatives.front());
    return std::nullopt;
  }
  const auto winner = vote.winner();
  if (!winner) {
    end_undecided(peers, unmeasured(Outcome::failed, timer,
                                    "the configurations disagree, and none is clearly right; give "
                                    "--expect or --reference, raise --rtol, "
                                    "name an axis that changes the result with --problem, or give "
                                    "=random to inputs that must be positive"));
    return std::nullopt;
  }
  const Examined& examined = vote.representatives[*winner];
  if (examined.blank) {
    return "most configurations give only zeros or infinities, which verifies nothing; is an input "
           "or a --set missing?";
  }
  const std::size_t votes = vote.kinds[*winner].votes;
  const std::string description = fmt::format(
      "{} ({} of {} agree)", votes > 1 ? "the other configurations" : "the most complete output",
      votes, vote.voters());
  for (Candidate* candidate : peers)
    refer(*candidate, examined, Reference::Kind::agreement, description);
  if (votes == 1) refer_to_itself(examined);
  return std::nullopt;
}

}  // namespace

std::vector<std::string> establish_references(Executor& executor, Experiment& experiment,
                                              Plan plan) {
  SurveyRunner runner{executor, experiment, std::move(plan)};
  const auto groups = peers_in(experiment);
  if (!experiment.options().reference.empty()) {
    use_reference_kernel(runner, experiment, groups);
    return {};
  }
  std::vector<std::string> remarks;
  const auto votes = hold_votes(runner, groups, experiment.timer());
  for (std::size_t i = 0; i < groups.size(); ++i) {
    if (const auto remark = use_consensus(votes[i], groups[i], experiment.timer()))
      remarks.push_back(*remark);
  }
  return remarks;
}

}  // namespace launchbench::tune
