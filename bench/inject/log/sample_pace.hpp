// How long the sampler rests, so that it takes a fixed share of one core.
#pragma once

#include <algorithm>
#include <cstdint>

namespace launchbench::inject {

class SamplePace {
 public:
  SamplePace(std::int64_t start_ns, std::int64_t rest_for_each_ns_of_work)
      : start_ns_{start_ns}, rest_for_each_ns_of_work_{rest_for_each_ns_of_work} {}

  /// The mean rest after a sample that ran between these times. It follows the usual cost: one that
  /// followed the line just seen would fall into step with a loop, and find some lines too often.
  std::int64_t rest_after(std::int64_t began_ns, std::int64_t end_ns) {
    const std::int64_t cost_ns = std::min(end_ns - began_ns, longest_sample_ns);
    usual_cost_ns_ += (cost_ns - usual_cost_ns_) / samples_in_the_usual_cost;
    return std::max((began_ns - start_ns_) / samples_in_the_run,
                    rest_for_each_ns_of_work_ * usual_cost_ns_);
  }

 private:
  // The rest is at least this part of the run so far, which bounds the number of samples.
  static constexpr std::int64_t samples_in_the_run = 8000;
  static constexpr std::int64_t samples_in_the_usual_cost = 16;
  // In a longer one the process was stopped, as by Ctrl-Z or a scheduler.
  static constexpr std::int64_t longest_sample_ns = 10'000'000;

  std::int64_t start_ns_;
  std::int64_t rest_for_each_ns_of_work_;
  std::int64_t usual_cost_ns_{0};
};

}  // namespace launchbench::inject
