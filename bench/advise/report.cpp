#include "advise/report.hpp"

#include <fmt/format.h>

#include <ranges>

#include "advise/advice_wording.hpp"
#include "advise/doubt_wording.hpp"
#include "advise/line_wording.hpp"
#include "advise/wording.hpp"
#include "core/text.hpp"
#include "core/values.hpp"

namespace launchbench::advise {
namespace {

constexpr std::size_t kernels_shown = 8;
constexpr std::size_t lines_shown = 8;
constexpr std::size_t obstacles_shown = 12;
constexpr double least_share_of_a_line = 0.01;
constexpr std::size_t operators_shown = 5;
constexpr std::size_t longest_label = 34;
constexpr std::size_t flags_shown = 3;
constexpr std::size_t parts_at_each_end = 8;
constexpr double least_idle_share_shown = 0.02;

void print_title(const Findings& findings, Console& console) {
  const timeline::Timeline& timeline = *findings.timeline;
  std::string title = "launchbench advise: " + timeline.process.program;
  const timeline::Process& process = timeline.process;
  const std::string host = process.host.empty() ? "" : " of " + process.host;
  if (!process.rank && timeline.profiler && !timeline.profiler->has_a_chosen_window)
    title += fmt::format(", process {}", process.pid);
  if (process.rank) title += fmt::format(", rank {}{}", *process.rank, host);
  if (!timeline.gpus.empty() && !timeline.gpus[findings.main_gpu].name.empty())
    title += (process.rank ? ", on " : " on ") + timeline.gpus[findings.main_gpu].name;
  console.paragraph(title, Style::dim);
}

void print_totals(const Findings& findings, Console& console) {
  Table table{{{"call", true}, {"count"}, {"time"}}};
  for (const auto& [api, total] : findings.totals)
    table.add({printable(api), fmt::format("{:.0f}", total.count), format_duration(total.ns)});
  console.line();
  table.print(console);
}

void print_idle_times(const Findings& findings, Console& console) {
  std::vector<std::pair<IdleCause, double>> idle{findings.idle_ns.begin(), findings.idle_ns.end()};
  std::ranges::stable_sort(idle, std::greater{}, [](const auto& each) { return each.second; });
  std::vector<std::string> parts;
  for (const auto& [cause, ns] : idle) {
    if (ns >= least_idle_share_shown * findings.step_ns())
      parts.push_back(fmt::format("{} ({})", idle_cause_name(cause), format_duration(ns)));
  }
  if (!parts.empty()) console.paragraph("It idles behind " + join(parts) + ".");
}

void print_advice(const Findings& findings, Console& console) {
  std::size_t number = 0;
  for (const Advice& advice : findings.advice) {
    const WordedAdvice words = worded(advice, findings);
    std::string gain = words.gain;
    if (const auto& best = advice.at_best_ns)
      gain += fmt::format(" At most {:.2f}×, {}.", findings.unprofiled_step_ns() / best->second,
                          words.at_best_condition);
    std::string details = join(words.evidence, " ");
    if (const auto steps = advice.repaid_after_steps)
      details += fmt::format(" Repaid by step {:.0f}.", *steps);
    details += " Use " + words.use + ".";
    if (!words.needs.empty()) details += " This is safe only if " + words.needs + ".";
    console.line();
    console.paragraph(fmt::format("{}. {}", ++number, words.action), Style::bold);
    console.paragraph(gain, Style::plain, 3);
    console.paragraph(details, Style::plain, 3);
    for (const std::string& obstacle : words.obstacles | std::views::take(obstacles_shown))
      console.paragraph("- " + obstacle, Style::warning, 3);
    if (words.obstacles.size() > obstacles_shown)
      console.paragraph(
          fmt::format("and {} more in advice.json", words.obstacles.size() - obstacles_shown),
          Style::dim, 3);
  }
  if (const std::string verdict = nothing_to_gain(findings); !verdict.empty()) {
    console.line();
    console.paragraph(verdict, Style::bold);
  }
}

void print_lines(const Findings& findings, Console& console) {
  if (findings.lines.empty()) return;
  const auto share = [&](double ns) {
    return ns < findings.step_ns() / 2000 ? ""
                                          : fmt::format("{:.1f}%", 100 * ns / findings.step_ns());
  };
  Table table{
      {{"line", true}, {"GPU"}, {"host"}, {"waits"}, {"launches"}, {"through", true, true}}};
  std::size_t shown = 0;
  for (const LineUse& use : findings.lines) {
    const double most_ns = std::max({use.gpu_ns, use.host_ns, use.waiting_ns});
    if (most_ns < least_share_of_a_line * findings.step_ns()) continue;
    // A line that waits is where the user looks next, however little else it costs.
    const bool waits_long = use.waiting_ns > least_idle_share_shown * findings.step_ns();
    if (shown++ >= lines_shown && !waits_long) continue;
    table.add({shorten(name_of(use), 44), share(use.gpu_ns), share(use.host_ns),
               share(use.waiting_ns), use.launches > 0 ? format_count(use.launches) : "",
               shorten(beneath(use), longest_label)});
  }
  console.line();
  table.print(console);
}

void print_account(const Findings& findings, Console& console) {
  if (findings.wall_ns() <= 0) return;
  Table table{{{findings.timeline->profiler ? "the whole trace" : "the whole run", true},
               {"time"},
               {"share"}}};
  const auto add = [&](const std::string& name, double ns) {
    table.add({name, format_duration(ns), fmt::format("{:.1f}%", 100 * ns / findings.wall_ns())});
  };
  const std::span parts{findings.account};
  for (std::size_t at = 0; at < parts.size(); ++at) {
    // An autotuner has hundreds of loops.
    if (at == parts_at_each_end && parts.size() > 2 * parts_at_each_end + 1) {
      const std::size_t next = parts.size() - parts_at_each_end;
      add(fmt::format("{} more parts, in advice.json", next - at),
          parts[next].start_ns - parts[at].start_ns);
      at = next;
    }
    const steps::Part& part = parts[at];
    const std::vector<std::string> lines = part_lines(part);
    add(lines.front(), part.ns);
    if (lines.size() == 1) continue;
    double other_ns = part.ns;
    for (std::size_t i = 0; i < part.loops.size(); ++i) {
      add("  " + lines[i + 1], part.loops[i].ns);
      other_ns -= part.loops[i].ns;
    }
    add("  other work", std::max(0.0, other_ns));
  }
  add("in all", findings.wall_ns());
  console.line();
  table.print(console);
}

void print_kernels(const Findings& findings, Console& console) {
  if (findings.kernels.empty()) return;
  const auto& gpus = findings.timeline->gpus;
  Table table{{{"kernel", true},
               {"GPU"},
               {"launches"},
               {findings.steps > 0 ? "of the step" : "of the work"},
               {"grid"},
               {"block"},
               {"registers"},
               {"occupancy"}}};
  std::vector<std::string> flags;
  for (const KernelUse& use :
       std::span{findings.kernels}.first(std::min(kernels_shown, findings.kernels.size()))) {
    const Operation& kernel = *use.operation;
    const std::string name = short_kernel_name(use);
    std::vector<std::string> cells{
        name, gpus.size() > 1 ? std::to_string(gpus[use.gpu].ordinal) : "",
        format_count(use.launches),
        use.ns ? fmt::format("{:.1f}%", 100 * *use.ns / findings.step_ns()) : ""};
    if (has_a_shape(use)) {
      const auto occupancy = occupancy_percent(use, gpus[use.gpu]);
      cells.insert(cells.end(), {format_shape(kernel.shape.grid), format_shape(kernel.shape.block),
                                 std::to_string(kernel.registers),
                                 occupancy ? fmt::format("{:.0f}%", *occupancy) : ""});
    }
    cells.resize(8);
    table.add(std::move(cells));
    if (const std::string flag = kernel_flag(use, gpus[use.gpu]); !flag.empty())
      flags.push_back(fmt::format("{}, grid {}: {}.", name, format_shape(kernel.shape.grid), flag));
  }
  console.line();
  table.print(console);
  if (findings.kernels.size() > kernels_shown)
    console.line(
        fmt::format("  and {} more in advice.json", findings.kernels.size() - kernels_shown),
        Style::dim);
  if (flags.size() > flags_shown + 1) {
    const std::string rest = fmt::format("{} more of these have such a note in advice.json.",
                                         flags.size() - flags_shown);
    flags.resize(flags_shown);
    flags.push_back(rest);
  }
  for (const std::string& flag : flags) console.paragraph(flag, Style::dim, 2);
}

void print_operators(const Findings& findings, Console& console) {
  if (findings.operators.empty()) return;
  Table table{{{"operator", true}, {"inputs", true, true}, {"launches"}, {"GPU"}, {"host"}}};
  for (const OperatorUse& use : findings.operators | std::views::take(operators_shown)) {
    table.add({shorten(use.name, longest_label), shorten(use.shapes, longest_label),
               format_count(use.launches), format_duration(use.gpu_ns),
               format_duration(use.host_ns)});
  }
  console.line();
  table.print(console);
}

}  // namespace

void print(const Findings& findings, Console& console) {
  print_title(findings, console);
  console.paragraph(headline(findings), Style::bold);
  print_idle_times(findings, console);
  if (const auto& loop = findings.main_loop) {
    const bool is_inner = std::abs(loop->mean_ns / findings.step_ns() - 1) > 0.1;
    console.paragraph(
        (is_inner ? "That includes the work between the steps of an inner loop, which take " +
                        format_duration(loop->mean_ns) + ". "
                  : "") +
        about_the_steps(*loop));
  }
  if (const std::string slow = about_slow_steps(findings); !slow.empty()) console.paragraph(slow);
  if (findings.clock_fall) console.paragraph(in_words(*findings.clock_fall));
  for (const WordedDoubt& doubt : doubts_in(findings))
    console.paragraph(fmt::format("[{}] {}", doubt.tag, doubt.text), Style::warning);
  print_advice(findings, console);
  for (const std::string& remark : remarks_on(findings)) console.paragraph(remark);
  for (const KernelPattern& pattern : findings.patterns)
    console.paragraph(in_words(pattern, findings));
  print_lines(findings, console);
  print_account(findings, console);
  if (findings.steps == 0 && !findings.totals.empty()) print_totals(findings, console);
  print_kernels(findings, console);
  print_operators(findings, console);
}

}  // namespace launchbench::advise
