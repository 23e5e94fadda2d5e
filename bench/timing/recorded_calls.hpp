// Makes calls while CUPTI records, and hands out each one's spans.
#pragma once

#include <optional>
#include <vector>

#include "cupti/coverage.hpp"
#include "cupti/recorder.hpp"
#include "timing/gated_calls.hpp"

namespace launchbench {

struct RecordedCall {
  std::vector<cupti::Span> spans{};
  /// False if it was to wait behind the gate, and that timed out.
  bool was_held{true};
  /// These two are for a call that was held between events.
  std::optional<cupti::Window> window{};
  double waited_ns{0};  ///< By the host, from the call's return until the device was idle.
};

/// One batch of calls. Each leaves the device idle.
class RecordedCalls {
 public:
  RecordedCalls(Runner& runner, cupti::Recorder& recorder, bool keeps_origins);
  RecordedCalls(const RecordedCalls&) = delete;
  RecordedCalls& operator=(const RecordedCalls&) = delete;
  ~RecordedCalls() { recorder_.abandon_batch(); }

  void add(GatedCalls& gate);
  /// `events` must use the gate.
  void add_between(GatedEvents& events);

  struct Batch {
    std::vector<RecordedCall> calls{};
    std::vector<cupti::Origin> origins{};
  };
  /// Throws if CUPTI has lost records.
  Batch finish();

 private:
  struct Made {
    bool was_held{true};
    std::optional<double> between_events_ns{};
    double waited_ns{0};
  };

  Runner& runner_;
  cupti::Recorder& recorder_;
  std::vector<Made> made_;
  /// Four for each call: two around its gate, and two around the call itself.
  std::vector<std::uint32_t> marks_;
};

}  // namespace launchbench
