#include "cli/measuring.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "core/text.hpp"
#include "core/values.hpp"
#include "os/errors.hpp"
#include "output/progress.hpp"
#include "run/journal.hpp"
#include "run/worker_process.hpp"

namespace launchbench {
namespace {

constexpr double quick_budget_s = 0.01;
constexpr std::size_t max_failures_named = 5;

std::string run_with_journal(const Plan& plan, Journal& journal) {
  Progress progress{plan.cases.size() * static_cast<std::size_t>(plan.repetitions)};
  return supervise(
      plan, {.wanted = [&](std::size_t index, int round) { return journal.wants(index, round); },
             .on_device = [&](const Device& device) { journal.set_device(device); },
             .on_finished =
                 [&](std::size_t index, int round, const Reply& reply) {
                   journal.append(index, plan.cases[index].name, round, reply.record);
                 },
             .on_step = [&](bool ran) { progress.step(ran); }});
}

void summarise_journal(const Plan& plan, const Journal& journal, Measured& measured) {
  Results& results = measured.results;
  results = {.command = journal.header().command,
             .date = journal.header().date,
             .host = journal.header().host,
             .settings = plan.settings,
             .repetitions = plan.repetitions,
             .device = journal.device()};
  for (std::size_t index = 0; index < plan.cases.size(); ++index) {
    const Case& subject = plan.cases[index];
    auto records = journal.records(index);
    const bool never_ran = records.empty();
    if (never_ran) {
      const bool lacks_gpu = !measured.gpu_problem.empty();
      measured.left_without_gpu += lacks_gpu ? 1 : 0;
      records = {unmeasured(
          Outcome::skipped, subject.point.timer,
          lacks_gpu ? no_gpu_note(measured) : "the run was interrupted before this case")};
    }
    Summary& row = results.rows.emplace_back(summarise(subject, records));
    const bool partial = row.measured() && std::ssize(records) < plan.repetitions;
    if (partial) row.warnings.insert(Warning::partial);
    if (partial || never_ran) results.complete = false;
  }
}

}  // namespace

int device_number(const std::string& text) {
  const auto number = parse_integer(text);
  if (!number || *number < 0 || *number > 9999) {
    throw UsageError{fmt::format("--device takes a GPU's number, not '{}'", shorten(text))};
  }
  return static_cast<int>(*number);
}

const Device& pick_device(const std::vector<Device>& devices, int index) {
  if (index < std::ssize(devices)) return devices[static_cast<std::size_t>(index)];
  std::vector<std::string> valid;
  valid.reserve(devices.size());
  for (const Device& device : devices)
    valid.push_back(fmt::format("{} ({})", device.index, device.name));
  throw UsageError{
      fmt::format("there is no device {}; the valid ones are: {}", index, join(valid))};
}

Plan make_plan(const Options& options, std::vector<Case> cases, int device) {
  const bool quick = options.selection.quick;
  const Plan defaults;
  return {.cases = std::move(cases),
          .settings = {.device = device,
                       .budget_s = options.budget_s.value_or(quick ? quick_budget_s
                                                                   : defaults.settings.budget_s),
                       .seed = options.seed.value_or(defaults.settings.seed),
                       .quick = quick},
          .repetitions = options.repetitions.value_or(quick ? 1 : defaults.repetitions),
          .timeout_s = options.timeout_s.value_or(defaults.timeout_s)};
}

Measured measure(const Plan& plan, const Options& options, const fs::path& folder,
                 const std::map<std::size_t, Record>& decided) {
  const JournalHeader header = describe_run(options.command_line, options.selection, plan);
  Journal journal =
      options.resume ? Journal::resume(folder, header) : Journal::create(folder, header);
  if (journal.device()) journal.set_device(pick_device(probe_devices(false), plan.settings.device));
  Measured measured{.folder = folder};
  try {
    for (const auto& [index, record] : decided)
      journal.append(index, plan.cases[index].name, 0, record);
    measured.gpu_problem = run_with_journal(plan, journal);
  } catch (const Interrupted&) {
    measured.interrupted = true;
  } catch (const std::system_error& error) {
    throw std::runtime_error{fmt::format("{}. Finished cases are kept{}", error.what(),
                                         options.subcommand == Subcommand::run
                                             ? "; mend the cause and continue with --resume"
                                             : "")};
  }
  summarise_journal(plan, journal, measured);
  measured.lock = std::move(journal).release();
  return measured;
}

void save(const Measured& measured) {
  write_file(measured.folder / "results.json",
             [&](std::ostream& out) { write_json(measured.results, out); });
  write_file(measured.folder / "results.csv",
             [&](std::ostream& out) { write_csv(measured.results, out); });
  // This is how scripts/run learns which folders to plot.
  if (const auto log = environment("LAUNCHBENCH_FOLDER_LOG")) {
    std::ofstream{*log, std::ios::app} << measured.folder.string() << '\0';
  }
}

std::string no_gpu_note(const Measured& measured) {
  return "no usable GPU: " + measured.gpu_problem;
}

ExitCode conclude(const Measured& measured) {
  std::size_t failures = 0;
  for (const Summary& row : measured.results.rows) {
    if (is_failure(row.outcome) && ++failures <= max_failures_named) {
      complain(fmt::format("{} ({}): {}", printable(row.name), to_string(row.outcome),
                           shorten(row.note, 300)));
    }
  }
  if (failures > max_failures_named) {
    complain(fmt::format("and {} more failed", failures - max_failures_named));
  }
  if (measured.interrupted) {
    complain("interrupted; finished cases are saved in " + measured.folder.string());
    return exit_interrupted;
  }
  if (!measured.gpu_problem.empty()) {
    complain(fmt::format("{}; {} not run", no_gpu_note(measured),
                         counted(measured.left_without_gpu, "GPU case")));
  }
  if (failures > 0) return exit_failed;
  return measured.gpu_problem.empty() ? exit_ok : exit_no_gpu;
}

}  // namespace launchbench
