// Moves the log into its file as the program goes.
#pragma once

#include <map>

#include "inject/log/host_sampler.hpp"
#include "inject/output_file.hpp"

namespace launchbench::inject {

/// Every call is counted in the light series. All the calls of the run's start are kept too, and
/// after that those of windows. Windows and ticks grow rarer, so each doubling of the run adds the
/// same amount to the file. For one thread at a time.
class LogWriter {
 public:
  /// Writes the header.
  LogWriter(EventLog& log, HostSampler& sampler, const fs::path& folder,
            const timeline::Process& process);

  enum class Ending : std::uint8_t { none, of_the_process, of_watching };

  /// Starts the light series. `cpu_ns` is the program's CPU time so far.
  void begin(std::int64_t now_ns, std::int64_t cpu_ns, bool is_delayed);
  /// An ending closes the timeline.
  void write(std::int64_t now_ns, std::int64_t cpu_ns, Ending ending);
  /// As on a full disk. The file then holds what came before.
  [[nodiscard]] bool has_failed() const { return has_failed_; }

 private:
  void append(const std::string& line);
  void count(const timeline::Call& call);
  void end_tick(std::int64_t end_ns, timeline::Timeline& piece);
  void close_window(std::int64_t now_ns, timeline::Timeline& piece);
  void open_window_if_due(std::int64_t now_ns, timeline::Timeline& piece);

  EventLog& log_;
  HostSampler& sampler_;
  fs::path path_;
  bool has_failed_{false};
  std::vector<timeline::Id> families_;  ///< Of each operation.

  std::int64_t start_ns_{0};  ///< 0 until it has begun.
  timeline::Tick tick_{.is_logged = true};
  std::map<timeline::Id, timeline::Tally> tallies_;
  std::int64_t cpu_ns_{0};
  std::int64_t cpu_at_tick_start_ns_{0};

  std::uint64_t calls_{0};
  std::uint64_t window_ends_at_call_;
  // The next window is due at whichever of these comes first.
  std::uint64_t window_due_at_call_{0};
  std::int64_t window_due_ns_{0};
};

}  // namespace launchbench::inject
