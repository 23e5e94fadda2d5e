#include "tune/verdict/doubts.hpp"

#include <algorithm>
#include <array>

namespace launchbench::tune {
namespace {

// Bytes from L2 for each multiprocessor in a cycle. Up to Hopper, the A100 has the most, with 47.
// For later GPUs, the width of L1 is the only bound that we know to hold.
double l2_bytes_per_cycle(const Device& device) {
  return device.capability <= 90 ? 48 : 128;
}

}  // namespace

double least_time_ns(double bytes, double footprint, const Device& device) {
  const double l2_gb_s = l2_bytes_per_cycle(device) * device.sm_count * device.sm_clock_mhz / 1000;
  const double from_l2_ns = l2_gb_s > 0 ? bytes / l2_gb_s : 0;
  if (device.peak_gb_s <= 0) return from_l2_ns;
  // L2 may keep its own size of the data from one launch to the next.
  const double beyond_l2 = std::min(bytes, footprint) - static_cast<double>(device.l2_bytes);
  return std::max(from_l2_ns, beyond_l2 / device.peak_gb_s);
}

void annotate(Summary& row, const Candidate& candidate, const std::optional<Device>& device) {
  if (!row.measured()) return;
  const Job& job = candidate.job;
  constexpr std::array names{"none", "agreement", "reference", "expect"};
  row.labels["check"] = names.at(static_cast<std::size_t>(job.reference.kind));
  if (!candidate.fingerprint.empty()) row.labels["output_fingerprint"] = candidate.fingerprint;
  if (row.verified && candidate.power_of_check != Candidate::Power::full)
    row.warnings.insert(Warning::weak_check);
  if (candidate.power_of_check == Candidate::Power::none) row.verified = false;

  double footprint = 0;
  for (const Buffer& buffer : job.launch.buffers) footprint += static_cast<double>(buffer.bytes());
  const double longest_ns = row.median_ns + row.resolution_ns;
  if (device && job.bytes_moved > 0 &&
      longest_ns < least_time_ns(job.bytes_moved, footprint, *device)) {
    row.metrics.erase("bandwidth_gb_s");
    row.metrics.erase("percent_of_peak");
    // The enqueue timer does not wait for the bytes, so it has no rate, but nothing is amiss.
    if (row.point.timer != Timer::enqueue) row.warnings.insert(Warning::impossible_rate);
  }
}

}  // namespace launchbench::tune
