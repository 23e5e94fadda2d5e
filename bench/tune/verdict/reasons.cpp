#include "tune/verdict/reasons.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/kernel_name.hpp"
#include "core/slow_causes.hpp"
#include "core/text.hpp"
#include "tune/verdict/annotation.hpp"
#include "tune/verdict/chosen_rows.hpp"

namespace launchbench::tune {
namespace {

constexpr std::size_t most_kernels_named = 4;

// What the launch itself shows to be amiss: spills, low occupancy, idle multiprocessors.
std::vector<std::string> handicaps_of(const Summary& row, const BoundCandidate& candidate,
                                      const Device& device, Limit limit) {
  const Launch& launch = candidate.request.launch;
  if (launch.is_entry || limit == Limit::launch) return {};
  std::vector<std::string> found;
  if (const double spills = row.metric_or_zero("spill_bytes"); spills > 0) {
    found.push_back(fmt::format("It spills registers: {:.0f} bytes of loads and stores.", spills));
  } else if (const double local = row.metric_or_zero("local_bytes"); local > 0) {
    found.push_back(fmt::format("Each thread keeps {:.0f} bytes in local memory.", local));
  }

  const double occupancy = row.metric_or_zero("occupancy_percent");
  const bool is_near_a_roof = limit == Limit::memory || limit == Limit::arithmetic;
  if (!is_near_a_roof && occupancy <= 50 && candidate.occupancy &&
      !candidate.occupancy->limiter.empty())
    found.push_back(fmt::format("Occupancy is held to {:.0f}% by {}.", occupancy,
                                candidate.occupancy->limiter));
  if (const std::int64_t threads = volume_of(launch.shape.block); threads <= 24)
    found.push_back(fmt::format("Its blocks fill only {} of a warp's 32 lanes.", threads));

  const auto blocks = static_cast<double>(volume_of(launch.shape.grid));
  const double at_once = row.metric_or_zero("resident_blocks") * device.sm_count;
  const double waves = at_once > 0 ? blocks / at_once : 0;
  const double last_wave = waves - std::floor(waves);
  if (is_small_grid(volume_of(launch.shape.grid), device.sm_count)) {
    found.push_back(fmt::format("Its grid leaves {:.0f} of the {} multiprocessors idle.",
                                device.sm_count - blocks, device.sm_count));
  } else if (waves > 1 && last_wave < 0.5 && waves / std::ceil(waves) < 0.85) {
    found.push_back(
        fmt::format("Its last wave is mostly empty: {:.0f} blocks, where {:.0f} run at once.",
                    blocks, at_once));
  }
  return found;
}

std::string kernels_of_entry(const TimedCandidate& candidate) {
  std::vector<std::string> parts;
  for (const KernelResources& kernel : kernels_launched_by(candidate)) {
    const std::string spills =
        kernel.spill_bytes > 0 ? fmt::format(", {:.0f} bytes of spills", kernel.spill_bytes) : "";
    parts.push_back(fmt::format("{} ({} registers{})",
                                shorten(name_without_parameters(kernel.name)), kernel.registers,
                                spills));
  }
  if (parts.size() > most_kernels_named) {
    const std::size_t more = parts.size() - most_kernels_named;
    parts.resize(most_kernels_named);
    parts.push_back(fmt::format("and {} more", more));
  }
  return parts.empty() ? "" : fmt::format("It launches {}.", join(parts));
}

KernelEvidence evidence_of(std::size_t row, std::size_t other_row, const Standings& standings,
                           const ProblemVerdict& verdict) {
  const Summary& summary = standings.rows[row];
  const Launch& launch = standings.candidates[row].request.launch;
  KernelEvidence evidence{.label = label_of(standings, summary, &standings.rows[other_row])};
  if (verdict.counters.contains(row)) evidence.counters = verdict.counters.at(row).metrics;
  if (!launch.is_entry) evidence.blocks = volume_of(launch.shape.grid);
  evidence.spill_bytes = summary.metric_or_zero("spill_bytes");
  return evidence;
}

std::optional<std::string> why_no_counters(const ProblemVerdict& verdict) {
  if (verdict.counters.empty()) return "the run ended first";
  for (const auto& [row, record] : verdict.counters) {
    if (record.outcome != Outcome::measured) return record.note;
  }
  return std::nullopt;
}

}  // namespace

std::string what_limits(const Standings& standings, std::size_t row,
                        const std::optional<Placement>& placement) {
  const Summary& summary = standings.rows[row];
  const TimedCandidate& candidate = standings.candidates[row];
  std::vector<std::string> parts = handicaps_of(summary, candidate, standings.device,
                                                placement ? placement->limit : Limit::unknown);
  if (placement) parts.insert(parts.begin(), describe(*placement, summary));
  parts.push_back(kernels_of_entry(candidate));
  std::erase(parts, "");
  return join(parts, " ");
}

std::vector<Sentence> why_slower(const Standings& standings, const ProblemVerdict& verdict) {
  const auto pair = rows_to_compare(standings, verdict);
  if (!pair) return {{"Why: --explain or --against names no row that has a time.", Style::warning}};
  std::vector<Sentence> said;
  const auto obstacle = why_no_counters(verdict);
  if (obstacle)
    said.push_back({fmt::format("No counters could be read: {}.", *obstacle), Style::warning});
  if (!pair->slow) {
    said.push_back({"Why: no configuration is slower, so there is none to compare counters with."});
    return said;
  }
  const KernelEvidence slow = evidence_of(*pair->slow, pair->fast, standings, verdict);
  const KernelEvidence fast = evidence_of(pair->fast, *pair->slow, standings, verdict);
  // A small grid and spills show without counters too.
  const auto causes = slow_causes(slow, fast, standings.device.sm_count);
  if (obstacle && causes.empty()) return said;
  const double ratio = standings.rows[*pair->slow].median_ns / standings.rows[pair->fast].median_ns;
  const bool is_against_the_best = pair->fast == verdict.ranking.tied.front();
  said.push_back(
      {fmt::format("Why {} takes {:.2f}× as long{}: {}", slow.label, ratio,
                   is_against_the_best ? "" : " as " + fast.label,
                   causes.empty() ? "these counters cannot tell; Nsight Compute has more."
                                  : join(causes, " "))});
  return said;
}

std::string ncu_command(const Standings& standings, std::size_t row) {
  const TimedCandidate& candidate = standings.candidates[row];
  AxisPoint only;
  if (standings.space.has_named_variants()) only.emplace_back("variant", candidate.variant->name());
  const Sweep& sweep = candidate.variant->sweep;
  for (std::size_t i = 0; i < sweep.dimensions().size(); ++i) {
    const AxisValues& axis = sweep.dimensions()[i];
    if (axis.values.size() > 1) only.push_back(candidate.configuration.chosen[i]);
  }
  const Metrics& metrics = standings.rows[row].metrics;
  // Within the measured range, all that is not the harness's own is the row's.
  const std::string kernels = candidate.request.launch.is_entry ? "regex:^(?!_ZN11launchbench)"
                                                                : candidate.request.launch.symbol;
  return fmt::format(
      "ncu --set full --clock-control none --nvtx --nvtx-include launchbench@measure/ "
      "--kernel-name-base mangled "
      "--kernel-name {} --launch-count {:.0f} {} --quick --no-race{}",
      quoted_for_shell(kernels), metrics.contains("operations") ? metrics.at("operations") : 1,
      standings.space.job.repeat_command,
      only.empty() ? "" : " --only " + quoted_for_shell(label_of(only, ",")));
}

}  // namespace launchbench::tune
