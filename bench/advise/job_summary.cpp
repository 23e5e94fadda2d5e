#include "advise/job_summary.hpp"

#include <fmt/format.h>

#include <cmath>
#include <ranges>

#include "advise/wording.hpp"
#include "core/text.hpp"

namespace launchbench::advise {
namespace {

// Shares of a step. The host's pace varies more than the GPU's work does.
constexpr double alike_steps = 0.1;
constexpr double alike_parts = 0.05;
constexpr std::size_t most_groups_shown = 8;
constexpr std::size_t most_names = 6;

bool are_alike(const RankFigures& one, const RankFigures& other) {
  const double step_ns = std::max(one.step_ns, other.step_ns);
  return std::abs(one.step_ns - other.step_ns) <= alike_steps * step_ns &&
         std::abs(one.busy_ns - other.busy_ns) <= alike_parts * step_ns &&
         std::abs(one.communication_ns - other.communication_ns) <= alike_parts * step_ns;
}

// Each group forms around the rank that is like the most of those that are left.
std::vector<RankGroup> groups_of(const std::vector<RankFigures>& ranks) {
  std::vector<std::ptrdiff_t> likes;
  likes.reserve(ranks.size());
  for (const RankFigures& rank : ranks)
    likes.push_back(
        std::ranges::count_if(ranks, [&](auto& each) { return are_alike(rank, each); }));
  std::vector<RankGroup> groups;
  while (std::ranges::max(likes) > 0) {
    RankGroup group{.typical =
                        static_cast<std::size_t>(std::ranges::max_element(likes) - likes.begin())};
    for (std::size_t at = 0; at < ranks.size(); ++at) {
      if (likes[at] > 0 && are_alike(ranks[group.typical], ranks[at])) group.members.push_back(at);
    }
    for (const std::size_t member : group.members) {
      for (std::size_t at = 0; at < ranks.size(); ++at)
        likes[at] -= are_alike(ranks[member], ranks[at]) ? 1 : 0;
      likes[member] = 0;
    }
    groups.push_back(std::move(group));
  }
  return groups;
}

std::string listed(std::vector<std::string> names) {
  if (names.size() > most_names) {
    names.resize(most_names);
    names.emplace_back("…");
  }
  return join(names);
}

// "0-3, 7"
std::string as_ranges(const std::set<int>& numbers) {
  std::vector<std::string> ranges;
  for (auto next = numbers.begin(); next != numbers.end();) {
    const int first = *next;
    int last = first;
    for (++next; next != numbers.end() && *next - 1 == last; ++next) last = *next;
    ranges.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return listed(std::move(ranges));
}

}  // namespace

RankFigures rank_figures_of(const Findings& findings) {
  return {.process = findings.timeline->process,
          .step_ns = findings.step_ns(),
          .busy_ns = findings.busy_ns.empty() ? 0 : findings.busy_ns[findings.main_gpu],
          .communication_ns = findings.idle_behind(IdleCause::communication),
          .bound = findings.bound,
          .doubts = doubts_in(findings)};
}

JobSummary::JobSummary(std::vector<RankFigures> ranks)
    : ranks_{std::move(ranks)}, groups_{groups_of(ranks_)} {}

std::string JobSummary::name_of(const RankGroup& group) const {
  std::set<int> ranks;
  std::set<int> others;
  for (const std::size_t member : group.members) {
    const timeline::Process& process = ranks_[member].process;
    (process.rank ? ranks : others).insert(process.rank.value_or(process.pid));
  }
  std::vector<std::string> names;
  if (!ranks.empty()) names.push_back((ranks.size() > 1 ? "ranks " : "rank ") + as_ranges(ranks));
  if (!others.empty())
    names.push_back((others.size() > 1 ? "processes " : "process ") + as_ranges(others));
  const timeline::Process& first = ranks_[group.members.front()].process;
  const auto traces_of_it = std::ranges::count_if(ranks_, [&](const RankFigures& each) {
    return each.process.rank == first.rank && each.process.pid == first.pid;
  });
  return group.members.size() == 1 && traces_of_it > 1 ? first.program : join(names, " and ");
}

std::string JobSummary::hosts_of(const RankGroup& group) const {
  std::set<std::string> hosts;
  for (const std::size_t member : group.members) hosts.insert(ranks_[member].process.host);
  hosts.erase("");
  return hosts.size() > 2 ? counted(hosts.size(), "host") : join({hosts.begin(), hosts.end()});
}

// Ranks meet in NCCL's kernels, where all but the last to come have to wait.
bool JobSummary::holds_up_the_others(const RankGroup& group) const {
  const RankFigures& usual = ranks_[groups_.front().typical];
  const RankFigures& own = ranks_[group.typical];
  const bool keeps_in_step = std::abs(own.step_ns - usual.step_ns) <= alike_steps * usual.step_ns;
  return keeps_in_step &&
         usual.communication_ns - own.communication_ns > alike_parts * usual.step_ns;
}

std::string JobSummary::difference_of(const RankGroup& group) const {
  const RankFigures& usual = ranks_[groups_.front().typical];
  const RankFigures& own = ranks_[group.typical];
  const double step_ns = std::max(own.step_ns, usual.step_ns);
  std::vector<std::string> differences;
  const auto add = [&](const char* what, double RankFigures::* ns, double alike) {
    if (std::abs(own.*ns - usual.*ns) > alike * step_ns)
      differences.push_back(fmt::format("{} {}, against {}", what, format_duration(own.*ns),
                                        format_duration(usual.*ns)));
  };
  add("a step takes", &RankFigures::step_ns, alike_steps);
  add("the GPU works for", &RankFigures::busy_ns, alike_parts);
  add("communication holds it up for", &RankFigures::communication_ns, alike_parts);
  const std::string hosts = hosts_of(group);
  return fmt::format("On {}{}, {}.{}", name_of(group), hosts.empty() ? "" : " of " + hosts,
                     join(differences, "; "),
                     holds_up_the_others(group) ? " The others probably wait for it." : "");
}

std::vector<std::string> JobSummary::sentences() const {
  // One process may have written several traces.
  std::set<std::pair<std::optional<int>, std::int32_t>> processes;
  for (const RankFigures& each : ranks_) processes.emplace(each.process.rank, each.process.pid);
  const std::string count = fmt::format("{} {}", ranks_.size(),
                                        processes.size() < ranks_.size() ? "traces" : "processes");
  if (groups_.size() == 1) return {fmt::format("All {} behave alike.", count)};
  const std::size_t alike = groups_.front().members.size();
  std::vector<std::string> all{alike == 1
                                   ? fmt::format("The {} all differ, and are set against {}.",
                                                 count, name_of(groups_.front()))
                                   : fmt::format("Of {}, {} behave alike.", count, alike)};
  const std::size_t shown = std::min(groups_.size(), most_groups_shown);
  for (std::size_t at = 1; at < shown; ++at) all.push_back(difference_of(groups_[at]));
  if (shown < groups_.size())
    all.push_back(
        fmt::format("advice.json has {}.", counted(groups_.size() - shown, "more group")));
  return all;
}

std::vector<std::size_t> JobSummary::shown_in_full() const {
  std::vector<std::size_t> shown{groups_.front().typical};
  if (groups_.size() == 1) return shown;
  const auto own_time = [&](const RankGroup& group) {
    return ranks_[group.typical].step_ns - ranks_[group.typical].communication_ns;
  };
  shown.push_back(std::ranges::max(groups_ | std::views::drop(1), {}, own_time).typical);
  return shown;
}

void JobSummary::print_doubts_of_the_others(Console& console) const {
  std::set<std::string> shown;
  for (const std::size_t rank : shown_in_full()) {
    for (const WordedDoubt& doubt : ranks_[rank].doubts) shown.insert(doubt.tag);
  }
  std::map<std::string, std::pair<std::string, RankGroup>> by_tag;
  for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
    for (const auto& [tag, text] : ranks_[rank].doubts) {
      if (!shown.contains(tag))
        by_tag.try_emplace(tag, text, RankGroup{}).first->second.second.members.push_back(rank);
    }
  }
  for (const auto& [tag, own] : by_tag) {
    console.paragraph(fmt::format("[{}] On {}: {}", tag, name_of(own.second), own.first),
                      Style::warning);
  }
}

void JobSummary::print(Console& console) const {
  for (const std::string& sentence : sentences()) console.paragraph(sentence, Style::bold);
  print_doubts_of_the_others(console);
  Table table{{{"group", true},
               {"hosts", true},
               {"step"},
               {"GPU works"},
               {"communication"},
               {"verdict", true}}};
  for (const RankGroup& group : groups_ | std::views::take(most_groups_shown)) {
    const RankFigures& own = ranks_[group.typical];
    table.add({name_of(group), hosts_of(group), format_duration(own.step_ns),
               format_duration(own.busy_ns),
               own.communication_ns > 0 ? format_duration(own.communication_ns) : "",
               bound_name(own.bound)});
  }
  console.line();
  table.print(console);
}

}  // namespace launchbench::advise
