// The `kernel` timer. It reads CUPTI's records, and checks them against events and the host's
// clock, since some work leaves no record.
#include <algorithm>

#include "core/statistics.hpp"
#include "timing/kernel_list.hpp"
#include "timing/recorded_calls.hpp"
#include "timing/stopwatch.hpp"

namespace launchbench {
namespace {

// Well within what the recorder holds, even if later calls launch more than earlier ones.
constexpr std::size_t spans_per_batch = 100'000;
// Noise only lengthens a reading, so records are doubted only if they fall short every time.
constexpr std::size_t calls_to_confirm = 4;
// A batch's first launch can be so slow to return that its work ends unnoticed meanwhile.
constexpr std::size_t calls_checked = 2;
// A call that itself waits for the GPU sits this out, so the check does not hold it for long.
constexpr double checking_hold_ns = 1e6;
constexpr double longest_checking_hold_ns = 20e6;

std::vector<cupti::Span> holes_of(const RecordedCall& call) {
  return call.window ? cupti::holes_in(*call.window, call.spans) : std::vector<cupti::Span>{};
}

bool has_holes(const RecordedCall& call) {
  return !holes_of(call).empty();
}

double unexplained_wait_of(const RecordedCall& call) {
  return call.window ? cupti::unexplained_wait_ns(*call.window, call.spans, call.waited_ns) : 0;
}

class KernelStopwatch : public Stopwatch {
 public:
  KernelStopwatch(Runner& runner, cupti::Recorder& recorder, const Estimate& estimate,
                  const MeasureOptions& options, bool gated)
      : runner_{runner},
        recorder_{recorder},
        estimate_{estimate},
        counts_gaps_{options.counts_gaps},
        gate_{runner.gpu(), estimate, gated && options.counts_gaps} {
    if (options.names_kernels) kernels_.emplace();
    const double hold_ns = checking_hold_ns + 2 * estimate.enqueue_ns;
    if (gated)
      events_.emplace(runner.gpu(), estimate, true, std::min(hold_ns, longest_checking_hold_ns));
    // This clears out the warm-up's records, but makes the next launch take about a millisecond.
    if (!options.is_warm) recorder_.end_batch();
  }

  void take(std::size_t count, std::vector<double>& samples_ns) override {
    const std::size_t calls = std::min(count, most_calls_);
    const bool is_checking = events_ && !has_unrecorded_work_;
    const bool had_given_up = gate_.gave_up();
    const RecordedCalls::Batch batch = record(calls, has_unrecorded_work_ ? calls : calls_checked);
    if (is_checking) check_records(std::span{batch.calls}.first(std::min(calls, calls_checked)));

    // Samples that were taken in different ways are never mixed.
    if ((is_checking && has_unrecorded_work_) || gate_.gave_up() != had_given_up) {
      samples_ns.clear();
      busy_ns_.clear();
      return;
    }
    std::size_t spans = 1;
    for (const RecordedCall& call : batch.calls) {
      spans += call.spans.size();
      if (is_usable(call)) samples_ns.push_back(read(call, batch.origins));
    }
    most_calls_ = std::max<std::size_t>(calls * spans_per_batch / spans, 1);
  }

  void annotate(Measurement& measurement) const override {
    const auto operations = static_cast<double>(runner_.work().operations);
    if (kernels_) kernels_->annotate(measurement);
    if (has_unrecorded_work_) {
      measurement.warnings.insert(Warning::unrecorded_work);
      measurement.metrics["unrecorded_ns"] = median(unrecorded_ns_) / operations;
    }
    if (!counts_gaps_) return;
    measurement.metrics["busy_ns"] = median(busy_ns_) / operations;
    measurement.metrics["operations"] = static_cast<double>(operations_);
    // A single operation has no gap for the host to widen.
    if (gate_.gave_up() && operations_ > 1) measurement.warnings.insert(Warning::gate_opened);
  }

  [[nodiscard]] double resolution_ns() const override { return runner_.gpu().device().tick_ns; }

