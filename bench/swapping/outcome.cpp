#include "swapping/outcome.hpp"

#include <fmt/format.h>

#include "base/kernel_name.hpp"
#include "core/text.hpp"

namespace launchbench::swapping {
namespace {

using swap_format::Counts;

// Beyond these, what the step saves is not simply what the kernel does.
constexpr double least_share_of_the_saving = 0.75;
constexpr double most_share_of_the_saving = 1.25;
constexpr double most_waiting_when_launch_bound = 0.15;
// What being watched adds to one of the program's calls, at most, on a slow host.
constexpr double most_cost_of_a_call_ns = 500;
// The same for a wait and the launch after it, which no work of the GPU's can hide.
constexpr double most_cost_of_a_wait_ns = 2000;
// A host that waits for more of the step than this is not what sets its pace.
constexpr double least_waiting_that_hides_us = 0.7;
constexpr double least_cost_mentioned = 0.03;

std::string name_of(const swap_format::Swap& swap) {
  return shorten(readable_name(swap.symbol), 60);
}

std::string in_words(const PairedGain& paired, const TrialOutcome& outcome) {
  const std::string steps = fmt::format(
      "{} takes {} instead of {}", outcome.report.has_steps ? "a step" : "one launch to the next",
      format_duration(paired.swapped_step_ns), format_duration(paired.step_ns));
  if (!paired.interval) return steps + ": undecided, since the run is too short for an interval.";
  // A small gain needs more digits.
  const int digits = std::abs(paired.gain() - 1) < 0.1 ? 3 : 2;
  return fmt::format("{}: {}, {:.{}f}× as fast ({:.{}f} to {:.{}f}).{}", steps, paired.verdict(),
                     paired.gain(), digits, paired.interval->low, digits, paired.interval->high,
                     digits,
                     paired.verdict() == "undecided" ? " A longer run would settle it." : "");
}

std::string beside_the_kernels_own(const PairedGain& paired, const TrialOutcome& outcome) {
  double expected_ns = 0;
  double kernels_ns = 0;
  std::vector<std::string> gains;
  for (std::size_t i = 0; i < outcome.orders.swaps.size(); ++i) {
    const swap_format::Swap& swap = outcome.orders.swaps[i];
    const double winner_ns = swap.replacements.front().ns;
    if (swap.ns <= 0 || winner_ns <= 0) return "";
    kernels_ns += outcome.report.counts[i].in_a_step * swap.ns;
    expected_ns += outcome.report.counts[i].in_a_step * (swap.ns - winner_ns);
    gains.push_back(fmt::format("{} is {:.2f}× as fast", name_of(swap), swap.ns / winner_ns));
  }
  std::string text = "Alone, " + join(gains) + ".";
  if (expected_ns <= 0 || !paired.interval) return text;
  text +=
      fmt::format(" That work is {:.0f}% of the step, so it would save {}.",
                  100 * std::min(1.0, kernels_ns / paired.step_ns), format_duration(expected_ns));
  const auto saved_ns = [&](double gain) { return paired.step_ns * (1 - 1 / gain); };
  if (saved_ns(paired.interval->low) > most_share_of_the_saving * expected_ns)
    return text + " It saves more, as when the program has its data in another state of the cache.";
  if (saved_ns(paired.interval->high) >= least_share_of_the_saving * expected_ns) return text;
  if (paired.waiting_share < most_waiting_when_launch_bound) {
    return text +
           " It saves less, since the host hardly waits for the GPU: the step is launch-bound or "
           "host-bound. launchbench advise says what would help.";
  }
  return text +
         " It saves less, since the host or other work becomes the limit, or the cache is in "
         "another state.";
}

// A kernel may change a __device__ variable at any time, so other code needs a fresh copy of it.
void print_cost_of_variables(const swap_format::Swap& swap, Console& console) {
  const swap_format::Replacement& winner = swap.replacements.front();
  const auto copies =
      std::ranges::count_if(winner.variables, &swap_format::SharedVariable::is_writable);
  if (!winner.has_copies_of_variables() || copies == 0) return;
  console.paragraph(
      fmt::format("Before each swapped launch, {} had to be copied, at some microseconds each. The "
                  "rebuilt program would save that too; so would a file with only this kernel.",
                  counted(static_cast<std::size_t>(copies), "__device__ variable")),
      Style::warning);
}

void print_counts(const TrialOutcome& outcome, Console& console) {
  for (std::size_t i = 0; i < outcome.orders.swaps.size(); ++i) {
    const Counts& counts = outcome.report.counts[i];
    const std::string name = name_of(outcome.orders.swaps[i]);
    if (counts.matched == 0 && counts.passed.empty()) {
      console.paragraph(fmt::format("{} was never launched{}.", name,
                                    outcome.report.replays_graphs ? ", unless inside a graph" : ""),
                        Style::warning);
      continue;
    }
    std::string text = fmt::format("Swapped {} of the {} of {} that match the capture.",
                                   counts.swapped, counted(counts.matched, "call"), name);
    for (const auto& [difference, launches] : counts.passed)
      text += fmt::format(" Left alone: {} that {}.", launches, difference);
    if (counts.in_graphs > 0) {
      text += fmt::format(" Also swapped {} of graphs, whose replays are never checked or stopped.",
                          counted(counts.in_graphs, "node"));
    }
    if (counts.checked > 0 && outcome.report.mismatch.empty())
      text += fmt::format(" Outputs agreed in the {} that were checked.", counts.checked);
    console.paragraph(text, counts.matched == 0 ? Style::warning : Style::plain);
    if (counts.swapped > 0) print_cost_of_variables(outcome.orders.swaps[i], console);
    if (counts.passed.contains("went into a graph") && !outcome.orders.keeps) {
      console.paragraph(
          "A kernel inside a graph cannot take turns. Run the step without the graph, or give "
          "--keep and time the program yourself.",
          Style::warning);
    }
  }
}

// Both sides pay the cost of being watched, but the GPU's work may hide it in only the slower one.
std::string about_being_watched(const PairedGain& paired, const TrialOutcome& outcome) {
  const bool is_mostly_hidden = paired.swapped_waiting_share >= least_waiting_that_hides_us;
  const double cost_ns = is_mostly_hidden ? most_cost_of_a_wait_ns
                                          : most_cost_of_a_call_ns * outcome.report.calls_in_a_step;
  const double share = cost_ns / paired.swapped_step_ns;
  if (paired.verdict() != "faster" || share < least_cost_mentioned) return "";
  if (is_mostly_hidden) {
    return fmt::format(
        "The faster step is short, and being watched adds up to {} to a step that ends in a wait. "
        "So the rebuilt program may gain more.",
        format_duration(cost_ns));
  }
  return fmt::format(
      "The faster step also depends on the host, where being watched adds up to {} to its {}. So "
      "the rebuilt program may gain more.",
      format_duration(cost_ns),
      counted(static_cast<std::size_t>(outcome.report.calls_in_a_step), "call"));
}

void print_gains(const TrialOutcome& outcome, Console& console) {
  const PairedGain all = paired_gain(outcome.report.blocks, 1);
  console.paragraph(fmt::format("With {}, {}", outcome.name_of_side(1), in_words(all, outcome)),
                    Style::bold);
  if (const std::string text = beside_the_kernels_own(all, outcome); !text.empty())
    console.paragraph(text);
  if (const std::string text = about_being_watched(all, outcome); !text.empty())
    console.paragraph(text, Style::warning);
  for (std::size_t side = 2; side < outcome.orders.sides.size(); ++side) {
    const PairedGain own = paired_gain(outcome.report.blocks, static_cast<int>(side));
    console.paragraph(
        fmt::format("With {}, {}", outcome.name_of_side(side), in_words(own, outcome)));
  }
}

std::vector<std::size_t> swaps_left_out_by(const swap_format::SwapReport& report) {
  std::vector<std::size_t> swaps;
  for (std::size_t i = 0; i < report.counts.size(); ++i) {
    const Counts& counts = report.counts[i];
    if (counts.swapped == 0 || (report.has_steps && counts.in_a_step == 0)) swaps.push_back(i);
  }
  return swaps;
}

}  // namespace

std::uint64_t TrialOutcome::total(std::uint64_t Counts::* count) const {
  std::uint64_t sum = 0;
  for (const Counts& each : report.counts) sum += each.*count;
  return sum;
}

std::uint64_t TrialOutcome::passed() const {
  std::uint64_t sum = 0;
  for (const Counts& each : report.counts) {
    for (const auto& [difference, launches] : each.passed) sum += launches;
  }
  return sum;
}

bool TrialOutcome::has_succeeded() const {
  const bool has_swapped_all = std::ranges::all_of(
      report.counts, [](const Counts& each) { return each.swapped + each.in_graphs > 0; });
  const bool has_timed_all = !report.blocks.empty() && untimed.empty();
  return report.mismatch.empty() && report.failure.empty() && has_swapped_all &&
         (orders.keeps || has_timed_all);
}

std::string TrialOutcome::name_of_side(std::size_t side) const {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < orders.swaps.size(); ++i) {
    const int index = orders.sides[side][i];
    if (index == swap_format::as_it_is) continue;
    const std::string& label = orders.swaps[i].replacements.begin()[index].label;
    parts.push_back(orders.swaps.size() > 1 ? label + " for " + name_of(orders.swaps[i]) : label);
  }
  return parts.empty() ? "as it is" : join(parts, " and ");
}

