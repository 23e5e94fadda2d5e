// Running a plan under Nsight Systems, and checking our kernel times against its own.
#pragma once

#include <map>
#include <string>

#include "output/table.hpp"
#include "run/journaled_run.hpp"

namespace launchbench {

/// `given`, or else the nsys on PATH, in the toolkit, or inside Nsight Compute.
/// Throws UsageError with the remedy.
fs::path find_nsys(const std::string& given);

/// Leaves trace.nsys-rep and crosscheck.csv in the results folder.
void profile_with_nsys(const fs::path& nsys, const Plan& plan, const FinishedRun& run,
                       Console& console);

struct NsightTime {
  double ns{0};       ///< The median of a single kernel, or the mean sum of several.
  double kernels{0};  ///< In each launch.
};
/// Reads the CSV of `nsys stats -r nvtx_kern_sum`, by case name.
std::map<std::string, NsightTime> parse_kernel_summary(const std::string& csv);

}  // namespace launchbench
