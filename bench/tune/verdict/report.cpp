#include "tune/verdict/report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "output/console_results.hpp"

namespace launchbench::tune {
namespace {

constexpr std::size_t max_rows_shown = 200;
constexpr std::size_t max_ties_named = 12;

std::string label_of(const Experiment& experiment, const Summary& row) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : row.point.values) {
    if (!experiment.is_problem_axis(name)) parts.push_back(name + "=" + value);
  }
  return join(parts, " ");
}

std::string labels_of(const Experiment& experiment, const std::vector<Summary>& rows,
                      const std::vector<std::size_t>& indices) {
  std::vector<std::string> labels;
  for (const std::size_t index : indices) {
    if (labels.size() == max_ties_named) {
      labels.push_back(fmt::format("and {} more", indices.size() - max_ties_named));
      break;
    }
    labels.push_back(label_of(experiment, rows[index]));
  }
  return join(labels);
}

std::string against_suggestion(const Experiment& experiment, const std::vector<Summary>& rows,
                               const ProblemVerdict& verdict, const Summary& suggested) {
  std::string opening = fmt::format("CUDA's occupancy calculator suggests {} threads a block",
                                    verdict.suggested_threads);
  if (!verdict.why_not_suggested.empty())
    opening += fmt::format(" ({})", verdict.why_not_suggested);
  const std::string label = label_of(experiment, suggested);
  const std::string which = threads_of(suggested) == verdict.suggested_threads
                                ? fmt::format("{}; {}", opening, label)
                                : fmt::format("{}; the nearest swept, {},", opening, label);
  const Summary& best = rows[verdict.ranking.tied.front()];
  if (suggested.name == best.name && threads_of(best) != verdict.suggested_threads) {
    return opening + "; the best is the nearest to that of those swept.";
  }
  const auto pair = rank({best, suggested}, {0, 1});
  const std::string time = format_duration(suggested.median_ns);
  if (pair.tied.size() == 2) return fmt::format("{} takes {}: no gain over it.", which, time);
  if (pair.order.front() == 1) {
    return fmt::format("{} takes {}, which beats the sweep: add it to --block.", which, time);
  }
  return fmt::format("{} takes {}, so the best is {:.2f}× as fast.", which, time,
                     suggested.median_ns / best.median_ns);
}

std::string about_launches(const Summary& best, const Summary& by_stream, const Summary& by_graph) {
  if (!by_stream.measured() || !by_graph.measured()) {
    return "Back-to-back launches could not be timed: " +
           (by_stream.measured() ? by_graph : by_stream).note;
  }
  const std::string figures = fmt::format(
      "back to back, a launch takes {} in a stream and {} in a graph ({:.2f}× as fast).",
      format_duration(by_stream.median_ns), format_duration(by_graph.median_ns),
      by_stream.median_ns / by_graph.median_ns);
  switch (is_launch_bound(best, by_stream, by_graph)) {
    case LaunchBound::yes: return "Launch-bound: " + figures;
    case LaunchBound::no: return "Not launch-bound: " + figures;
    case LaunchBound::gpu_was_shared:
      return "Another process shared the GPU, so the cost of launching cannot be told.";
    default:
      return "The cost of launching cannot be told, as if another process shared the GPU: " +
             figures;
  }
}

void print_check(const Candidate& candidate, const Summary& best, const ProblemVerdict& verdict,
                 Console& console) {
  const Reference& reference = candidate.job.reference;
  if (reference.kind == Reference::Kind::none) {
    console.paragraph(
        "Not verified: there was no output to compare with. Stray writes, NaN and "
        "unwritten output were still looked for; give --expect or --reference.",
        Style::warning);
    return;
  }
  if (!best.verified) {
    console.paragraph(fmt::format("Not verified: {}.", advice(Warning::weak_check)),
                      Style::warning);
    return;
  }
  std::string text =
      fmt::format("Outputs were checked against {}, on {}.",
                  join({verdict.checked_against.begin(), verdict.checked_against.end()}),
                  reference.uses_wide_data ? "two sets of data" : "one set of data");
  if (reference.kind == Reference::Kind::agreement) {
    text += " An error that they share would pass; give --expect or --reference.";
  }
  console.paragraph(text);
}

