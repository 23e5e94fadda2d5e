// The steps that `run`, `profile` and `tune` share: from a plan to the files in its folder.
#pragma once

#include <map>
#include <string>

#include "cli/commands.hpp"
#include "output/results.hpp"
#include "run/supervisor.hpp"

namespace launchbench {

struct Measured {
  Results results{};
  fs::path folder{};
  std::string gpu_problem{};
  std::size_t left_without_gpu{0};
  bool interrupted{false};
  FileDescriptor lock{};  ///< Keeps other runs out of the folder until its files are written.
};

/// Throws UsageError unless `text` is a device's number.
int device_number(const std::string& text);
/// Throws UsageError, listing the valid devices, when `index` is not among them.
const Device& pick_device(const std::vector<Device>& devices, int index);

Plan make_plan(const Options& options, std::vector<Case> cases, int device);

/// Runs the plan under a journal in `folder`, and summarises it. `decided` holds, by index, the
/// cases whose outcome is known without running them.
Measured measure(const Plan& plan, const Options& options, const fs::path& folder,
                 const std::map<std::size_t, Record>& decided = {});
/// Writes results.json and results.csv.
void save(const Measured& measured);
/// The note on the cases that were left out for want of a GPU.
std::string no_gpu_note(const Measured& measured);
/// Says on stderr what went wrong, if anything did.
ExitCode conclude(const Measured& measured);

}  // namespace launchbench
