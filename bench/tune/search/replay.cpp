#include "tune/search/replay.hpp"

#include <fmt/format.h>

#include "base/kernel_name.hpp"
#include "core/text.hpp"
#include "tune/candidates/captured_launch.hpp"
#include "tune/job/stored_capture.hpp"

namespace launchbench::tune {
namespace {

// Each replay copies all of the memory to the GPU and back, and compares it on the host.
constexpr double seconds_for_each_byte = 200.0 / (1U << 30U);

void remark_on_variables(const capture_format::Capture& capture,
                         std::vector<std::string>& remarks) {
  std::vector<std::string> changed;
  for (const capture_format::Memory& variable : capture.variables) {
    if (variable.before != variable.after)
      changed.push_back(name_without_parameters(variable.symbol));
  }
  if (changed.empty()) return;
  remarks.push_back("these variables are restored before each launch, but not compared after it: " +
                    shorten(join(changed), 200));
}

}  // namespace

std::vector<std::string> replay_capture(Experiment& experiment, Executor& executor, Plan settings) {
  CapturedLaunch& captured = *experiment.options().captured;
  const Candidate own = experiment.captured_candidate();
  if (own.decided)
    throw std::runtime_error{"the captured launch cannot run here: " + own.decided->note};
  settings.repetitions = 1;
  settings.timeout_s +=
      seconds_for_each_byte * static_cast<double>(bytes_in(captured.stored().allocations));
  const auto ask = [&](Request::Task task) {
    Request request = own.request;
    request.task = task;
    request.scratch = experiment.services().new_folder();
    settings.cases = {make_case("tune/replay", {.timer = Timer::host}, Needs::gpu)};
    settings.cases.front().body = body_key;
    settings.cases.front().payload = encode(request);
    return collect(executor, settings).front().front();
  };

  std::vector<std::string> remarks;
  Record record = ask(Request::Task::probe);
  if (record.outcome != Outcome::measured) {
    remarks.push_back(
        fmt::format("the kernel did not run on disturbed memory ({}), so only what it changed in "
                    "the program counts as output",
                    record.note));
    captured.may_miss_outputs = true;
    record = ask(Request::Task::prove);
  }
  if (record.outcome != Outcome::measured) {
    throw std::runtime_error{
        fmt::format("the captured launch does not replay ({}). If it faulted, it uses memory that "
                    "could not be found; pass that as a parameter, or use --args",
                    record.note)};
  }
  const Replayed& replayed = captured.replayed.emplace(decode_replayed(record.answer));
  if (!replayed.problem.empty())
    throw std::runtime_error{"the replay does not give the program's output: " + replayed.problem};
  if (!replayed.is_exact)
    remarks.emplace_back(
        "the replay gives the program's output within the tolerance, but not bit for bit, as when "
        "atomics reorder");
  remark_on_variables(captured.stored(), remarks);
  return remarks;
}

}  // namespace launchbench::tune
