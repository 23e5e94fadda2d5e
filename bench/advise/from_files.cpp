#include "advise/from_files.hpp"

#include <fmt/format.h>

#include "advise/results.hpp"
#include "advise/sources.hpp"
#include "core/text.hpp"
#include "os/errors.hpp"
#include "os/interrupt.hpp"
#include "output/progress.hpp"
#include "program/watched_run.hpp"
#include "timeline/traces/traces.hpp"

namespace launchbench::advise {
namespace {

constexpr std::size_t most_traces = 4096;
constexpr std::size_t most_left_out_named = 5;

void conclude(const Results& results, const fs::path& out, std::optional<int> exit_status,
              Console& console) {
  results.print(console);
  if (out.empty()) return;
  fs::create_directories(out);
  results.write(out, exit_status);
  console.line();
  console.paragraph("Results are in " + out.string(), Style::dim);
}

// A run's own folder may be written again, since it keeps all that the advice is made from.
void advise_on_a_run(const fs::path& folder, const fs::path& out, Console& console) {
  const bool is_another = fs::exists(out) && !fs::equivalent(folder, out);
  if (is_another && fs::exists(out / program::run_file))
    throw UsageError{out.string() + " holds another run; choose another --out"};
  const auto results_in = [](const fs::path& own) {
    Results results;
    results.add_run(program::read_run(own), read_costs(own));
    return results;
  };
  conclude(results_in(folder), out, program::exit_status_in(folder), console);
  if (!out.empty() && !fs::equivalent(folder, out) &&
      fs::is_regular_file(fs::symlink_status(folder / sources_file)))
    fs::copy_file(folder / sources_file, out / sources_file, fs::copy_options::overwrite_existing);
  for (int number = 2; !out.empty() && fs::is_directory(repetition_in(folder, number)); ++number) {
    const fs::path own = repetition_in(folder, number);
    fs::create_directories(repetition_in(out, number));
    results_in(own).write(repetition_in(out, number), program::exit_status_in(own));
  }
}

struct NamedTrace {
  fs::path path{};
  bool is_from_a_folder{false};
};

std::vector<NamedTrace> traces_named(const std::vector<std::string>& from) {
  std::vector<NamedTrace> traces;
  for (const fs::path given : from) {
    if (!fs::is_directory(given)) {
      traces.push_back({given, false});
      continue;
    }
    if (fs::exists(given / advice_file)) {
      throw UsageError{given.string() +
                       " holds advice, but not the timelines or traces that it was made from"};
    }
    const std::vector<fs::path> found = timeline::traces_in(given);
    if (found.empty()) {
      throw UsageError{given.string() +
                       " holds no timeline-*.jsonl, and no .json, .sqlite or .nsys-rep trace"};
    }
    for (const fs::path& path : found) traces.push_back({path, true});
  }
  if (traces.size() > most_traces)
    throw UsageError{
        fmt::format("that is {} traces, and the limit is {}", traces.size(), most_traces)};
  return traces;
}

void number_by_order(int order, timeline::Timeline& timeline) {
  timeline.process.rank = order;
  timeline.notes.push_back({"rank_by_order",
                            "The trace does not name its rank, so it is numbered by the order of "
                            "the files."});
}

void advise_on_traces(const Options& options, const fs::path& out, Console& console) {
  const std::vector<NamedTrace> traces = traces_named(options.from);
  // Nothing here could make the advice that is there again.
  if (fs::exists(out / advice_file) || fs::exists(out / program::run_file))
    throw UsageError{out.string() + " holds other advice; choose another --out"};
  Results results;
  std::vector<std::string> left_out;
  std::map<fs::path, int> order_of_writers;
  const bool has_one_writer = std::ranges::all_of(traces, [&](const NamedTrace& each) {
    return timeline::writer_of(each.path) == timeline::writer_of(traces.front().path);
  });
  int processes = 0;
  StatusLine status;
  for (const NamedTrace& trace : traces) {
    const auto show = [&](double share) {
      throw_if_interrupted();
      status.update([&] {
        const double done = static_cast<double>(&trace - traces.data()) + share;
        return fmt::format("Reading {}: {:.0f}% of {}", shorten(trace.path.filename().string(), 50),
                           100 * done / static_cast<double>(traces.size()),
                           counted(traces.size(), "file"));
      });
    };
    try {
      std::vector<timeline::Timeline> timelines =
          timeline::read_trace(trace.path, options.range, show);
      const auto next = static_cast<int>(order_of_writers.size());
      const int order =
          order_of_writers.try_emplace(timeline::writer_of(trace.path), next).first->second;
      if (!has_one_writer && timelines.size() == 1 && !timelines.front().process.rank)
        number_by_order(order, timelines.front());
      for (const timeline::Timeline& each : timelines)
        results.add(each, Costs::published(), fmt::format("trace-{}", processes++));
    } catch (const timeline::NoUsableTrace& error) {
      if (!trace.is_from_a_folder) throw;
      left_out.emplace_back(error.what());
    }
  }
  status.clear();
  if (results.empty()) throw UsageError{left_out.front()};
  for (std::size_t at = 0; at < std::min(left_out.size(), most_left_out_named); ++at)
    console.paragraph("Left out: " + left_out[at].substr(0, left_out[at].find(". Record")) + ".",
                      Style::warning);
  if (left_out.size() > most_left_out_named)
    console.paragraph(fmt::format("So are {} more.", left_out.size() - most_left_out_named),
                      Style::warning);
  conclude(results, out, std::nullopt, console);
}

}  // namespace

void advise_from_files(const Options& options, const fs::path& out, Console& console) {
  const auto is_a_run = [](const fs::path& path) { return timeline::holds_timelines(path); };
  if (std::ranges::none_of(options.from, is_a_run)) {
    // A packed export is unpacked into a temporary folder, which an interrupt must not leave.
    catch_interrupts();
    advise_on_traces(options, out, console);
    return;
  }
  if (options.from.size() > 1) throw UsageError{"--from takes one folder of results, or traces"};
  if (!options.range.empty())
    throw UsageError{"a stored run has only the --range that it was watched with"};
  advise_on_a_run(options.from.front(), out, console);
}

}  // namespace launchbench::advise
