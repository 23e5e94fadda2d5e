#include "run/journaled_run.hpp"

#include <fmt/format.h>

#include "os/errors.hpp"

namespace launchbench {
namespace {

Observer writing_to(Journal& journal, const Plan& plan) {
  return {
      .wanted = [&](std::size_t index, int repetition) { return journal.wants(index, repetition); },
      .on_device = [&](const Device& device) { journal.set_device(device); },
      .on_finished =
          [&](std::size_t index, int repetition, const Reply& reply) {
            journal.append(index, plan.cases[index].name, repetition, reply.record);
          }};
}

void summarise_journal(const Plan& plan, const Journal& journal, FinishedRun& run) {
  Results& results = run.results = results_of(journal);
  for (std::size_t index = 0; index < plan.cases.size(); ++index) {
    const Case& subject = plan.cases[index];
    auto records = journal.records(index);
    const bool never_ran = records.empty();
    if (never_ran) {
      const bool lacks_gpu = !run.gpu_problem.empty();
      run.left_without_gpu += lacks_gpu ? 1 : 0;
      records = {
          unmeasured(Outcome::skipped, subject.point.timer,
                     lacks_gpu ? run.no_gpu_note() : "the run was interrupted before this case")};
    }
    Summary& row = results.rows.emplace_back(summarise(subject, records));
    const bool partial = row.measured() && std::ssize(records) < plan.repetitions;
    if (partial) row.warnings.insert(Warning::partial);
    if (partial || never_ran) results.complete = false;
  }
}

}  // namespace

Journal open_journal(Executor& executor, const JournalHeader& header,
                     const JournalOptions& options) {
  Journal journal = options.resume ? Journal::resume(options.folder, header)
                                   : Journal::create(options.folder, header);
  // This refuses to go on with another GPU, even if no case is left to run.
  if (journal.device()) journal.set_device(find_device(executor, header.settings.device));
  return journal;
}

Results results_of(const Journal& journal) {
  const JournalHeader& header = journal.header();
  return {.command = header.command,
          .date = header.date,
          .host = header.host,
          .settings = header.settings,
          .repetitions = header.repetitions,
          .device = journal.device()};
}

std::runtime_error write_failure(const std::system_error& error, const JournalOptions& options) {
  return std::runtime_error{
      fmt::format("{}. Finished cases are kept{}", error.what(), options.advice_on_write_error)};
}

FinishedRun run_with_journal(Executor& executor, const Plan& plan, const JournalOptions& options) {
  Journal journal =
      open_journal(executor, describe_run(options.command_line, options.selection, plan), options);
  FinishedRun run{.folder = options.folder};
  try {
    run.gpu_problem = executor.run(plan, writing_to(journal, plan));
  } catch (const Interrupted&) {
    run.interrupted = true;
  } catch (const std::system_error& error) {
    throw write_failure(error, options);
  }
  summarise_journal(plan, journal, run);
  run.lock = std::move(journal).release();
  return run;
}

}  // namespace launchbench