 private:
  // The first `between_events` of the calls are also timed by events, while that is possible.
  RecordedCalls::Batch record(std::size_t calls, std::size_t between_events) {
    RecordedCalls recorded{runner_, recorder_, kernels_.has_value()};
    for (std::size_t i = 0; i < calls; ++i) {
      if (i < between_events && events_ && !events_->gave_up()) {
        recorded.add_between(*events_);
      } else if (has_unrecorded_work_) {
        throw std::runtime_error{
            "part of the call's work leaves no record, and the gate cannot hold the call; use the "
            "event timer"};
      } else {
        recorded.add(gate_);
      }
    }
    return recorded.finish();
  }

  void check_records(std::span<const RecordedCall> first) {
    // The host may have been late only this once. The next batch then tries again.
    if (!first.back().was_held && events_ && !events_->gave_up()) return;
    const auto is_suspect = [](const RecordedCall& call) {
      return has_holes(call) || unexplained_wait_of(call) > 0;
    };
    if (std::ranges::any_of(first, is_suspect)) {
      auto calls = record(calls_to_confirm, calls_to_confirm).calls;
      std::erase_if(calls, [](const RecordedCall& call) { return !call.window; });
      has_unrecorded_work_ = calls.size() > 1 && std::ranges::all_of(calls, has_holes);
      if (!has_unrecorded_work_ && calls.size() > 1) require_no_work_elsewhere(calls);
    }
    events_.reset();
    if (has_unrecorded_work_) events_.emplace(runner_.gpu(), estimate_, true);
  }

  void require_no_work_elsewhere(const std::vector<RecordedCall>& calls) const {
    // The first of each kind pays for what happens only once, so it is left out.
    std::vector<double> unexplained_ns(calls.size() - 1);
    std::ranges::transform(std::span{calls}.subspan(1), unexplained_ns.begin(),
                           unexplained_wait_of);
    // On a GPU that is shared, even a short kernel of our own is long in coming back.
    std::vector<double> own_ns(calls_to_confirm + 1);
    for (double& ns : own_ns) ns = time_ns([&] { runner_.gpu().sm_clock_mhz(); });
    if (std::ranges::max(std::span{own_ns}.subspan(1)) >= std::ranges::min(unexplained_ns)) return;
    throw std::runtime_error{
        "the call leaves work on another stream of which CUPTI has no record, such as a graph's "
        "loop or child kernels; time that stream, or make the timed one wait for it"};
  }

  // The host's delay spoils the gaps and the window, but not the spans.
  [[nodiscard]] bool is_usable(const RecordedCall& call) const {
    return has_unrecorded_work_ ? call.window.has_value() : call.was_held || !counts_gaps_;
  }

  double read(const RecordedCall& call, const std::vector<cupti::Origin>& origins) {
    if (kernels_) kernels_->add_call(call.spans, origins);
    std::vector<cupti::Span> spans = call.spans;
    if (has_unrecorded_work_) {
      const std::vector<cupti::Span> holes = holes_of(call);
      unrecorded_ns_.push_back(cupti::busy_ns(holes));
      spans.insert(spans.end(), holes.begin(), holes.end());
    }
    const cupti::CallTime time = cupti::time_of(spans);
    busy_ns_.push_back(time.busy_ns);
    operations_ = time.operations;
    return counts_gaps_ ? time.whole_ns : time.busy_ns;
  }

  Runner& runner_;
  cupti::Recorder& recorder_;
  Estimate estimate_;
  bool counts_gaps_;
  GatedCalls gate_;
  /// Until the records have passed their check, and for good once they have failed it.
  std::optional<GatedEvents> events_;
  bool has_unrecorded_work_{false};
  std::optional<KernelList> kernels_;
  std::vector<double> busy_ns_;
  std::vector<double> unrecorded_ns_;
  std::size_t operations_{0};
  std::size_t most_calls_{30};
};

}  // namespace

std::unique_ptr<Stopwatch> kernel_stopwatch(Runner& runner, cupti::Recorder& recorder,
                                            const Estimate& estimate, const MeasureOptions& options,
                                            bool gated) {
  return std::make_unique<KernelStopwatch>(runner, recorder, estimate, options, gated);
}

}  // namespace launchbench