TrialOutcome outcome_of(const swap_format::SwapOrders& orders,
                        const std::vector<swap_format::SwapReport>& reports, int exit_status) {
  TrialOutcome outcome{
      orders, {.counts = std::vector<Counts>(orders.swaps.size())}, !reports.empty(), exit_status};
  swap_format::SwapReport& all = outcome.report;
  for (const swap_format::SwapReport& own : reports) {
    const bool has_the_most = own.blocks.size() > all.blocks.size();
    if (has_the_most) {
      all.blocks = own.blocks;
      all.has_steps = own.has_steps;
      all.calls_in_a_step = own.calls_in_a_step;
      outcome.untimed = swaps_left_out_by(own);
    }
    all.replays_graphs |= own.replays_graphs;
    if (all.mismatch.empty()) all.mismatch = own.mismatch;
    if (all.failure.empty()) all.failure = own.failure;
    for (std::size_t i = 0; i < std::min(own.counts.size(), all.counts.size()); ++i) {
      Counts& sum = all.counts[i];
      sum.matched += own.counts[i].matched;
      sum.swapped += own.counts[i].swapped;
      sum.checked += own.counts[i].checked;
      sum.in_graphs += own.counts[i].in_graphs;
      for (const auto& [difference, launches] : own.counts[i].passed)
        sum.passed[difference] += launches;
      if (has_the_most) sum.in_a_step = own.counts[i].in_a_step;
    }
  }
  return outcome;
}

