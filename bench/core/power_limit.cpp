#include "core/power_limit.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/text.hpp"

namespace launchbench {
namespace {

// The pauses between shorter calls are too large a part of a loop. Longer ones are a lasting load
// while they are sampled.
constexpr double shortest_call_ns = 50e3;
constexpr double longest_call_ns = 100e6;
// A call that moves this share of the peak waits for memory, whose clock stays as it is.
constexpr double memory_bound_share = 0.5;
constexpr double nearly_all = 0.9;
constexpr std::array marks_of_streaming{"elementwise_kernel", "native::reduce_kernel",
                                        "CatArrayBatchedCopy", "triton_poi_"};

constexpr double probe_s = 0.15;
// Beyond the noise of either reading.
constexpr double least_change = 0.03;
// A loop that is this far from the calls' own time is paced by something else.
constexpr double most_mismatch = 1.25;
constexpr std::size_t batches_to_tell_idleness = 2;

// The clock overshoots at first, and then swings about its level.
constexpr double overshoot_s = 0.3;
constexpr double window_s = 0.3;
constexpr double steady_within = 0.015;
constexpr double longest_load_s = 2.1;

constexpr std::ptrdiff_t fewest_energy_steps = 3;

}  // namespace

bool may_be_heavy(double call_ns, double bytes_moved, double peak_gb_s) {
  if (call_ns < shortest_call_ns || call_ns > longest_call_ns) return false;
  return peak_gb_s <= 0 || bytes_moved / call_ns < memory_bound_share * peak_gb_s;
}

bool only_moves_memory(const std::vector<KernelTime>& kernels) {
  double all_ns = 0;
  double moving_ns = 0;
  for (const KernelTime& kernel : kernels) {
    const bool is_a_transfer = kernel.name == "memcpy" || kernel.name == "memset";
    const auto is_in_its_name = [&](const char* mark) { return contains(kernel.name, mark); };
    all_ns += kernel.median_ns;
    if (is_a_transfer || std::ranges::any_of(marks_of_streaming, is_in_its_name))
      moving_ns += kernel.median_ns;
  }
  return moving_ns > nearly_all * all_ns;
}

bool LoadWatch::leaves_gpu_idle(const LoadBatch& batch) const {
  const double at_this_clock_ns = burst_ns_ * std::max(boost_mhz_ / batch.clock_mhz, 1.0);
  return batch.call_ns > most_mismatch * at_this_clock_ns ||
         batch.call_ns < burst_ns_ / most_mismatch;
}

LoadWatch::Step LoadWatch::add(const LoadBatch& batch) {
  batches_.push_back(batch);
  const auto is_idle = [&](const LoadBatch& each) { return leaves_gpu_idle(each); };
  if (batches_.size() >= batches_to_tell_idleness && std::ranges::all_of(batches_, is_idle))
    return Step::needless;

  const bool clock_has_dropped = batch.clock_mhz < (1 - least_change) * boost_mhz_;
  const bool is_slower = batch.call_ns > (1 + least_change) * burst_ns_;
  is_limited_ = is_limited_ || (clock_has_dropped && is_slower);
  if (!is_limited_) return batch.end_s < probe_s ? Step::probing : Step::needless;

  if (batch.end_s < overshoot_s + 2 * window_s) return Step::settling;
  const double earlier_ns = mean_ns(batch.end_s - 2 * window_s, batch.end_s - window_s);
  const double later_ns = mean_ns(batch.end_s - window_s, batch.end_s);
  const bool is_steady = std::abs(later_ns - earlier_ns) <= steady_within * later_ns;
  return is_steady || batch.end_s >= longest_load_s ? Step::settled : Step::settling;
}

// Not a number if no batch ended within that time.
double LoadWatch::mean_ns(double from_s, double to_s) const {
  double sum_ns = 0;
  double count = 0;
  for (const LoadBatch& batch : batches_) {
    if (batch.end_s <= from_s || batch.end_s > to_s) continue;
    sum_ns += batch.call_ns;
    ++count;
  }
  return count > 0 ? sum_ns / count : std::nan("");
}

double LoadWatch::steady_since_s() const {
  const double end_s = batches_.back().end_s;
  // Swings that never die down are averaged.
  return end_s >= longest_load_s ? overshoot_s : end_s - 2 * window_s;
}

double LoadWatch::sustained_ns() const {
  return mean_ns(steady_since_s(), batches_.back().end_s);
}

std::optional<double> mean_watts(const std::vector<EnergyStep>& steps, double from_s) {
  const auto first = std::ranges::lower_bound(steps, from_s, {}, &EnergyStep::at_s);
  if (steps.end() - first < fewest_energy_steps) return std::nullopt;
  return (steps.back().joules - first->joules) / (steps.back().at_s - first->at_s);
}

}  // namespace launchbench
