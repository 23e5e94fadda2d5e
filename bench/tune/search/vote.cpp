#include "tune/search/vote.hpp"

#include <algorithm>

namespace launchbench::tune {
namespace {

constexpr std::size_t max_kinds = 32;

std::size_t most_votes(const Vote& vote) {
  return vote.kinds.empty() ? 0 : std::ranges::max(vote.kinds, {}, &OutputKind::votes).votes;
}

void decide(Candidate& candidate, const Record& failure, Timer timer) {
  candidate.decided = unmeasured(failure.outcome, timer, failure.note);
}

// Returns those of the votes that now have a new kind.
std::vector<Vote*> add_kinds(SurveyRunner& runner, const std::vector<Vote*>& open, Timer timer) {
  std::vector<std::vector<Examinee>> lists;
  for (const Vote* vote : open) {
    auto& list = lists.emplace_back();
    for (Candidate* candidate : vote->unsorted) list.push_back({candidate, candidate->job.launch});
  }
  const auto found = runner.examine_first_of(lists);
  std::vector<Vote*> grown;
  for (std::size_t i = 0; i < open.size(); ++i) {
    Vote& vote = *open[i];
    for (const Examinee& examinee : lists[i]) {
      if (examinee.failure) decide(*examinee.candidate, *examinee.failure, timer);
    }
    std::erase_if(vote.unsorted,
                  [](const Candidate* candidate) { return candidate->decided.has_value(); });
    const std::optional<Examined>& representative = found[i];
    if (!representative) continue;
    std::erase(vote.unsorted, representative->candidate);
    vote.representatives.push_back(*representative);
    vote.kinds.push_back(
        {.votes = 1, .share_undone = vote.share_undone[representative->candidate]});
    grown.push_back(&vote);
  }
  return grown;
}

void sort_into_newest_kinds(SurveyRunner& runner, const std::vector<Vote*>& votes, Timer timer) {
  std::vector<Comparison> comparisons;
  std::vector<Vote*> owners;
  for (Vote* vote : votes) {
    for (Candidate* candidate : std::exchange(vote->unsorted, {})) {
      comparisons.push_back({candidate, &vote->representatives.back().reference});
      owners.push_back(vote);
    }
  }
  runner.compare(comparisons);
  for (std::size_t i = 0; i < comparisons.size(); ++i) {
    const Comparison& comparison = comparisons[i];
    Vote& vote = *owners[i];
    OutputKind& kind = vote.kinds.back();
    if (comparison.failure) {
      decide(*comparison.candidate, *comparison.failure, timer);
    } else if (comparison.agreement.matches) {
      ++kind.votes;
    } else {
      vote.unsorted.push_back(comparison.candidate);
      double& own_share = vote.share_undone[comparison.candidate];
      own_share = std::max(own_share, comparison.agreement.own_share_undone);
      kind.share_undone = std::max(kind.share_undone, comparison.agreement.reference_share_undone);
    }
  }
}

}  // namespace

std::size_t Vote::voters() const {
  std::size_t count = unsorted.size();
  for (const OutputKind& kind : kinds) count += kind.votes;
  return count;
}

bool Vote::is_over() const {
  return unsorted.empty() || most_votes(*this) > unsorted.size() || kinds.size() == max_kinds;
}

std::optional<std::size_t> Vote::winner() const {
  if (unsorted.size() >= most_votes(*this)) return std::nullopt;
  return find_consensus(kinds);
}

std::vector<Vote> hold_votes(SurveyRunner& runner, const std::vector<Peers>& groups, Timer timer) {
  std::vector<Vote> votes;
  for (const Peers& peers : groups) votes.push_back({.unsorted = peers});
  while (true) {
    std::vector<Vote*> open;
    for (Vote& vote : votes) {
      if (!vote.is_over()) open.push_back(&vote);
    }
    if (open.empty()) return votes;
    sort_into_newest_kinds(runner, add_kinds(runner, open, timer), timer);
  }
}

}  // namespace launchbench::tune
