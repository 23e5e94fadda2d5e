// The step that `run`, `profile` and `tune` share: from a plan to its rows, through a journal.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/selection.hpp"
#include "core/summary.hpp"
#include "run/executor.hpp"

namespace launchbench {

/// Everything that the result files and the console show.
struct Results {
  std::string command{};
  std::string date{};
  std::string host{};
  Settings settings{};
  int repetitions{0};
  bool complete{true};
  std::optional<Device> device{};
  std::map<std::string, std::string> questions{};  ///< By family.
  std::vector<Summary> rows{};
};

struct JournalOptions {
  fs::path folder{};
  std::string command_line{};
  Selection selection{};
  bool resume{false};
  std::string advice_on_write_error{};
};

struct FinishedRun {
  Results results{};
  fs::path folder{};
  std::string gpu_problem{};
  std::size_t left_without_gpu{0};
  bool interrupted{false};
  FileDescriptor lock{};  ///< Keeps other runs out of the folder until its files are written.

  /// The note on the cases that were left out for want of a GPU.
  [[nodiscard]] std::string no_gpu_note() const { return "no usable GPU: " + gpu_problem; }
};

/// Runs the plan and summarises it, even after an interrupt. `decided` holds, by index, the cases
/// whose outcome is known without running them.
FinishedRun run_with_journal(Executor& executor, const Plan& plan, const JournalOptions& options,
                             const std::map<std::size_t, Record>& decided = {});

}  // namespace launchbench
