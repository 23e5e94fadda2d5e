#include <algorithm>

#include "cupti/recorder.hpp"
#include "timing/stopwatch.hpp"

namespace launchbench {
namespace {

// Well within what the recorder holds, even if later calls launch more than earlier ones.
constexpr std::size_t spans_per_batch = 100'000;

class KernelStopwatch : public Stopwatch {
 public:
  KernelStopwatch(Runner& runner, cupti::Recorder& recorder)
      : runner_{runner}, recorder_{recorder} {
    recorder_.end_batch();  // Clears out the warm-up.
  }
  KernelStopwatch(const KernelStopwatch&) = delete;
  KernelStopwatch& operator=(const KernelStopwatch&) = delete;
  ~KernelStopwatch() override { recorder_.abandon_batch(); }

  void take(std::size_t count, std::vector<double>& samples_ns) override {
    const std::size_t calls = std::min(count, most_calls_);
    // The API calls between two marks belong to one sample; preparation falls outside them.
    std::vector<std::uint32_t> marks;
    recorder_.start_batch();
    for (std::size_t i = 0; i < calls; ++i) {
      runner_.prepare();
      marks.push_back(recorder_.mark());
      runner_.launch();
      finish_device();
      marks.push_back(recorder_.mark());
    }
    const cupti::Batch batch = recorder_.end_batch();
    std::ranges::copy(cupti::times_between(batch, marks), std::back_inserter(samples_ns));
    most_calls_ = std::max<std::size_t>(calls * spans_per_batch / batch.spans.size(), 1);
  }

  [[nodiscard]] double resolution_ns() const override { return runner_.gpu().device().tick_ns; }

 private:
  Runner& runner_;
  cupti::Recorder& recorder_;
  std::size_t most_calls_{30};
};

}  // namespace

std::unique_ptr<Stopwatch> kernel_stopwatch(Runner& runner, cupti::Recorder& recorder) {
  return std::make_unique<KernelStopwatch>(runner, recorder);
}

}  // namespace launchbench
