#include "record/typical_step.hpp"

#include <algorithm>

namespace launchbench::record {
namespace {

template <class Items, class Value>
double middle(const Items& items, const Value& value_of) {
  std::vector<double> values;
  values.reserve(items.size());
  for (const auto& item : items) values.push_back(static_cast<double>(value_of(item)));
  const auto place = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::ranges::nth_element(values, place);
  return *place;
}

using Operations = std::vector<const SeenOperation*>;

struct TracedStep {
  SeenCalls calls;
  std::vector<Operations> operations;  // For each call.

  [[nodiscard]] std::vector<std::size_t> counts() const {
    std::vector<std::size_t> sizes(operations.size());
    std::ranges::transform(operations, sizes.begin(), &Operations::size);
    return sizes;
  }
};

// Nothing if a kernel or a graph lacks its record. A copy of no bytes has none.
std::optional<TracedStep> traced(SeenCalls calls, std::map<std::uint32_t, Operations>& unclaimed) {
  TracedStep step{calls, {}};
  for (const SeenCall& call : calls) {
    if (call.detail == nullptr) return std::nullopt;
    Operations& own = step.operations.emplace_back();
    if (queues_work(call.kind)) std::swap(own, unclaimed[call.detail->correlation]);
    if (own.empty() && (call.kind == CallKind::launch || call.kind == CallKind::graph))
      return std::nullopt;
    std::ranges::sort(own, {}, &SeenOperation::start_ns);
  }
  if (std::ranges::all_of(step.operations, &Operations::empty)) return std::nullopt;
  return step;
}

// Those that have the commonest number of operations for each call.
std::vector<TracedStep> whole_steps(SeenCalls calls, const Pattern& pattern,
                                    const std::vector<SeenOperation>& operations) {
  std::map<std::uint32_t, Operations> unclaimed;
  for (const SeenOperation& each : operations) unclaimed[each.correlation].push_back(&each);
  std::map<std::vector<std::size_t>, std::vector<TracedStep>> by_counts;
  for (const SeenCalls step : pattern.steps_in(calls)) {
    if (const auto whole = traced(step, unclaimed)) by_counts[whole->counts()].push_back(*whole);
  }
  const auto commonest =
      std::ranges::max_element(by_counts, {}, [](const auto& each) { return each.second.size(); });
  return commonest == by_counts.end() ? std::vector<TracedStep>{} : commonest->second;
}

}  // namespace

std::vector<Call> typical_calls(SeenCalls calls, const Pattern& pattern) {
  // The first call has none before it to measure its gap from.
  const auto steps = pattern.steps_in(calls.subspan(std::min<std::size_t>(1, calls.size())));
  std::vector<Call> typical;
  for (std::size_t i = 0; steps.size() >= 2 && i < pattern.size(); ++i) {
    const auto gap = [&](SeenCalls step) {
      const SeenCall* call = &step[i];
      return std::max<std::int64_t>(0, call->start_ns - std::prev(call)->end_ns);
    };
    const auto length = [&](SeenCalls step) { return step[i].end_ns - step[i].start_ns; };
    const SeenCall& like = steps.front()[i];
    typical.push_back({like.kind, like.api, middle(steps, gap), middle(steps, length)});
  }
  return typical;
}

bool add_trace(std::vector<Call>& step, SeenCalls calls, const Pattern& pattern,
               const std::vector<SeenOperation>& operations) {
  const auto steps = whole_steps(calls, pattern, operations);
  if (steps.size() < 2) return false;
  const TracedStep& shown = steps[steps.size() / 2];
  const auto since_start = [&](std::int64_t ns) {
    return static_cast<double>(ns - shown.calls.front().start_ns);
  };
  for (std::size_t i = 0; i < step.size(); ++i) {
    Call& call = step[i];
    const CallDetail& detail = *shown.calls[i].detail;
    call.parameters_vary = std::ranges::any_of(steps, [&](const TracedStep& each) {
      return each.calls[i].symbol != shown.calls[i].symbol ||
             each.calls[i].detail->parameters != detail.parameters;
    });
    call.uses_legacy_stream = detail.uses_legacy_stream;
    call.resident_blocks = detail.resident_blocks;
    call.range = detail.range;
    call.frames = detail.frames;
    call.site = detail.site;
    call.traced_start_ns = since_start(shown.calls[i].start_ns);
    call.traced_end_ns = since_start(shown.calls[i].end_ns);
    for (std::size_t j = 0; j < shown.operations[i].size(); ++j) {
      const SeenOperation& seen = *shown.operations[i][j];
      Operation& operation = call.operations.emplace_back(seen.facts);
      operation.ns = middle(steps, [&](const TracedStep& each) {
        return each.operations[i][j]->end_ns - each.operations[i][j]->start_ns;
      });
      operation.traced_start_ns = since_start(seen.start_ns);
      operation.traced_end_ns = since_start(seen.end_ns);
    }
  }
  return true;
}

}  // namespace launchbench::record
