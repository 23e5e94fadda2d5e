#pragma once

#include "tune/device/carried_state.hpp"
#include "tune/device/reference_outputs.hpp"

namespace launchbench::tune {

/// The checks of one launch against its reference. Each ends the case for an output that is wrong
/// whatever the reference says: unwritten, NaN or out of bounds.
class Checker {
 public:
  Checker(ReadyLaunch& launch, ReferenceOutputs& reference_outputs, const Reference& reference)
      : launch_{launch}, reference_outputs_{reference_outputs}, reference_{reference} {}

  /// Runs afresh on each set of data, and gives the first difference from the reference.
  std::optional<Mismatch> first_mismatch();
  /// Ends the case for such a difference.
  void require_right();
  /// The same for one set of data, where `run` resets the launch to them and launches it once.
  void require_right_on_first_data(const std::function<void(const DataSet&)>& run);
  void require_right_on_wide_data();
  /// Ends the case unless the last timed launch was right, and so is one more on poisoned outputs.
  void require_right_after_timing(const CarriedState& state);
  /// For a launch that is its own reference.
  Examination examine(bool wide);

 private:
  [[nodiscard]] DataSet first_data() const;
  std::optional<Mismatch> wide_mismatch();
  std::optional<Mismatch> run_and_judge(const DataSet& data);
  std::optional<Mismatch> judge(bool wide, const std::function<void()>& run_again);
  void require_no_nan(bool wide) const;

  ReadyLaunch& launch_;
  ReferenceOutputs& reference_outputs_;
  const Reference& reference_;
};

}  // namespace launchbench::tune
