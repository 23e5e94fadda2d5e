#include "tune/search/vote.hpp"

#include <algorithm>

namespace launchbench::tune {
namespace {

constexpr std::size_t max_kinds = 32;
// Less than this may be a border that a stencil rightly leaves alone.
constexpr double plainly_partial = 0.25;

std::size_t most_votes(const std::vector<OutputKind>& kinds) {
  return kinds.empty() ? 0 : std::ranges::max(kinds, {}, &OutputKind::votes).votes;
}

// Returns false if none of the unsorted runs well.
bool add_kind(OutputInspector& inspector, Vote& vote) {
  std::vector<Examinee> examinees;
  for (const BoundCandidate* candidate : vote.unsorted)
    examinees.push_back({candidate, candidate->request.launch});
  const auto representative = inspector.examine_first_of(examinees);
  for (const Examinee& examinee : examinees) {
    const BoundCandidate* candidate = examinee.candidate;
    if (examinee.failure) {
      vote.failures[candidate->number] = *examinee.failure;
      std::erase(vote.unsorted, candidate);
    } else if (representative && representative->number == candidate->number) {
      vote.representatives.push_back(*representative);
      vote.supporters.push_back({candidate->variant});
      vote.kinds.push_back({.votes = 1, .share_undone = vote.share_undone[candidate->number]});
      std::erase(vote.unsorted, candidate);
    }
  }
  return representative.has_value();
}

void sort_into_newest_kind(OutputInspector& inspector, Vote& vote) {
  std::vector<Comparison> comparisons;
  for (const BoundCandidate* candidate : std::exchange(vote.unsorted, {}))
    comparisons.push_back({candidate, &vote.representatives.back().reference});
  inspector.compare(comparisons);
  for (const Comparison& comparison : comparisons) {
    OutputKind& kind = vote.kinds.back();
    if (comparison.failure) {
      vote.failures[comparison.candidate->number] = *comparison.failure;
    } else if (comparison.agreement.matches) {
      ++kind.votes;
      vote.supporters.back().insert(comparison.candidate->variant);
    } else {
      vote.unsorted.push_back(comparison.candidate);
      double& own_share = vote.share_undone[comparison.candidate->number];
      own_share = std::max(own_share, comparison.agreement.own_share_undone);
      kind.share_undone = std::max(kind.share_undone, comparison.agreement.reference_share_undone);
    }
  }
}

}  // namespace

std::optional<std::size_t> find_consensus(const std::vector<OutputKind>& kinds) {
  const std::size_t most = most_votes(kinds);
  std::vector<std::size_t> contenders;
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    if (kinds[i].votes == most && kinds[i].share_undone < plainly_partial) contenders.push_back(i);
  }
  if (contenders.size() != 1) return std::nullopt;
  const bool is_complete = kinds[contenders.front()].share_undone == 0;
  return is_complete ? std::optional{contenders.front()} : std::nullopt;
}

std::size_t Vote::voters() const {
  std::size_t count = unsorted.size();
  for (const OutputKind& kind : kinds) count += kind.votes;
  return count;
}

bool Vote::is_over() const {
  return unsorted.empty() || most_votes(kinds) > unsorted.size() || kinds.size() == max_kinds;
}

std::optional<std::size_t> Vote::winner() const {
  if (unsorted.size() >= most_votes(kinds)) return std::nullopt;
  const auto commonest = find_consensus(kinds);
  if (!commonest) return std::nullopt;
  // One variant's many configurations share its errors, so most variants must agree too.
  std::set<const Variant*> variants;
  for (const auto& of_kind : supporters) variants.insert(of_kind.begin(), of_kind.end());
  for (const BoundCandidate* candidate : unsorted) variants.insert(candidate->variant);
  return 2 * supporters[*commonest].size() > variants.size() ? commonest : std::nullopt;
}

Vote hold_vote(OutputInspector& inspector, const Peers& peers) {
  Vote vote{.unsorted = peers};
  while (!vote.is_over() && add_kind(inspector, vote)) sort_into_newest_kind(inspector, vote);
  return vote;
}

}  // namespace launchbench::tune
