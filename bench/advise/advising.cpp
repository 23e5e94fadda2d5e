#include "advise/advising.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "advise/capture_commands.hpp"
#include "advise/injected_program.hpp"
#include "advise/recordings.hpp"
#include "advise/report.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"
#include "os/clock.hpp"
#include "os/errors.hpp"
#include "os/interrupt.hpp"
#include "trace/chrome_trace.hpp"

namespace launchbench::advise {
namespace {

constexpr const char* costs_file = "costs.json";
// For each process to save its last recording, after --duration.
constexpr Seconds saving_time{0.3};

ForegroundProgram start(const Options& options, const fs::path& folder,
                        const std::string& wait_mode) {
  const auto in_ns = [](double seconds) { return static_cast<std::int64_t>(seconds * 1e9); };
  const std::int64_t from_ns = posix_clock_ns(CLOCK_MONOTONIC) + in_ns(options.delay_s.value_or(0));
  const record::Orders orders{fs::absolute(folder),
                              options.range,
                              from_ns,
                              options.duration_s ? from_ns + in_ns(*options.duration_s) : 0,
                              wait_mode,
                              cupti_paths()};
  return start_injected(options.command, record::orders_variable, dump(orders));
}

// A GPU's costs, by its UUID.
using CostsByGpu = std::map<std::string, std::map<std::string, double>>;

// Prints first, so that a full disk costs only the files.
void report(const Recordings& recordings, const CostsByGpu& costs, const fs::path& out,
            const std::string& command, Console& console) {
  Json processes = Json::array();
  std::map<fs::path, std::vector<TraceEvent>> timelines;
  for (const auto& [path, recording] : recordings) {
    const auto own = costs.find(recording.gpu.uuid);
    const Analysis analysis =
        analyse(recording, own == costs.end() ? std::nullopt : std::optional<Costs>{own->second});
    console.line();
    console.paragraph(fmt::format("launchbench advise: {}{}", recording.program,
                                  recording.gpu.name.empty() ? "" : " on " + recording.gpu.name),
                      Style::dim);
    print(analysis, console);
    print_capture_commands(analysis, command, console);
    processes.push_back(as_json(analysis));
    processes.back()["recording"] = path.filename();
    if (analysis.busy_ns)
      timelines[replace_all(path.filename(), "recording-", "step-")] = timeline_of(*analysis.loop);
  }
  if (out.empty()) return;
  write_file(out / "advice.json",
             dump({{"format_version", record::format_version}, {"processes", processes}}));
  for (const auto& timeline : timelines) {
    write_file(out / timeline.first, [&](std::ostream& file) {
      ChromeTrace trace{file};
      trace.add(timeline.second);
      trace.close();
    });
  }
  console.line();
  console.paragraph("Results are in " + out.string(), Style::dim);
}

std::string as_typed(const std::vector<std::string>& command) {
  std::vector<std::string> words(command.size());
  std::ranges::transform(command, words.begin(), quoted_for_shell);
  return join(words, " ");
}

void conclude(const Options& options, const fs::path& folder, Executor& executor, bool has_ended,
              Console& console) {
  Recordings recordings = read_recordings(folder);
  if (recordings.empty()) {
    console.paragraph(
        "launchbench advise: nothing was recorded. The program did not start CUDA, or " +
            folder.string() + " could not be written.",
        Style::warning);
    return;
  }
  CostsByGpu costs;
  for (auto& [path, recording] : recordings) {
    for (record::Loop& loop : recording.loops) name_sites(loop);
    const record::Loop* loop = main_loop(recording);
    if (loop == nullptr || !loop->is_traced || costs.contains(recording.gpu.uuid)) continue;
    try {
      costs[recording.gpu.uuid] = costs_of(recording.gpu.uuid, executor, has_ended).medians();
    } catch (const std::runtime_error& error) {
      console.paragraph(
          fmt::format("Nothing is predicted, for want of this machine's costs: {}.", error.what()),
          Style::warning);
    }
  }
  report(recordings, costs, folder, as_typed(options.command), console);
  write_file(folder / costs_file, dump(costs));
  for (const auto& [path, recording] : recordings) write_file(path, dump(recording));
}

void try_waits(const Options& options, const fs::path& folder, Console& console) {
  Table table{{{"wait mode", true}, {"step"}, {"CPU"}}};
  Json rows = Json::array();
  for (const char* mode : {"spin", "yield", "block"}) {
    fs::create_directories(folder / mode);
    ForegroundProgram program = start(options, folder / mode, mode);
    if (program.exit_status(true) != 0)
      throw std::runtime_error{fmt::format("the program failed in wait mode {}", mode)};
    for (const auto& [path, recording] : read_recordings(folder / mode)) {
      const record::Loop* loop = main_loop(recording);
      if (loop == nullptr || loop->step_ns.empty()) continue;
      // A program that sets its own mode overrides ours.
      if (recording.gpu.blocks_in_waits != (std::string{mode} == "block")) {
        table.add({mode, "the program sets its own mode", ""});
        continue;
      }
      table.add({mode, format_duration(median(loop->step_ns)),
                 fmt::format("{:.0f}%", 100 * loop->cpu_share)});
      rows.push_back({{"mode", mode},
                      {"step_ns", median(loop->step_ns)},
                      {"cpu_percent", 100 * loop->cpu_share}});
    }
  }
  console.line();
  table.print(console);
  write_file(folder / "waits.json", dump(rows));
}

// Whether the program ended before the window did.
bool wait_for_the_window(const Options& options, ForegroundProgram& program) {
  if (!options.duration_s) return program.exit_status(true).has_value();
  const auto end = after(Seconds{options.delay_s.value_or(0) + *options.duration_s} + saving_time);
  while (!program.exit_status(false) && Clock::now() < end)
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  return program.exit_status(false).has_value();
}

}  // namespace

int watch_and_advise(const Options& options, const fs::path& folder, Executor& executor,
                     Console& console) {
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const std::exception& error) {
      console.paragraph(std::string{"launchbench advise: "} + error.what(), Style::warning);
    }
  };
  if (fs::exists(folder) && !fs::is_empty(folder))
    throw UsageError{folder.string() + " is not empty; choose another --out"};
  std::error_code error;
  if (fs::create_directories(folder, error); error)
    throw UsageError{fmt::format("cannot make {}: {}", folder.string(), error.message())};
  // The GPU will not be idle when the advice is due.
  if (options.duration_s) attempt([&] { costs_of("", executor, true); });

  ForegroundProgram program = [&] {
    try {
      return start(options, folder, "");
    } catch (const std::runtime_error&) {
      fs::remove(folder, error);
      throw;
    }
  }();
  const bool has_ended = wait_for_the_window(options, program);
  // The program may have closed a pipe or filled a disk that we share with it.
  const auto on_broken_pipe = std::signal(SIGPIPE, SIG_IGN);
  const auto on_large_file = std::signal(SIGXFSZ, SIG_IGN);
  if (has_ended) catch_interrupts();
  attempt([&] { conclude(options, folder, executor, has_ended, console); });
  const int status = program.exit_status(true).value_or(1);
  if (options.try_waits && status == 0 && !was_interrupted()) {
    std::signal(SIGPIPE, on_broken_pipe);
    std::signal(SIGXFSZ, on_large_file);
    attempt([&] { try_waits(options, folder, console); });
  }
  return status;
}

void advise_again(const fs::path& from, const fs::path& out, Console& console) {
  const Recordings recordings = read_recordings(from);
  if (recordings.empty()) throw UsageError{from.string() + " holds no recording-*.json"};
  CostsByGpu costs;
  try {
    if (fs::exists(from / costs_file)) read_json(from / costs_file).get_to(costs);
  } catch (const Json::exception& error) {
    throw UsageError{
        fmt::format("{} is damaged: {}", (from / costs_file).string(), shorten(error.what(), 160))};
  }
  if (costs.empty())
    console.paragraph("Nothing is predicted: the folder holds no costs.", Style::warning);
  if (!out.empty()) fs::create_directories(out);
  report(recordings, costs, out, "PROGRAM ARGUMENTS", console);
}

}  // namespace launchbench::advise
