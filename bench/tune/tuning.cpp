#include "tune/tuning.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "os/errors.hpp"
#include "output/results.hpp"
#include "run/journal.hpp"
#include "tune/search/references.hpp"
#include "tune/verdict/doubts.hpp"
#include "tune/verdict/report.hpp"

namespace launchbench::tune {
namespace {

constexpr double least_compile_limit_s = 10;

// "sm_90", "sm_90a" and "sm_100f" are 90, 90 and 100.
int capability_in(const std::string& architecture) {
  const auto digits = architecture.substr(0, architecture.find_first_of("af"));
  const auto number = digits.starts_with("sm_") ? parse_integer(digits.substr(3)) : std::nullopt;
  if (!number || *number < 50 || *number > 999 || architecture.size() > digits.size() + 1) {
    throw UsageError{
        fmt::format("--arch takes a name such as sm_90, not '{}'", shorten(architecture))};
  }
  return static_cast<int>(*number);
}

void require_runs_on(int built_for, int capability) {
  if (built_for / 10 == capability / 10 && built_for <= capability) return;
  throw UsageError{fmt::format("code for sm_{} does not run on sm_{}", built_for, capability)};
}

struct Target {
  std::string architecture;  ///< What to compile for.
  int capability;            ///< What it must run on.
};

int capability_of_gpu(Executor& executor, int device, bool dry_run) {
  try {
    return find_device(executor, device).capability;
  } catch (const NoGpu& problem) {
    if (dry_run) throw UsageError{"with no GPU, --dry-run needs --arch, such as sm_90"};
    throw NoGpu{std::string{problem.what()} +
                "; --dry-run --arch sm_90 checks the sweep without one"};
  }
}

Target choose_target(const Options& options, Executor& executor, int device) {
  const std::string& asked = options.architecture;
  if (asked.empty()) {
    const int capability = capability_of_gpu(executor, device, options.dry_run);
    const std::string plain = fmt::format("sm_{}", capability);
    return {has_own_target(plain) ? plain + "a" : plain, capability};
  }
  const int asked_capability = capability_in(asked);
  if (options.dry_run) return {asked, asked_capability};
  const int capability = capability_of_gpu(executor, device, false);
  if (asked.ends_with('a') && asked_capability != capability) {
    throw UsageError{fmt::format("code for {} does not run on sm_{}", asked, capability)};
  }
  return {asked, capability};
}

}  // namespace

Tuning::Tuning(const Options& options, Plan settings, Executor& executor)
    : settings_{std::move(settings)}, executor_{executor}, experiment_{options} {
  const Target target = choose_target(options, executor, settings_.settings.device);
  experiment_.prepare(target.architecture,
                      Seconds{std::max(settings_.timeout_s, least_compile_limit_s)});
  require_runs_on(experiment_.first_variant().architecture, target.capability);
}

bool Tuning::has_failures() const {
  return std::ranges::any_of(experiment_.candidates, [](const Candidate& candidate) {
    return candidate.decided && is_failure(candidate.decided->outcome);
  });
}

Tuned Tuning::run(const JournalOptions& journal) {
  // Found before the references, which may take long.
  require_no_results(journal.folder);
  Tuned tuned{.plan = settings_};
  tuned.remarks = establish_references(executor_, experiment_, settings_);

  std::map<std::size_t, Record> decided;
  for (const Candidate& candidate : experiment_.candidates) {
    if (candidate.decided) decided[tuned.plan.cases.size()] = *candidate.decided;
    tuned.plan.cases.push_back(experiment_.case_for(candidate, candidate.job, experiment_.timer()));
  }
  tuned.run = run_with_journal(executor_, tuned.plan, journal, decided);
  Results& results = tuned.run.results;
  results.questions[experiment_.family] = fmt::format(
      "Which configuration of {} is fastest?", experiment_.first_variant().kernel.signature());

  for (std::size_t i = 0; i < results.rows.size(); ++i)
    annotate(results.rows[i], experiment_.candidates[i], results.device);

  const bool cut_short = tuned.run.interrupted || !tuned.run.gpu_problem.empty();
  if (!cut_short) tuned.verdicts = rank_problems(experiment_, results.rows);
  save(tuned.run);
  if (cut_short) return tuned;

  follow_up(executor_, experiment_, results.rows, tuned.verdicts, settings_);
  write_file(journal.folder / "verdict.txt", [&](std::ostream& out) {
    Console file{out, false};
    print_verdicts(experiment_, results.rows, tuned.verdicts, file);
  });
  return tuned;
}

}  // namespace launchbench::tune
