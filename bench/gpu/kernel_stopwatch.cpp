#include <fmt/core.h>

#include <algorithm>

#include "gpu/activity.hpp"
#include "gpu/stopwatch.hpp"

namespace launchbench {
namespace {

class KernelStopwatch : public Stopwatch {
 public:
  explicit KernelStopwatch(Runner& runner) : runner_{runner} { activity::take(); }

  void take(std::size_t count, std::vector<double>& samples_ns) override {
    // The API calls between two marks belong to one sample; preparation falls outside them.
    std::vector<std::uint32_t> marks;
    for (std::size_t i = 0; i < count; ++i) {
      runner_.prepare();
      marks.push_back(activity::next_correlation());
      runner_.launch();
      finish_device();
      marks.push_back(activity::next_correlation());
    }
    const activity::Batch batch = activity::take();
    if (batch.dropped > 0) {
      throw std::runtime_error{fmt::format(
          "CUPTI dropped {} records, so the times are incomplete; use the event timer",
          batch.dropped)};
    }
    std::vector<std::vector<activity::Span>> spans_of_sample(count);
    for (const auto& span : batch.spans) {
      const auto passed =
          static_cast<std::size_t>(std::ranges::lower_bound(marks, span.correlation) - marks.begin());
      if (passed % 2 == 1) spans_of_sample[passed / 2].push_back(span);
    }
    for (auto& spans : spans_of_sample) {
      if (spans.empty()) {
        throw std::runtime_error{"the call ran nothing on the GPU; time it with the host timer"};
      }
      operations_ = std::max(operations_, spans.size());
      samples_ns.push_back(activity::busy_ns(std::move(spans)));
    }
  }

  void annotate(Record& record) const override {
    record.metrics["gpu_operations"] = static_cast<double>(operations_);
  }
  [[nodiscard]] double resolution_ns() const override { return gpu_tick_ns; }

 private:
  Runner& runner_;
  std::size_t operations_{0};
};

}  // namespace

std::unique_ptr<Stopwatch> kernel_stopwatch(Runner& runner) {
  return std::make_unique<KernelStopwatch>(runner);
}

}  // namespace launchbench
