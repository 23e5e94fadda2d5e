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
    for (const double ns : activity::times_between(activity::take(), marks))
      samples_ns.push_back(ns);
  }

  [[nodiscard]] double resolution_ns() const override { return runner_.gpu().device().tick_ns; }

 private:
  Runner& runner_;
};

}  // namespace

std::unique_ptr<Stopwatch> kernel_stopwatch(Runner& runner) {
  return std::make_unique<KernelStopwatch>(runner);
}

}  // namespace launchbench
