#include "cli/tune_references.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "cli/commands.hpp"
#include "tune/consensus.hpp"

namespace launchbench {
namespace {

using tune::Candidate;

// Candidates of one problem whose outputs have the same types and sizes.
struct Peers {
  std::string folder{};
  std::vector<Candidate*> members{};
  std::size_t first_case{0};
};

std::vector<Peers> peers_in(tune::Experiment& experiment) {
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
    candidate->job.expected = tune::stored_outputs(candidate->job, peers.folder, kind);
    candidate->job.expected_from = source;
  }
}

void fail_undecided(const Peers& peers, Timer timer, const std::string& note) {
  for (Candidate* candidate : peers.members) {
    if (!candidate->decided) candidate->decided = unmeasured(Outcome::failed, timer, note);
  }
}

void settle_by_consensus(const Peers& peers, const std::vector<std::vector<Record>>& records,
                         Timer timer) {
  std::vector<Metrics> surveys;
  for (std::size_t i = 0; i < peers.members.size(); ++i) {
    const Record& record = records[peers.first_case + i].front();
    if (record.outcome == Outcome::measured) {
      surveys.push_back(record.metrics);
    } else {
      peers.members[i]->decided = unmeasured(record.outcome, timer, record.note);
    }
  }
  if (surveys.size() < 2) return;
  const tune::Consensus consensus = tune::find_consensus(surveys);
  if (consensus.blank) {
    complain(
        "most configurations give only zeros or infinities, which verifies nothing; is an input or "
        "a --set missing?");
  } else if (consensus.kind) {
    expect_kind(
        peers, *consensus.kind,
        fmt::format("{} ({} of {} agree)",
                    consensus.votes > 1 ? "the other configurations" : "the most complete output",
                    consensus.votes, consensus.voters));
    // It can show the others to be incomplete, but it cannot vouch for itself.
    for (std::size_t i = 0; consensus.votes == 1 && i < peers.members.size(); ++i) {
      const Metrics& survey = records[peers.first_case + i].front().metrics;
      const auto kind = survey.find(tune::kind_metric);
      if (kind != survey.end() && kind->second == static_cast<double>(*consensus.kind))
        peers.members[i]->job.expected.clear();
    }
  } else {
    fail_undecided(
        peers, timer,
        "the configurations disagree, and none is clearly right; give --expect or "
        "--reference, raise --rtol, or name an axis that changes the result with --problem");
  }
}

}  // namespace

void establish_references(tune::Experiment& experiment, Plan plan) {
  const std::string& reference = experiment.options().reference;
  auto groups = peers_in(experiment);
  // A lone configuration has nothing to be compared with.
  if (reference.empty())
    std::erase_if(groups, [](const Peers& peers) { return peers.members.size() < 2; });
  plan.repetitions = 1;
  for (Peers& peers : groups) {
    peers.first_case = plan.cases.size();
    for (const Candidate* candidate : peers.members) {
      tune::Job job = reference.empty() ? candidate->job : experiment.reference_job(*candidate);
      job.task = tune::Job::Task::survey;
      job.survey_folder = peers.folder;
      plan.cases.push_back(experiment.case_for(*candidate, job, Timer::host));
      if (!reference.empty()) break;
    }
  }
  const auto records = collect(plan);
  for (const Peers& peers : groups) {
    const Record& first = records[peers.first_case].front();
    if (reference.empty()) {
      settle_by_consensus(peers, records, experiment.timer());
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
}

}  // namespace launchbench
