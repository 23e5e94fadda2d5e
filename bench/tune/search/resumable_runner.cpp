#include "tune/search/resumable_runner.hpp"

#include "os/errors.hpp"

namespace launchbench::tune {

ResumableRunner::ResumableRunner(Executor& executor, Journal& journal, Plan settings,
                                 std::function<void()> on_step)
    : executor_{executor},
      journal_{journal},
      settings_{std::move(settings)},
      on_step_{std::move(on_step)} {}

void ResumableRunner::run(const std::vector<Entry>& entries, int repetitions, const Wanted& wanted,
                          const OnRecord& on_record) {
  Plan plan = settings_;
  plan.repetitions = repetitions;
  plan.joins_worker = plan.leaves_worker = true;
  for (const Entry& entry : entries) plan.cases.push_back(entry.subject);

  const auto must_run = [&](std::size_t index, int repetition) {
    if (wanted && !wanted(index, repetition)) return false;
    const auto known =
        journal_.find_pass(entries[index].subject.name, entries[index].pass, repetition);
    if (known) on_record(index, repetition, *known);
    return !known;
  };
  const auto keep = [&](std::size_t index, int repetition, const Reply& reply) {
    journal_.append_pass(entries[index].subject.name, entries[index].pass, repetition,
                         reply.record);
    on_record(index, repetition, reply.record);
    on_step_();
  };
  const std::string gpu_problem =
      executor_.run(plan, {.wanted = must_run,
                           .on_device = [&](const Device& device) { journal_.set_device(device); },
                           .on_finished = keep});
  if (!gpu_problem.empty()) throw NoGpu{gpu_problem};
}

Record ResumableRunner::run_once(const Entry& entry) {
  Record result;
  run({entry}, 1, nullptr, [&](std::size_t, int, const Record& record) { result = record; });
  return result;
}

void ResumableRunner::note(const Entry& entry, const Record& record) {
  if (!journal_.find_pass(entry.subject.name, entry.pass, 0))
    journal_.append_pass(entry.subject.name, entry.pass, 0, record);
}

}  // namespace launchbench::tune
