#include "tune/search/references.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "tune/job/survey.hpp"
#include "tune/search/consensus.hpp"

namespace launchbench::tune {
namespace {

// Candidates of one problem whose outputs have the same types and sizes.
struct Peers {
  std::string folder{};
  std::vector<Candidate*> members{};
  std::size_t first_case{0};
};

std::vector<Peers> peers_in(Experiment& experiment) {
  std::map<std::pair<std::size_t, std::string>, std::size_t> numbers;
  std::vector<Peers> groups;
  for (Candidate& candidate : experiment.candidates) {
    const std::string layout = output_layout(candidate.job);
    if (candidate.decided || layout.empty() || !candidate.job.expected.empty()) continue;
    const auto [entry, is_new] = numbers.try_emplace({candidate.problem, layout}, groups.size());
    if (is_new) groups.push_back({experiment.scratch() / fmt::format("outputs{}", groups.size())});
    groups[entry->second].members.push_back(&candidate);
  }
  return groups;
}

void expect_kind(const Peers& peers, std::size_t kind, const std::string& source) {
  for (Candidate* candidate : peers.members) {
    candidate->job.expected = stored_outputs(candidate->job, peers.folder, kind);
    candidate->job.expected_from = source;
  }
}

void fail_undecided(const Peers& peers, Timer timer, const std::string& note) {
  for (Candidate* candidate : peers.members) {
    if (!candidate->decided) candidate->decided = unmeasured(Outcome::failed, timer, note);
  }
}

void settle_by_consensus(const Peers& peers, const std::vector<std::vector<Record>>& records,
                         Timer timer, std::vector<std::string>& remarks) {
  std::vector<OutputKind> kinds(max_kinds_of_output + 1);
  std::map<Candidate*, Survey> surveys;
  std::set<std::size_t> blank;
  for (std::size_t i = 0; i < peers.members.size(); ++i) {
    const Record& record = records[peers.first_case + i].front();
    if (record.outcome != Outcome::measured) {
      peers.members[i]->decided = unmeasured(record.outcome, timer, record.note);
      continue;
    }
    const Survey& survey = surveys[peers.members[i]] = decode_survey(record.answer);
    OutputKind& kind = kinds.at(survey.kind);
    ++kind.votes;
    if (survey.blank) blank.insert(survey.kind);
    for (const auto& [other, share] : survey.lacks)
      kind.share_undone = std::max(kind.share_undone, share);
    for (const auto& [other, share] : survey.completes)
      kinds[other].share_undone = std::max(kinds[other].share_undone, share);
  }
  if (surveys.size() < 2) return;
  const auto winner = find_consensus(kinds);
  if (!winner || *winner == max_kinds_of_output) {
    fail_undecided(
        peers, timer,
        "the configurations disagree, and none is clearly right; give --expect or "
        "--reference, raise --rtol, or name an axis that changes the result with --problem");
  } else if (blank.contains(*winner)) {
    remarks.emplace_back(
        "most configurations give only zeros or infinities, which verifies nothing; is an input or "
        "a --set missing?");
  } else {
    const std::size_t votes = kinds[*winner].votes;
    expect_kind(peers, *winner,
                fmt::format("{} ({} of {} agree)",
                            votes > 1 ? "the other configurations" : "the most complete output",
                            votes, surveys.size()));
    // It can show the others to be incomplete, but it cannot vouch for itself.
    for (const auto& [candidate, survey] : surveys) {
      if (votes == 1 && survey.kind == *winner) candidate->job.expected.clear();
    }
  }
}

}  // namespace

std::vector<std::string> establish_references(Executor& executor, Experiment& experiment,
                                              Plan plan) {
  const std::string& reference = experiment.options().reference;
  auto groups = peers_in(experiment);
  // A lone configuration has nothing to be compared with.
  if (reference.empty())
    std::erase_if(groups, [](const Peers& peers) { return peers.members.size() < 2; });
  plan.repetitions = 1;
  for (Peers& peers : groups) {
    peers.first_case = plan.cases.size();
    for (const Candidate* candidate : peers.members) {
      Job job = reference.empty() ? candidate->job : experiment.reference_job(*candidate);
      job.task = Job::Task::survey;
      job.survey_folder = peers.folder;
      plan.cases.push_back(experiment.case_for(*candidate, job, Timer::host));
      if (!reference.empty()) break;
    }
  }
  const auto records = collect(executor, plan);
  std::vector<std::string> remarks;
  for (const Peers& peers : groups) {
    const Record& first = records[peers.first_case].front();
    if (reference.empty()) {
      settle_by_consensus(peers, records, experiment.timer(), remarks);
    } else if (first.outcome == Outcome::measured) {
      expect_kind(peers, 0, "the reference kernel " + reference);
    } else if (first.outcome == Outcome::skipped) {
      for (Candidate* candidate : peers.members) {
        candidate->decided = unmeasured(Outcome::skipped, experiment.timer(),
                                        "the reference kernel cannot run here: " + first.note);
      }
    } else {
      fail_undecided(peers, experiment.timer(),
                     fmt::format("the reference kernel gave no output ({}): {}",
                                 to_string(first.outcome), first.note));
    }
  }
  return remarks;
}

}  // namespace launchbench::tune
