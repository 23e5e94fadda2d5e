#include "run/journaled_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "os/errors.hpp"
#include "run/process_spread.hpp"

namespace launchbench {
namespace {

// Runs what the journal lacks of `part`. Its cases are those with these `indices` in the whole
// plan, and its repetitions are counted from `first_repetition`.
std::string run_part(Executor& executor, const Plan& part, const std::vector<std::size_t>& indices,
                     int first_repetition, Journal& journal) {
  auto start = Clock::now();
  const auto is_wanted = [&](std::size_t i, int repetition) {
    return journal.wants(indices[i], first_repetition + repetition);
  };
  const auto store = [&](std::size_t i, int repetition, Reply& reply) {
    const double seconds = seconds_since(std::exchange(start, Clock::now()));
    journal.append(indices[i], part.cases[i].name, first_repetition + repetition,
                   {std::move(reply.record), {seconds, reply.start_seconds, reply.retire}});
  };
  return executor.run(part, {.wanted = is_wanted,
                             .on_device = [&](const Device& device) { journal.set_device(device); },
                             .on_finished = store});
}

std::string run_further_rounds(Executor& executor, const Plan& plan, Journal& journal) {
  FurtherRounds rounds{plan.cases, plan.repetitions};
  const auto take_in = [&](int repetition) {
    for (std::size_t index = 0; index < plan.cases.size(); ++index) {
      if (const auto visit = journal.find(index, repetition)) rounds.add(index, *visit);
    }
  };
  for (int repetition = 0; repetition < plan.repetitions; ++repetition) take_in(repetition);
  for (int repetition = plan.repetitions; repetition < most_repetitions; ++repetition) {
    const std::vector<std::size_t> chosen = rounds.next();
    if (chosen.empty()) break;
    Plan round{.settings = plan.settings,
               .repetitions = 1,
               .timeout_s = plan.timeout_s,
               .title = fmt::format("Repetition {} of the least certain cases: ", repetition + 1)};
    round.settings.seed = plan.settings.seed * most_repetitions + static_cast<unsigned>(repetition);
    for (const std::size_t index : chosen) round.cases.push_back(plan.cases[index]);
    // The process that lists the GPUs keeps the driver started, which shortens each worker's start.
    if (std::ranges::any_of(round.cases, &Case::needs_gpu)) executor.devices(false);
    std::string gpu_problem = run_part(executor, round, chosen, repetition, journal);
    if (!gpu_problem.empty()) return gpu_problem;
    take_in(repetition);
  }
  return "";
}

void summarise_journal(const Plan& plan, const Journal& journal, FinishedRun& run) {
  Results& results = run.results = results_of(journal);
  std::vector<ProcessMedians> medians;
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
    const auto first_repetitions = static_cast<std::size_t>(plan.repetitions);
    if (plan.settings.adds_repetitions)
      medians.push_back(keep_those_that_count(records, first_repetitions));
    Summary& row = results.rows.emplace_back(summarise(subject, records, first_repetitions));
    allow_for_a_step_of_the_gpus_clock(row);
    const bool partial = row.measured() && std::ssize(records) < plan.repetitions;
    if (partial) row.warnings.insert(Warning::partial);
    if (partial || never_ran) results.complete = false;
  }
  if (plan.settings.adds_repetitions)
    widen_to_the_likely_reach(results.rows, likely_variances(plan.cases, medians));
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
    std::vector<std::size_t> all(plan.cases.size());
    std::iota(all.begin(), all.end(), 0);
    run.gpu_problem = run_part(executor, plan, all, 0, journal);
    if (run.gpu_problem.empty() && plan.settings.adds_repetitions)
      run.gpu_problem = run_further_rounds(executor, plan, journal);
  } catch (const NoGpu& problem) {
    run.gpu_problem = problem.what();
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
