#include "gpu/execute.hpp"

#include "core/build_info.hpp"
#include "core/text.hpp"
#include "gpu/attached_tool.hpp"
#include "gpu/errors.hpp"
#include "gpu/gpu_context.hpp"
#include "gpu/trial_state.hpp"
#include "os/errors.hpp"

namespace launchbench {
namespace {

constexpr std::size_t max_note_columns = 2000;

Record run_body(const Case& subject, const Settings& settings, const Body& body) {
  const Range range{subject.name};
  TrialState state{subject, settings, {.timer = subject.point.timer}};
  state.enter("setup");
  Trial trial{state};
  try {
    body(trial);
    if (state.record.samples_ns.empty()) {
      throw CaseEnded{Outcome::failed, "the benchmark returned without measuring"};
    }
  } catch (const CaseEnded& ended) {
    state.record = unmeasured(ended.outcome, subject.point.timer, ended.what());
  }
  // A fault that is still on its way belongs to this case, not the next.
  if (GpuContext::current() != nullptr) finish_device();

  Record& record = state.record;
  if (record.outcome != Outcome::measured) return record;
  if (build_info().debug) record.warnings.insert(Warning::debug_build);
  if (const auto& tool = attached_tool()) {
    record.warnings.insert(Warning::tool_attached);
    record.note = "measured under " + *tool;
  }
  return record;
}

}  // namespace

Execution execute(const Case& subject, const Settings& settings, const Body& body) {
  const auto ended = [&](Outcome outcome, std::string_view note) {
    return Execution{unmeasured(outcome, subject.point.timer, shorten(note, max_note_columns)),
                     true};
  };
  try {
    return {run_body(subject, settings, body)};
  } catch (const NoGpu&) {
    throw;
  } catch (const CudaError& error) {
    // Such a case makes the first CUDA call itself, so it is the one to meet a missing GPU.
    if (subject.stage == Stage::fresh_process) GpuContext::open(settings.device);
    const bool context_lost =
        GpuContext::current() != nullptr && cudaDeviceSynchronize() != cudaSuccess;
    if (context_lost) return ended(Outcome::crashed, error.what());
    const bool beyond = dynamic_cast<const BeyondThisMachine*>(&error) != nullptr;
    return ended(beyond ? Outcome::skipped : Outcome::failed, error.what());
  } catch (const std::bad_alloc&) {
    return ended(Outcome::skipped, "it needs more host memory than there is");
  } catch (const std::exception& error) {
    return ended(Outcome::failed, error.what());
  } catch (...) {
    return ended(Outcome::failed, "the benchmark threw something that is not a std::exception");
  }
}

}  // namespace launchbench
