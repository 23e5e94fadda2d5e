#include "timing/recorded_calls.hpp"

#include <algorithm>

namespace launchbench {

RecordedCalls::RecordedCalls(Runner& runner, cupti::Recorder& recorder, bool keeps_origins)
    : runner_{runner}, recorder_{recorder} {
  recorder_.start_batch(keeps_origins);
}

void RecordedCalls::add(GatedCalls& gate) {
  runner_.prepare();
  std::uint32_t before = 0;
  const bool was_held = gate.run([&] {
    before = recorder_.mark();
    runner_.launch();
  });
  marks_.insert(marks_.end(), {before, before, before, recorder_.mark()});
  made_.push_back({.was_held = was_held});
}

void RecordedCalls::add_between(GatedEvents& events) {
  runner_.prepare();
  const std::uint32_t before_gate = recorder_.mark();
  std::uint32_t before = 0;
  Clock::time_point returned;
  const auto reading_ns = events.time([&] {
    before = recorder_.mark();
    runner_.launch();
    returned = Clock::now();
  });
  made_.push_back({reading_ns.has_value(), reading_ns, ns_since(returned)});
  marks_.insert(marks_.end(), {before_gate, before, before, recorder_.mark()});
}

RecordedCalls::Batch RecordedCalls::finish() {
  cupti::Batch batch = recorder_.end_batch();
  for (std::uint32_t& mark : marks_) mark = batch.marks.at(mark);
  auto spans = cupti::spans_between(batch, marks_);
  std::vector<RecordedCall> calls;
  for (std::size_t i = 0; i < made_.size(); ++i) {
    const Made& made = made_[i];
    const std::vector<cupti::Span>& of_the_gate = spans[2 * i];
    RecordedCall call{.spans = std::move(spans[2 * i + 1]),
                      .was_held = made.was_held,
                      .waited_ns = made.waited_ns};
    // The first event passes as the gate's kernel ends, which places both on CUPTI's clock.
    if (made.between_events_ns && of_the_gate.size() == 1) {
      const std::uint64_t start_ns = of_the_gate.front().end_ns;
      call.window = {start_ns, start_ns + static_cast<std::uint64_t>(*made.between_events_ns),
                     of_the_gate.front().stream};
    }
    calls.push_back(std::move(call));
  }
  return {std::move(calls), std::move(batch.origins)};
}

}  // namespace launchbench
