#include "steps/bursts.hpp"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "steps/repeats.hpp"
#include "timeline/call_context.hpp"

namespace launchbench::steps {
namespace {

using timeline::mixed;
using timeline::Timeline;

constexpr double least_share_in_common = 0.75;
constexpr double least_share_of_twins = 0.9;
constexpr std::size_t most_lists_compared = 64;

// A model's layers repeat within a step too, and a pipeline's chunks. So where a burst recurs, what
// repeats in it is a step only if it is long, or uploads an input and does much with it.
constexpr std::size_t fewest_steps_between_waits = 8;
constexpr std::size_t longer_than_a_chunk = 8;

// The part of a burst that is compared with others: its calls that queue work.
struct Work {
  std::vector<std::uint32_t> positions{};
  std::vector<std::uint64_t> operations{};
  std::vector<std::uint64_t> families{};
};

std::uint64_t hash_of(Symbols symbols) {
  std::uint64_t hash = 1;
  for (const std::uint64_t symbol : symbols) hash = mixed(hash, symbol);
  return hash;
}

// Gives nearly equal lists of families one number.
class Likeness {
 public:
  std::uint64_t of(Symbols families) {
    const auto [entry, is_new] = known_.try_emplace(hash_of(families), hash_of(families));
    if (!is_new) return entry->second;
    std::vector<std::uint64_t> own{families.begin(), families.end()};
    std::ranges::sort(own);
    // Twins stay together, though only one of them may be just like enough to an earlier kind.
    auto number = first_like(own, latest_, least_share_of_twins);
    if (!number) number = first_like(own, kinds_, least_share_in_common);
    entry->second = number.value_or(entry->second);
    if (!number) remember({own, entry->second}, kinds_);
    remember({std::move(own), entry->second}, latest_);
    return entry->second;
  }

 private:
  struct List {
    std::vector<std::uint64_t> families;  // Sorted.
    std::uint64_t number;
  };

  static std::optional<std::uint64_t> first_like(Symbols own, const std::vector<List>& lists,
                                                 double least_share) {
    for (const auto& [other, number] : lists) {
      std::vector<std::uint64_t> common;
      std::ranges::set_intersection(own, other, std::back_inserter(common));
      const auto larger = static_cast<double>(std::max(own.size(), other.size()));
      if (static_cast<double>(common.size()) >= least_share * larger) return number;
    }
    return std::nullopt;
  }

  static void remember(List list, std::vector<List>& lists) {
    if (lists.size() == most_lists_compared) lists.erase(lists.begin());
    lists.push_back(std::move(list));
  }

  std::unordered_map<std::uint64_t, std::uint64_t> known_;
  std::vector<List> kinds_;  // The first list of each.
  std::vector<List> latest_;
};

class Cutter {
 public:
  Cutter(const Timeline& timeline, const Lane& lane) : timeline_{timeline}, lane_{lane} {}

  std::vector<Burst> bursts() {
    std::vector<Burst> whole = between_waits();
    std::unordered_map<std::uint64_t, std::size_t> recurrences;
    for (Burst& burst : whole) ++recurrences[described(burst).alike];
    const auto recurs = [&](const Burst& burst) {
      return !burst.is_cut_short && recurrences[burst.alike] >= fewest_repeats;
    };
    std::uint32_t longest_recurring = 0;
    for (const Burst& burst : whole) {
      if (recurs(burst)) longest_recurring = std::max(longest_recurring, burst.end - burst.first);
    }
    std::vector<Burst> all;
    for (const Burst& burst : whole) {
      // What a window's edge leaves of a step must not pass for a loop of the model's layers.
      const bool is_part_of_one =
          burst.is_cut_short && burst.end - burst.first <= longest_recurring;
      add_pieces(burst, recurs(burst) || is_part_of_one, all);
    }
    return all;
  }

 private:
  [[nodiscard]] const Operation& operation_at(std::uint32_t position) const {
    return timeline_.operation_of(timeline_.calls[lane_.calls[position]]);
  }

  // Reading a result back, or freeing memory, belongs to the work before it.
  [[nodiscard]] bool closes_work(std::uint32_t position) const {
    const Operation& operation = operation_at(position);
    return blocks_the_host(operation) && operation.direction != Direction::to_device;
  }

  [[nodiscard]] std::vector<Burst> between_waits() const {
    const std::vector<bool> holes = holes_before(timeline_, lane_);
    std::vector<Burst> found;
    bool has_work = false;
    bool has_waited = false;
    for (std::uint32_t position = 0; position < lane_.calls.size(); ++position) {
      const bool is_over = has_work && has_waited && !closes_work(position);
      if (holes[position] && !found.empty()) found.back().is_cut_short = true;
      if (found.empty() || is_over || holes[position]) {
        found.push_back({.first = position, .follows_a_hole = holes[position]});
        found.back().is_cut_short = holes[position];
        has_work = has_waited = false;
      }
      found.back().end = position + 1;
      has_work |= queues_work(operation_at(position).kind);
      has_waited = has_work && (has_waited || blocks_the_host(operation_at(position)));
    }
    return found;
  }

  [[nodiscard]] Work work_in(std::uint32_t first, std::uint32_t end) const {
    Work work;
    for (std::uint32_t position = first; position < end; ++position) {
      if (!queues_work(operation_at(position).kind)) continue;
      const timeline::Call& call = timeline_.calls[lane_.calls[position]];
      const std::uint64_t gpu = std::uint64_t{timeline_.gpu_of(call)} << 32U;
      work.positions.push_back(position);
      work.operations.push_back(gpu + call.operation);
      work.families.push_back(gpu + operation_at(position).family);
    }
    return work;
  }

