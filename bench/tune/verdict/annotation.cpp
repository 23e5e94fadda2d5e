#include "tune/verdict/annotation.hpp"

#include <algorithm>
#include <array>

#include "tune/job/encoding.hpp"

namespace launchbench::tune {
namespace {

// Bytes from L2 for each multiprocessor in a cycle. Up to Hopper, the A100 has the most, with 47.
// For later GPUs, the width of L1 is the only bound that we know to hold.
double l2_bytes_per_cycle(const Device& device) {
  return device.capability <= 90 ? 48 : 128;
}

// The bytes that must come from memory or go to it, however well L2 is used.
double bytes_beyond_l2(const Request& request, const Device& device) {
  double footprint = 0;
  double writable = 0;
  for (const Buffer& buffer : request.launch.buffers) {
    footprint += static_cast<double>(buffer.bytes());
    if (buffer.role != Buffer::Role::in) writable += static_cast<double>(buffer.bytes());
  }
  // A warm L2 may hold any of the data. A cold one can only keep what is written.
  const auto l2_bytes = static_cast<double>(device.l2_bytes);
  return std::min(request.bytes_moved, footprint) -
         (request.cache == CacheState::cold ? std::min(writable, l2_bytes) : l2_bytes);
}

double least_time_ns(const Request& request, const Device& device) {
  const double l2_gb_s = l2_bytes_per_cycle(device) * device.sm_count * device.sm_clock_mhz / 1000;
  const double from_l2_ns = l2_gb_s > 0 ? request.bytes_moved / l2_gb_s : 0;
  if (device.peak_gb_s <= 0) return from_l2_ns;
  return std::max(from_l2_ns, bytes_beyond_l2(request, device) / device.peak_gb_s);
}

}  // namespace

std::vector<KernelResources> kernels_launched_by(const TimedCandidate& candidate) {
  if (candidate.records.empty() || candidate.records.front().answer.empty()) return {};
  const std::vector<KernelResources>& own = candidate.binary->kernels_of_entry;
  std::vector<KernelResources> launched;
  for (const auto& [name, registers] : decode<LaunchedKernels>(candidate.records.front().answer)) {
    const auto compiled = std::ranges::find(own, name, &KernelResources::name);
    // Only the compiler knows of spills, so those of a library's kernel stay unknown.
    if (compiled != own.end())
      launched.push_back(*compiled);
    else if (registers > 0)
      launched.push_back({name, registers});
  }
  return launched;
}

void annotate(Summary& row, const TimedCandidate& candidate, const std::optional<Device>& device) {
  if (!row.measured()) return;
  const Request& request = candidate.request;
  constexpr std::array names{"none", "agreement", "reference", "expect"};
  row.labels["check"] = names.at(static_cast<std::size_t>(request.reference.kind));
  if (!candidate.fingerprint.empty()) row.labels["output_fingerprint"] = candidate.fingerprint;
  if (row.verified && candidate.power_of_check != CheckPower::full)
    row.warnings.insert(Warning::weak_check);
  if (row.verified && request.reference.launch.has_varied_input() &&
      !request.reference.uses_wide_data)
    row.warnings.insert(Warning::one_data_set);
  if (candidate.power_of_check == CheckPower::none) row.verified = false;

  // An entry's row has the most of any of its kernels.
  for (const KernelResources& kernel : kernels_launched_by(candidate)) {
    row.metrics["registers"] = std::max<double>(row.metrics["registers"], kernel.registers);
    if (kernel.spill_bytes >= 0)
      row.metrics["spill_bytes"] = std::max(row.metrics["spill_bytes"], kernel.spill_bytes);
  }
  if (request.flops > 0 && row.point.timer != Timer::enqueue)
    row.metrics["gflop_s"] = request.flops / row.median_ns;
  const double longest_ns = row.median_ns + row.resolution_ns;
  if (device && request.bytes_moved > 0 && longest_ns < least_time_ns(request, *device)) {
    row.metrics.erase("bandwidth_gb_s");
    row.metrics.erase("percent_of_peak");
    // The enqueue timer does not wait for the bytes, so it has no rate, but nothing is amiss.
    if (row.point.timer != Timer::enqueue) row.warnings.insert(Warning::impossible_rate);
  }
}

}  // namespace launchbench::tune
