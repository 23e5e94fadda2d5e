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
  return spans_of_pair;
}

CallTime time_of(const std::vector<Span>& spans) {
  if (spans.empty()) throw NoWork{"the call ran nothing on the GPU; time it with the host timer"};
  const std::uint64_t start_ns = std::ranges::min(spans, {}, &Span::start_ns).start_ns;
  const std::uint64_t end_ns = std::ranges::max(spans, {}, &Span::end_ns).end_ns;
  return {busy_ns(spans), static_cast<double>(end_ns - start_ns), spans.size()};
}

}  // namespace launchbench::cupti