  [[nodiscard]] std::uint32_t end_of_wait_in(const Burst& burst) const {
    std::uint32_t end = burst.end;
    while (end > burst.first + 1 && closes_work(end - 1) && closes_work(end - 2)) --end;
    return end;
  }

  Burst& described(Burst& burst) {
    burst.end_of_wait = end_of_wait_in(burst);
    burst.exact_until_wait = hash_of(work_in(burst.first, burst.end_of_wait).operations);
    const Work work = work_in(burst.first, burst.end);
    burst.exact = hash_of(work.operations);
    burst.alike = likeness_.of(work.families);
    burst.has_kernel = std::ranges::any_of(work.positions, [&](std::uint32_t position) {
      const CallKind kind = operation_at(position).kind;
      return kind == CallKind::launch || kind == CallKind::graph;
    });
    return burst;
  }

  [[nodiscard]] bool holds_steps(const Work& work, const Repeat& repeat, bool recurs) const {
    if (!recurs || work.positions.size() > longest_period) return true;
    if (repeat.count < fewest_steps_between_waits) return false;
    if (repeat.period >= longer_than_a_layer)
      return 10 * repeat.length() >= 9 * work.positions.size();
    const auto step = std::span{work.positions}.subspan(repeat.first, repeat.period);
    return repeat.period >= longer_than_a_chunk && std::ranges::any_of(step, [&](std::uint32_t at) {
             return operation_at(at).direction == Direction::to_device;
           });
  }

  // Where no wait marks the steps, a window may end anywhere in one. So its steps are moved to
  // begin with the same kernel as those that were seen before.
  void align(Repeat& repeat, Symbols symbols) {
    const Symbols step = symbols.subspan(repeat.first, repeat.period);
    std::uint64_t content = 0;
    for (const std::uint64_t symbol : step) content += mixed(0, symbol);
    const auto& known = steps_seen_.try_emplace(content, step.begin(), step.end()).first->second;
    const Symbols two_steps = symbols.subspan(repeat.first, 2 * repeat.period);
    const auto match = std::ranges::search(two_steps, known);
    if (match.empty() || match.begin() == two_steps.begin()) return;
    repeat.first += static_cast<std::size_t>(match.begin() - two_steps.begin());
    --repeat.count;
  }

  // One kernel may go round several times in a step with other grids, so sizes are compared first.
  [[nodiscard]] std::vector<Repeat> steps_in(const Work& work, bool recurs) {
    const bool is_short = work.positions.size() < fewest_steps_between_waits * longer_than_a_chunk;
    // Among many such, as a server's requests are, some repeat by chance.
    const bool is_one_of_many = 10 * work.positions.size() < lane_.calls.size();
    if (is_short && (recurs || is_one_of_many)) return {};
    for (const auto* symbols : {&work.operations, &work.families}) {
      // A program's first step often differs, so the steps are counted back from the last.
      std::vector<Repeat> repeats = widest_repeats(*symbols, Leftover::before);
      // Many small ones are the layers of a model.
      std::erase_if(repeats, [&](const Repeat& each) {
        const bool is_large =
            5 * each.length() >= symbols->size() || each.length() > longest_period;
        return !is_large || !holds_steps(work, each, recurs);
      });
      std::size_t covered = 0;
      for (const Repeat& each : repeats) covered += each.length();
      if (2 * covered <= symbols->size()) continue;
      for (Repeat& each : repeats) align(each, *symbols);
      return repeats;
    }
    return {};
  }

  void add_pieces(const Burst& burst, bool recurs, std::vector<Burst>& all) {
    const Work work = work_in(burst.first, burst.end);
    const std::vector<Repeat> repeats = steps_in(work, recurs);
    if (repeats.empty()) {
      all.push_back(burst);
      return;
    }
    const std::size_t first_piece = all.size();
    const auto add_until = [&](std::uint32_t end) {
      const std::uint32_t first = all.size() > first_piece ? all.back().end : burst.first;
      if (first < end) described(all.emplace_back(Burst{first, end}));
    };
    for (const Repeat& repeat : repeats) {
      add_until(work.positions[repeat.first]);
      for (std::size_t step = 1; step <= repeat.count; ++step)
        add_until(work.positions[repeat.first + step * repeat.period - 1] + 1);
    }
    // The host runs ahead, so the wait at the end holds the last steps' time on the GPU.
    const Work rest = work_in(all.back().end, burst.end);
    if (std::ranges::all_of(rest.positions, [&](std::uint32_t at) { return closes_work(at); }))
      all.back().end = burst.end;
    all.back().end_of_wait = end_of_wait_in(all.back());
    add_until(burst.end);
    all[first_piece].follows_a_hole = all[first_piece].is_cut_short = burst.follows_a_hole;
  }

  const Timeline& timeline_;
  const Lane& lane_;
  Likeness likeness_;
  std::unordered_map<std::uint64_t, std::vector<std::uint64_t>> steps_seen_;
};

}  // namespace

std::vector<bool> holes_before(const Timeline& timeline, const Lane& lane) {
  std::vector<bool> holes(lane.calls.size());
  for (const timeline::Tick& tick : timeline.ticks) {
    if (tick.is_logged || (tick.tallies.empty() && tick.lost_calls == 0)) continue;
    const auto after =
        std::ranges::upper_bound(lane.calls, tick.start_ns, {},
                                 [&](std::uint32_t call) { return timeline.calls[call].end_ns; });
    if (after != lane.calls.end())
      holes[static_cast<std::size_t>(after - lane.calls.begin())] = true;
  }
  return holes;
}

std::vector<Burst> bursts_of(const Timeline& timeline, const Lane& lane) {
  return Cutter{timeline, lane}.bursts();
}

}  // namespace launchbench::steps