void print(const TrialOutcome& outcome, Console& console) {
  const swap_format::SwapReport& report = outcome.report;
  const auto complain = [&](const std::string& text) {
    console.paragraph("launchbench try: " + text, Style::bad);
  };
  console.line();
  if (!outcome.has_started_cuda) {
    complain("the program did not start CUDA, or found no driver, or nothing could be written.");
    return;
  }
  if (!report.mismatch.empty()) {
    complain(fmt::format("a replacement is wrong: {}. Swapping stopped there.{}", report.mismatch,
                         outcome.total(&Counts::swapped) > 0
                             ? " Launches before it were swapped unchecked, so do not trust this "
                               "run's results."
                             : ""));
  } else if (!report.failure.empty()) {
    complain("swapping stopped: " + report.failure + ".");
  } else if (std::ranges::count(report.counts, 0, &Counts::matched) > 0) {
    complain("no launch matches the capture, so there is no verdict.");
  } else if (!outcome.untimed.empty()) {
    complain(name_of(outcome.orders.swaps.at(outcome.untimed.front())) +
             " runs in another loop or process than the one that was timed; try it alone.");
  } else if (!outcome.has_succeeded()) {
    complain("the program ended too soon for a verdict; give it more steps.");
  } else if (!outcome.orders.keeps) {
    print_gains(outcome, console);
  }
  print_counts(outcome, console);
  if (outcome.exit_status != 0) {
    complain(fmt::format(
        "the program ended with status {}, so its last launches may be uncounted. Unless it ends "
        "so by itself too, suspect the replacement.",
        outcome.exit_status));
    return;
  }
  const bool is_worth_keeping =
      outcome.orders.keeps || paired_gain(report.blocks, 1).verdict() == "faster";
  if (!outcome.has_succeeded() || !is_worth_keeping) return;
  for (const swap_format::Swap& swap : outcome.orders.swaps) {
    console.paragraph(fmt::format("To make it permanent, where {} is launched: {}.", name_of(swap),
                                  swap.replacements.front().edit));
  }
}

}  // namespace launchbench::swapping
