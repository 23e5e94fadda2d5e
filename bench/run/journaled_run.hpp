// From a plan to its rows, through a journal.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/selection.hpp"
#include "core/summary.hpp"
#include "run/journal.hpp"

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
  std::string tuning_json{};  ///< The verdicts of `tune`.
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

/// A new journal, or the one to continue. Throws UsageError.
Journal open_journal(Executor& executor, const JournalHeader& header,
                     const JournalOptions& options);
/// With no rows yet.
Results results_of(const Journal& journal);
/// The error to give when the journal cannot be written.
std::runtime_error write_failure(const std::system_error& error, const JournalOptions& options);

/// Runs the plan and summarises it, even after an interrupt.
FinishedRun run_with_journal(Executor& executor, const Plan& plan, const JournalOptions& options);

}  // namespace launchbench
