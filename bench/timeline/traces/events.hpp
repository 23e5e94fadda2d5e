// What a profiler recorded of one process, whichever profiler it was. Times are on its clock.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <unordered_map>

#include "os/errors.hpp"
#include "timeline/timeline.hpp"

namespace launchbench::timeline {

/// The file is sound, but holds nothing to advise on. A folder of traces may have such files too.
class NoUsableTrace : public UsageError {
  using UsageError::UsageError;
};

/// Is told the share of a file that has been read.
using ReadingProgress = std::function<void(double)>;

/// Gives each distinct text one number. The empty text has 0.
class Labels {
 public:
  Labels() { of(""); }
  Labels(Labels&&) noexcept = default;
  Labels& operator=(Labels&&) noexcept = default;
  ~Labels() = default;

  /// Throws UsageError beyond the limit.
  Id of(std::string_view text);
  /// As valid UTF-8.
  [[nodiscard]] std::vector<std::string> texts() const;

 private:
  std::deque<std::string> texts_;
  std::unordered_map<std::string_view, Id> ids_;
  std::size_t bytes_{0};
};

/// Joins a call to its work on the GPU. 0 where that is not known.
using Correlation = std::int64_t;

struct TracedCall {
  Time start_ns{0};
  Time end_ns{0};
  Correlation correlation{0};
  ThreadId thread{0};
  Id name{0};
};

/// What the GPU did, apart from where and when.
struct WorkKind {
  CallKind kind{CallKind::launch};  ///< A graph, if its nodes were not recorded.
  Id name{0};
  Shape grid{};
  Shape block{};
  std::int64_t shared_bytes{0};
  std::int64_t registers{0};
  Direction direction{Direction::none};
  std::int64_t bytes{0};
  bool is_pageable{false};

  auto operator<=>(const WorkKind&) const = default;
};

struct TracedWork {
  Time start_ns{0};
  Time end_ns{0};
  Correlation correlation{0};
  std::int64_t device{0};
  std::int64_t stream{0};
  Id kind{0};  ///< Set by add().
};

struct TraceEvents {
  Process process{};
  Profiler profiler{};
  std::map<std::int64_t, Gpu> gpus{};  ///< By the device's number.
  std::vector<Note> notes{};
  Labels labels{};

  std::vector<TracedCall> calls{};
  std::vector<TracedWork> work{};
  std::map<WorkKind, Id> work_kinds{};
  std::vector<Activity> activities{};
  std::size_t unusable_events{0};

  /// An event whose times are impossible is only counted. These throw UsageError beyond the limit.
  void add(const TracedCall& call);
  void add(TracedWork one, const WorkKind& kind);
  void add(const Activity& activity);

 private:
  bool admits(Time start_ns, Time end_ns);
};

/// The note for a file that ends too soon.
Note cut_off_note();

}  // namespace launchbench::timeline
