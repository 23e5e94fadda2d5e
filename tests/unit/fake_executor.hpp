#pragma once

#include <functional>

#include "run/executor.hpp"

namespace launchbench {

/// Answers each case from a function, in the order of the plan, and starts no process.
class FakeExecutor : public Executor {
 public:
  explicit FakeExecutor(std::function<Record(const Case&)> answer) : answer_{std::move(answer)} {}

  std::string run(const Plan& plan, const Observer& observer) override {
    if (observer.on_device) observer.on_device(devices(false).front());
    for (int repetition = 0; repetition < plan.repetitions; ++repetition) {
      for (std::size_t index = 0; index < plan.cases.size(); ++index) {
        if (observer.wanted && !observer.wanted(index, repetition)) continue;
        Reply reply{.record = answer_(plan.cases[index])};
        if (observer.on_finished) observer.on_finished(index, repetition, reply);
      }
    }
    return {};
  }

  std::vector<Device> devices(bool /*check_code*/) override {
    return {{.name = "Fake",
             .capability = 90,
             .sm_count = 100,
             .sm_clock_mhz = 1000,
             .l2_bytes = 50'000'000,
             .peak_gb_s = 2000,
             .max_threads_per_sm = 2048,
             .max_shared_bytes_per_block = 100 << 10}};
  }

 private:
  std::function<Record(const Case&)> answer_;
};

}  // namespace launchbench
