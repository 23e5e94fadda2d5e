#include "cupti/spans.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

namespace launchbench::cupti {

double busy_ns(std::vector<Span> spans) {
  std::ranges::sort(spans, {}, &Span::start_ns);
  std::uint64_t busy = 0;
  std::uint64_t covered_to = 0;
  for (const Span& span : spans) {
    if (span.end_ns > covered_to) busy += span.end_ns - std::max(span.start_ns, covered_to);
    covered_to = std::max(covered_to, span.end_ns);
  }
  return static_cast<double>(busy);
}

std::vector<std::vector<Span>> spans_between(const Batch& batch,
                                             const std::vector<std::uint32_t>& marks) {
  if (batch.dropped > 0) {
    throw std::runtime_error{
        fmt::format("CUPTI dropped {} records, so the times are incomplete; use the event timer",
                    batch.dropped)};
  }
  std::vector<std::vector<Span>> spans_of_pair(marks.size() / 2);
  for (const Span& span : batch.spans) {
    const auto passed =
        static_cast<std::size_t>(std::ranges::lower_bound(marks, span.correlation) - marks.begin());
    if (passed % 2 == 1) spans_of_pair[passed / 2].push_back(span);
  }
  if (std::ranges::any_of(spans_of_pair, [](const auto& spans) { return spans.empty(); }))
    throw NoWork{"the call ran nothing on the GPU; time it with the host timer"};
  return spans_of_pair;
}

std::vector<CallTime> times_between(const Batch& batch, const std::vector<std::uint32_t>& marks) {
  std::vector<CallTime> times;
  for (const auto& spans : spans_between(batch, marks)) {
    const std::uint64_t start_ns = std::ranges::min(spans, {}, &Span::start_ns).start_ns;
    const std::uint64_t end_ns = std::ranges::max(spans, {}, &Span::end_ns).end_ns;
    times.push_back({busy_ns(spans), static_cast<double>(end_ns - start_ns), spans.size()});
  }
  return times;
}

}  // namespace launchbench::cupti
