#include "tune/tuning.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/digest.hpp"
#include "core/text.hpp"
#include "os/errors.hpp"
#include "output/results.hpp"
#include "tune/job/axes.hpp"
#include "tune/verdict/follow_up.hpp"
#include "tune/verdict/report.hpp"
#include "tune/verdict/swap_file.hpp"
#include "tune/verdict/verdict_files.hpp"

namespace launchbench::tune {
namespace {

constexpr double least_compile_limit_s = 10;

// A sweep that could never run is the first thing to say, even without a GPU.
void require_listable(const Experiment& experiment) {
  for (const auto& variant : experiment.variants()) {
    if (experiment.options().is_guided() || variant->uses(sm_count_name)) continue;
    if (variant->sweep().configurations().empty())
      throw UsageError{"--where leaves no configuration"};
  }
}

Device gpu_for(const Experiment& experiment, Executor& executor, int device) {
  try {
    return find_device(executor, device);
  } catch (const NoGpu& problem) {
    require_listable(experiment);
    if (experiment.options().dry_run)
      throw UsageError{"with no GPU, --dry-run needs --arch, such as sm_90"};
    throw NoGpu{std::string{problem.what()} +
                "; --dry-run --arch sm_90 checks the sweep without one"};
  }
}

Target choose_target(const Experiment& experiment, Executor& executor, int device) {
  const std::string& asked = experiment.options().architecture;
  const int asked_capability = asked.empty() ? 0 : capability_in(asked);
  if (!asked.empty() && experiment.options().dry_run)
    return {asked, typical_gpu(asked_capability), true};
  const Device gpu = gpu_for(experiment, executor, device);
  if (asked.ends_with('a') && asked_capability != gpu.capability)
    throw UsageError{fmt::format("code for {} does not run on sm_{}", asked, gpu.capability)};
  const std::string plain = fmt::format("sm_{}", gpu.capability);
  return {!asked.empty() ? asked : plain + (has_own_target(plain) ? "a" : ""), gpu};
}

Seconds compile_limit_for(const Options& options) {
  if (!options.timeout_s) return default_compile_limit;
  return Seconds{std::max(*options.timeout_s, least_compile_limit_s)};
}

std::string question_for(const Experiment& experiment) {
  if (experiment.has_named_variants()) return "Which variant, in which configuration, is fastest?";
  const Binary* binary = experiment.first_binary(*experiment.variants().front());
  return fmt::format("Which configuration of {} is fastest?",
                     binary != nullptr ? binary->kernel.signature() : experiment.family);
}

}  // namespace

Tuning::Tuning(const Options& options, Plan settings, Executor& executor)
    : settings_{std::move(settings)},
      executor_{executor},
      experiment_{options},
      search_{experiment_, executor, settings_},
      standings_{experiment_, run_.results.rows} {
  if (!options.is_guided() && (options.max_configurations || options.max_time_s))
    throw UsageError{"--max-configs and --max-time need --search guided"};
}

void Tuning::prepare() {
  const Target target = choose_target(experiment_, executor_, settings_.settings.device);
  experiment_.start(target, compile_limit_for(experiment_.options()));
  search_.prepare();
}

bool Tuning::has_failures() const {
  return std::ranges::any_of(experiment_.candidates, [](const Candidate& candidate) {
    return candidate.decided && is_failure(candidate.decided->outcome);
  });
}

// This only keeps one job from resuming another. Each record is tied to its own code and data.
JournalHeader Tuning::header_for(const JournalOptions& options) const {
  Digest job = Digest{}
                   .add(experiment_.family)
                   .add(experiment_.options().search)
                   .add(experiment_.options().timer);
  for (const auto& variant : experiment_.variants()) {
    job.add(variant->name())
        .add(variant->options().arguments)
        .add(join(variant->options().constraints));
    for (const AxisValues& axis : variant->sweep().dimensions())
      job.add(axis.name).add(join(axis.values));
  }
  JournalHeader header = describe_run(options.command_line, options.selection, settings_);
  header.cases = job.text();
  return header;
}

void Tuning::run(const JournalOptions& options, const std::function<void()>& on_start) {
  Journal journal = open_journal(executor_, header_for(options), options);
  run_.folder = options.folder;
  try {
    if (on_start) on_start();
    search_.run(journal);
  } catch (const Interrupted&) {
    run_.interrupted = true;
  } catch (const NoGpu& problem) {
    run_.gpu_problem = problem.what();
  } catch (const std::system_error& error) {
    throw write_failure(error, options);
  }
  run_.results = results_of(journal);
  run_.results.questions[experiment_.family] = question_for(experiment_);
  run_.lock = std::move(journal).release();
  standings_.is_final = run_.results.complete = !run_.interrupted && run_.gpu_problem.empty();
  standings_.device = run_.results.device.value_or(experiment_.services().target.gpu);
  rank_problems(standings_,
                run_.interrupted ? "the run was interrupted before this case" : run_.no_gpu_note());
  run_.left_without_gpu = static_cast<std::size_t>(
      std::ranges::count(run_.results.rows, run_.no_gpu_note(), &Summary::note));

  try {
    if (standings_.is_final) follow_up(executor_, standings_, settings_);
  } catch (const Interrupted&) {
    run_.interrupted = true;
  }
  save_all();
}

void Tuning::save_all() {
  run_.results.tuning_json = tuning_json(standings_);
  save(run_);
  write_file(run_.folder / "verdict.txt", [&](std::ostream& out) {
    Console file{out, false};
    print_verdicts(standings_, file);
  });
  for (const auto& [name, contents] :
       {std::pair{"best.json", &best_json}, {"best.h", &best_header}}) {
    // A build must not read the winner of half a search, nor one from before it was resumed.
    if (standings_.is_final) {
      write_file(run_.folder / name, contents(standings_));
    } else {
      fs::remove(run_.folder / name);
    }
  }
  if (standings_.is_final && experiment_.options().captured)
    write_swap_file(standings_, run_.folder);
}

Plan Tuning::plan() const {
  Plan plan = settings_;
  for (const Candidate* candidate : standings_.candidates)
    plan.cases.push_back(experiment_.case_for(*candidate, candidate->request, experiment_.timer()));
  return plan;
}

}  // namespace launchbench::tune