void print_ranking(const Experiment& experiment, const std::vector<Summary>& rows,
                   std::size_t problem, const ProblemVerdict& verdict, Console& console) {
  const auto& order = verdict.ranking.order;
  const Summary& best = rows[order.front()];
  const std::vector<std::pair<const char*, const char*>> metrics{{"bandwidth_gb_s", "GB/s"},
                                                                 {"registers", "regs"},
                                                                 {"spill_bytes", "spills"},
                                                                 {"shared_bytes", "shared"},
                                                                 {"occupancy_percent", "occup."}};
  std::vector<Column> columns{{"#"}};
  for (const auto& [name, value] : best.point.values) {
    if (!experiment.is_problem_axis(name)) columns.push_back({name, true});
  }
  columns.insert(columns.end(),
                 {{std::string{to_string(best.point.timer)} + " time"}, {"95% interval"}});
  for (const auto& [metric, heading] : metrics) columns.push_back({heading, false, true});
  columns.insert(columns.end(), {{"vs best", false, true}, {"notes"}});

  Table table{columns};
  Footnotes footnotes;
  for (std::size_t place = 0; place < std::min(order.size(), max_rows_shown); ++place) {
    const Summary& row = rows[order[place]];
    const bool tied = std::ranges::count(verdict.ranking.tied, order[place]) > 0;
    std::vector<std::string> cells{row.measured() ? std::to_string(tied ? 1 : place + 1) : ""};
    for (const auto& [name, value] : row.point.values) {
      if (!experiment.is_problem_axis(name)) cells.push_back(value);
    }
    cells.insert(cells.end(), {median_cell(row), interval_cell(row)});
    for (const auto& [metric, heading] : metrics) cells.push_back(metric_cell(row, metric));
    cells.push_back(
        row.measured() ? fmt::format("{:+.1f}%", 100 * (row.median_ns / best.median_ns - 1)) : "");
    cells.push_back(footnotes.marks_for(row));
    table.add(std::move(cells), tied ? Style::good : style_of(row));
  }
  console.line();
  console.paragraph(experiment.problems[problem], Style::bold);
  table.print(console);
  if (order.size() > max_rows_shown) {
    console.line(fmt::format("  and {} more in results.csv", order.size() - max_rows_shown),
                 Style::dim);
  }
  footnotes.print(console);
  console.line();
}

void print_verdict(const Experiment& experiment, const std::vector<Summary>& rows,
                   const ProblemVerdict& verdict, Console& console) {
  const Ranking& ranking = verdict.ranking;
  if (ranking.tied.empty()) {
    console.paragraph("No verdict: no configuration was measured.", Style::bad);
    return;
  }
  const Summary& best = rows[ranking.tied.front()];
  console.paragraph(
      fmt::format("{}: {}, at {}.", ranking.tied.size() == 1 ? "Best" : "Tied for best",
                  labels_of(experiment, rows, ranking.tied), format_duration(best.median_ns)),
      Style::good);
  auto unverified = ranking.order;
  std::erase_if(unverified, [&](std::size_t i) {
    return !rows[i].measured() || rows[i].median_ns >= best.median_ns;
  });
  if (!unverified.empty()) {
    console.paragraph(
        fmt::format("Faster, but with outputs of a size that nothing could be compared with: {}. "
                    "Use sum[...] or --reference to verify them.",
                    labels_of(experiment, rows, unverified)),
        Style::warning);
  }
  if (!ranking.undecided.empty()) {
    console.paragraph(fmt::format(
        "Cannot be told from it: {}. {}", labels_of(experiment, rows, ranking.undecided),
        is_too_coarse(best) ? "The timer is too coarse for this kernel; use --timer graph."
                            : "More --repetitions would settle it."));
  }
  if (verdict.suggested && verdict.suggested->verified == best.verified) {
    console.paragraph(against_suggestion(experiment, rows, verdict, *verdict.suggested));
  }
  if (verdict.by_stream && verdict.by_graph) {
    const auto& buffers = experiment.candidates[ranking.tied.front()].job.launch.buffers;
    const bool on_copies = std::ranges::any_of(buffers, &Buffer::is_in_place);
    console.paragraph(
        about_launches(best, *verdict.by_stream, *verdict.by_graph) +
        (on_copies ? " Each had its own copy of the in-place buffers, so L2 may have been colder."
                   : ""));
  }
  print_check(experiment.candidates[ranking.tied.front()], best, verdict, console);
  if (best.warnings.contains(Warning::impossible_rate)) {
    console.paragraph(fmt::format("Doubt the best: {}.", advice(Warning::impossible_rate)),
                      Style::warning);
  }
}

}  // namespace

void print_verdicts(const Experiment& experiment, const std::vector<Summary>& rows,
                    const std::vector<ProblemVerdict>& verdicts, Console& console) {
  for (std::size_t problem = 0; problem < verdicts.size(); ++problem) {
    print_ranking(experiment, rows, problem, verdicts[problem], console);
    print_verdict(experiment, rows, verdicts[problem], console);
  }
}

}  // namespace launchbench::tune
