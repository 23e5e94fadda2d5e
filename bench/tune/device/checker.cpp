#include "tune/device/checker.hpp"

#include <fmt/format.h>

#include "cuda/errors.hpp"
#include "worker/trial_state.hpp"

namespace launchbench::tune {
namespace {

constexpr const char* on_wide_data =
    "on the second, signed and wider, data (if the kernel takes only positive values, give its "
    "inputs =random)";

}  // namespace

// On wide data NaN may be right, but every element must still be written.
void Checker::require_no_nan(bool wide) const {
  const auto described = launch_.description().outputs();
  const auto outputs = launch_.outputs();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (const auto problem = find_nan(described[i], outputs[i], wide)) wrong_result(*problem);
  }
}

std::optional<Mismatch> Checker::judge(bool wide, const std::function<void()>& run_again) {
  require_no_nan(wide);
  auto mismatch = reference_outputs_.judge(launch_, wide, run_again);
  if (mismatch && mismatch->unwritten) wrong_result(mismatch->problem);
  if (mismatch) mismatch->problem += " from " + reference_.description;
  return mismatch;
}

std::optional<Mismatch> Checker::run_and_judge(const DataSet& data) {
  reference_outputs_.learn(data.wide);
  const auto run = [&] { launch_.run_afresh(data); };
  run();
  return judge(data.wide, run);
}

// The reference ran on the usual poison, so an integer that neither writes differs.
DataSet Checker::first_data() const {
  DataSet first = reference_outputs_.data_set(false);
  first.other_poison = true;
  return first;
}

std::optional<Mismatch> Checker::first_mismatch() {
  const auto mismatch = run_and_judge(first_data());
  return mismatch ? mismatch : wide_mismatch();
}

std::optional<Mismatch> Checker::wide_mismatch() {
  if (!reference_.uses_wide_data) return std::nullopt;
  try {
    auto mismatch = run_and_judge(reference_outputs_.data_set(true));
    if (mismatch) mismatch->problem += fmt::format(", {}", on_wide_data);
    return mismatch;
  } catch (const CaseEnded& ended) {
    throw CaseEnded{ended.outcome, fmt::format("{}, {}", ended.what(), on_wide_data)};
  } catch (const BeyondThisMachine&) {
    throw;
  } catch (const CudaError& error) {
    throw CudaError{fmt::format("{}, {},", error.what(), on_wide_data), "the kernel",
                    SourceLine::current()};
  }
}

void Checker::require_right() {
  if (const auto mismatch = first_mismatch()) wrong_result(mismatch->problem);
}

void Checker::require_right_on_first_data(const std::function<void(const DataSet&)>& run) {
  reference_outputs_.learn(false);
  run(first_data());
  launch_.require_no_stray_write();
  if (const auto mismatch = judge(false, [] {})) wrong_result(mismatch->problem);
}

void Checker::require_right_on_wide_data() {
  if (const auto mismatch = wide_mismatch()) wrong_result(mismatch->problem);
}

void Checker::require_right_after_timing(const CarriedState& state) {
  const auto launch_as_timed = [&](bool on_poison) {
    run_alone([&](cudaStream_t stream) {
      if (const StreamCall prepare = state.preparation()) prepare(stream);
      if (on_poison) state.poison_outputs(stream);
      launch_.launch(stream);
    });
  };
  try {
    launch_.require_no_stray_write();
    for (const bool on_poison : {false, true}) {
      if (on_poison) launch_as_timed(true);
      const auto mismatch = judge(false, [&] {
        launch_.run_afresh(reference_outputs_.data_set(false));
        launch_as_timed(on_poison);
      });
      if (mismatch) wrong_result(mismatch->problem);
    }
  } catch (const CaseEnded& ended) {
    throw CaseEnded{
        Outcome::failed,
        fmt::format(
            "right at first, but not after other launches, so it has a race or keeps state; {}",
            ended.what())};
  }
}

Examination Checker::examine(bool wide) {
  DataSet data = reference_outputs_.data_set(wide);
  launch_.run_afresh(data);
  require_no_nan(wide);
  Examination examination = reference_outputs_.examine(wide);
  data.other_poison = !wide;
  const auto mismatch = run_and_judge(data);
  if (mismatch && !wide && mismatch->in_poisoned_integers) {
    wrong_result(
        fmt::format("two launches differ: {} (if the kernel adds to it, give it a fill: =zeros)",
                    mismatch->problem));
  }
  examination.repeatable = !mismatch;
  return examination;
}

}  // namespace launchbench::tune
