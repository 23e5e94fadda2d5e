#include "tune/search/references.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "os/errors.hpp"

namespace launchbench::tune {
namespace {

// With fewer, a vote that settles nothing is held again with the next batch.
constexpr std::size_t enough_voters = 64;

void refer(Candidate& candidate, const Examined& examined, Reference::Kind kind,
           const std::string& description) {
  candidate.request.reference = examined.reference;
  candidate.request.reference.kind = kind;
  candidate.request.reference.description = description;
  candidate.power_of_check = examined.power;
  candidate.fingerprint = examined.fingerprint;
}

// It cannot vouch for itself, but its timed launches must still give what its first one gave.
void refer_to_itself(const Examined& examined) {
  if (!examined.repeatable) return;
  refer(*examined.candidate, examined, Reference::Kind::none, "its own first launch");
  examined.candidate->request.reference.uses_wide_data = false;
}

std::function<void(Candidate&)> ending_with(const Record& record) {
  return [record](Candidate& candidate) { candidate.decided = record; };
}

// Such as "float:out[4096], float:sum[16]".
std::string outputs_of(const Launch& launch) {
  std::vector<std::string> parts;
  for (const Buffer& output : launch.outputs()) {
    parts.push_back(fmt::format("{}:{}[{}]", to_string(output.scalar),
                                output.role == Buffer::Role::sum ? "sum" : "out", output.count));
  }
  return parts.empty() ? "none" : join(parts);
}

}  // namespace

References::References(Executor& executor, Experiment& experiment, std::size_t problem,
                       Plan settings)
    : inspector_{executor, experiment, std::move(settings)},
      experiment_{experiment},
      problem_{problem} {}

Candidates References::assign(const Candidates& batch, bool is_last) {
  std::map<std::string, Peers> by_layout;
  for (Candidate* candidate : batch) {
    const std::string layout = output_layout(candidate->request.launch);
    if (candidate->is_runnable() && !layout.empty() && candidate->request.reference.files.empty())
      by_layout[layout].push_back(candidate);
  }
  Candidates assigned = batch;
  for (auto& [layout, peers] : by_layout) {
    Ruling& ruling = rulings_[layout];
    if (!ruling && !experiment_.options().reference.empty())
      ruling = rule_by_reference(*peers.front());
    if (!ruling) {
      Peers& earlier = waiting_[layout];
      std::erase_if(earlier, [](const Candidate* candidate) { return !candidate->is_runnable(); });
      assigned.insert(assigned.end(), earlier.begin(), earlier.end());
      earlier.insert(earlier.end(), peers.begin(), peers.end());
      peers = earlier;
      ruling = rule_by_vote(hold_vote(inspector_, peers, experiment_.timer()), is_last);
    }
    for (Candidate* candidate : peers) {
      if (ruling && candidate->is_runnable()) ruling(*candidate);
    }
  }
  return assigned;
}

References::Ruling References::rule_by_reference(Candidate& first) {
  const auto failing = [&](Outcome outcome, const std::string& note) {
    return ending_with(unmeasured(outcome, experiment_.timer(), note));
  };
  const Variant* variant = experiment_.reference();
  std::vector<Examinee> examinees;
  try {
    examinees = {{&first, variant != nullptr
                              ? experiment_.reference_candidate(problem_).request.launch
                              : first.variant->reference_launch(first)}};
  } catch (const UsageError& error) {
    return failing(Outcome::failed, split(error.what(), '\n').front());
  }
  if (const Launch& launch = examinees.front().launch;
      output_layout(launch) != output_layout(first.request.launch)) {
    return failing(Outcome::failed,
                   fmt::format("its outputs ({}) cannot be compared with the reference's ({})",
                               outputs_of(first.request.launch), outputs_of(launch)));
  }
  const bool is_kernel = variant == nullptr || (!variant->is_entry() && variant->name().empty());
  const std::string name = is_kernel ? "the reference kernel" : "the reference";
  const auto examined = inspector_.examine_first_of(examinees);
  if (!examined) {
    const Record failure = examinees.front().failure.value_or(Record{});
    return failing(
        failure.outcome == Outcome::skipped ? Outcome::skipped : Outcome::failed,
        fmt::format("{} gave no output ({}): {}", name, to_string(failure.outcome), failure.note));
  }
  return [examined = *examined,
          description = name + " " + experiment_.options().reference](Candidate& candidate) {
    refer(candidate, examined, Reference::Kind::kernel, description);
  };
}

References::Ruling References::rule_by_vote(const Vote& vote, bool is_last) {
  if (vote.kinds.empty()) return nullptr;
  if (vote.voters() == 1) {
    refer_to_itself(vote.representatives.front());
    return nullptr;
  }
  const auto winner = vote.winner();
  const bool is_inconclusive = !winner || vote.representatives[*winner].blank;
  if (is_inconclusive && !is_last && vote.voters() < enough_voters) return nullptr;
  if (!winner) {
    return ending_with(unmeasured(Outcome::failed, experiment_.timer(),
                                  "the configurations disagree, and none is clearly right; give "
                                  "--expect or --reference, raise --rtol, "
                                  "name an axis that changes the result with --problem, or give "
                                  "=random to inputs that must be positive"));
  }
  const Examined& examined = vote.representatives[*winner];
  if (examined.blank) {
    remarks_.emplace_back(
        "most configurations give only zeros or infinities, which verifies nothing; is an input or "
        "a --set missing?");
    return [](Candidate&) {};
  }
  const std::size_t votes = vote.kinds[*winner].votes;
  const std::string description = fmt::format(
      "{} ({} of {}{} agree)", votes > 1 ? "the other configurations" : "the most complete output",
      votes, is_last ? "" : "the first ", vote.voters());
  return [=](Candidate& candidate) {
    refer(candidate, examined, Reference::Kind::agreement, description);
    if (votes == 1 && &candidate == examined.candidate) refer_to_itself(examined);
  };
}

}  // namespace launchbench::tune
