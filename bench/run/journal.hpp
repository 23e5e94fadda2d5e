// The record of a run: one JSON line for each finished repetition. Result files derive from it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/device.hpp"
#include "core/selection.hpp"
#include "run/executor.hpp"
#include "run/further_rounds.hpp"

namespace launchbench {

inline constexpr const char* journal_file = "journal.jsonl";

/// The first line: enough to repeat the selection, and to tell whether a run may be continued.
struct JournalHeader {
  std::string command{};
  std::string date{};
  std::string host{};
  std::string build{};  ///< A digest of the program.
  std::string cases{};  ///< A digest of the case names.
  std::size_t case_count{0};
  Selection selection{};
  Settings settings{};
  int repetitions{0};
  double timeout_s{0};
  std::map<std::string, std::string> environment{};
};

/// Describes this program running `plan` now.
JournalHeader describe_run(const std::string& command, const Selection& selection,
                           const Plan& plan);
/// Throws UsageError when `folder` has no journal that this version can read.
JournalHeader read_journal_header(const fs::path& folder);
/// Throws UsageError, which ends in `advice`, when a run into `folder` would overwrite another.
void require_no_results(const fs::path& folder, std::string_view advice = "");

/// Holds a lock on its folder. Samples stay on disk; only their positions are kept in memory.
class Journal {
 public:
  /// Throws UsageError for a folder that is in use, holds results, or cannot be written.
  static Journal create(const fs::path& folder, const JournalHeader& header);
  /// Continues a journal, dropping a last line that was cut short. Throws UsageError when it
  /// comes from another build or another plan than `expected`.
  static Journal resume(const fs::path& folder, const JournalHeader& expected);

  [[nodiscard]] const JournalHeader& header() const { return header_; }
  [[nodiscard]] const std::optional<Device>& device() const { return device_; }
  /// Throws UsageError for another GPU than the one already recorded.
  void set_device(const Device& device);

  void append(std::size_t index, const std::string& name, int repetition, const Visit& visit);
  /// Whether this repetition is still to run: it is not recorded, and the case has not ended.
  [[nodiscard]] bool wants(std::size_t index, int repetition) const;
  [[nodiscard]] std::vector<Record> records(std::size_t index) const;
  [[nodiscard]] std::optional<Visit> find(std::size_t index, int repetition) const;

  /// For a run whose cases are not known beforehand, and may each be run in several passes.
  void append_pass(const std::string& name, const std::string& pass, int repetition,
                   const Record& record);
  [[nodiscard]] std::optional<Record> find_pass(const std::string& name, const std::string& pass,
                                                int repetition) const;

  /// Hands over the open file, and with it the lock.
  [[nodiscard]] FileDescriptor release() && { return std::move(file_); }

 private:
  struct Entry {
    std::size_t offset;
    std::size_t length;
    int repetition;
    bool measured;
    VisitCost cost{};
  };

  Journal(const fs::path& folder, JournalHeader header, int open_flags);
  void append_line(std::string line);
  [[nodiscard]] Record read(const Entry& entry) const;
  void load_line(const std::string& line);

  fs::path path_;
  FileDescriptor file_;
  JournalHeader header_;
  std::optional<Device> device_;
  std::vector<std::vector<Entry>> entries_;
  std::map<std::tuple<std::string, std::string, int>, Entry> passes_;
  std::size_t size_{0};
};

}  // namespace launchbench
