// What one process did. Whatever reads a timeline does not know where it came from.
//
// Times are nanoseconds on the monotonic clock of the process's host. An Id is an index into the
// list that its name suggests. A note about a call names it by its start.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/operation.hpp"

namespace launchbench::timeline {

using Id = std::uint32_t;
using ThreadId = std::int32_t;
using Time = std::int64_t;

struct Process {
  std::string program{};
  std::string host{};
  std::int32_t pid{0};
  std::optional<int> rank{};
  Time start_ns{0};
  Time cuda_start_ns{0};
  std::string step_range{};  ///< The NVTX range that the user said starts each step.
  int cores{0};              ///< That it can keep busy; 0 when unknown.
};

struct ClockReading {
  Time at_ns{0};
  int mhz{0};

  bool operator==(const ClockReading&) const = default;
};

struct Gpu {
  int ordinal{0};  ///< As the program numbers it.
  std::string name{};
  std::string uuid{};
  int sm_count{0};
  int max_threads_per_sm{0};
  bool blocks_in_waits{false};  ///< Its context sleeps in a wait, rather than spinning.
  /// In the order of time. Only whoever started the program reads it, and only on its own host.
  std::vector<ClockReading> clock{};

  bool operator==(const Gpu&) const = default;
};

struct Stream {
  Id gpu{0};
  bool is_legacy{false};    ///< The default stream that takes turns with the blocking ones.
  bool is_blocking{false};  ///< It takes turns with that one.
};

/// One call to the driver.
struct Call {
  Time start_ns{0};
  Time end_ns{0};
  Id operation{0};
  Id stream{0};
  std::uint32_t event{0};  ///< Equal for the same CUDA event; 0 without one.
  ThreadId thread{0};
  std::uint32_t observer_ns{0};  ///< The part of the gap before it that the observer took.
};

enum class TimingMethod : std::uint8_t {
  exact,
  gated_events,  ///< It includes the GPU's fixed cost of starting work between two events.
  plain_events,  ///< It may also include the call, if the GPU was idle meanwhile.
};

/// How long the GPU worked for one call. Only some calls have one.
struct Timing {
  Time call_ns{0};
  std::int64_t ns{0};
  TimingMethod method{TimingMethod::exact};
};

/// A reading for each of a graph's `nodes`, from one of its launches.
struct NodeTimings {
  Id operation{0};
  std::vector<std::int64_t> ns{};
  TimingMethod method{TimingMethod::exact};
};

/// A place in the program. A native one has only `module` and `offset` until it is looked up.
struct Frame {
  std::string file{};
  int line{0};
  std::string function{};
  std::string module{};
  std::uint64_t offset{0};

  auto operator<=>(const Frame&) const = default;
};

/// Frames, the innermost first. For Python: that one, and the innermost of the user's own.
/// The first site of a timeline is empty, and stands for an unknown one.
using Site = std::vector<Frame>;

/// Memory that a call names.
struct Access {
  std::uint64_t address{0};
  std::uint64_t bytes{0};       ///< 0 for a kernel's pointer, whose reach is unknown.
  std::uint64_t allocation{0};  ///< Where that begins; 0 when unknown.
  int parameter{0};             ///< Of a kernel. A copy has its target as 0 and its source as 1.
};

/// What costs too much to gather for every call.
struct Detail {
  Time call_ns{0};
  Id site{0};
  std::string range{};          ///< The innermost NVTX range.
  std::uint32_t parameters{0};  ///< A digest of a kernel's.
  std::vector<Access> accesses{};
  /// The digest without the addresses among them; 0 if it was not taken.
  std::uint32_t values{0};
  /// For each of the first parameters: a digest if it is small and no address, and otherwise 0.
  std::vector<std::uint32_t> scalars{};
  Id framework_operator{0};  ///< A label, as are the shapes of its inputs, which only a trace has.
  Id shapes{0};
  std::uint32_t sequence{0};  ///< As an activity's.
  bool is_backward{false};
  /// The parameters of 4 to 32 bytes that are not only addresses. Each is its index, its count of
  /// 32-bit words, and those words. Only its type can tell a struct's numbers from its padding.
  std::vector<std::uint32_t> small_parameters{};
};

/// One of Python's garbage collections.
struct Collection {
  Time start_ns{0};
  Time end_ns{0};
};

enum class ThreadState : std::uint8_t {
  running,
  sleeping,  ///< For a set time, or on a disk.
  awaiting,  ///< For another thread, process or machine.
};

/// Where a thread was at one moment. Samples that were taken together have the same time.
struct HostSample {
  Time at_ns{0};
  ThreadId thread{0};
  ThreadState state{ThreadState::running};
  Id site{0};
};

struct Tally {
  Id family{0};
  std::uint64_t calls{0};
  std::int64_t ns{0};
};

/// How often a child process, such as a loader's worker, was found at work.
struct WorkerLoad {
  std::int32_t pid{0};
  std::uint32_t looks{0};
  std::uint32_t busy{0};
};

/// One stretch of the light series, which covers all that was watched.
struct Tick {
  Time start_ns{0};
  Time end_ns{0};
  bool is_logged{false};  ///< Each of its calls is in `calls`.
  Time first_call_ns{0};
  Time last_call_ns{0};
  std::int64_t cpu_ns{0};       ///< Of the process, without the observer's threads.
  std::int64_t observer_ns{0};  ///< What the observer took of the program's threads.
  std::uint64_t lost_calls{0};  ///< They came faster than they could be counted.
  std::vector<Tally> tallies{};
  std::vector<WorkerLoad> workers{};
};

/// Something that the observer lost, slowed or could not do.
struct Note {
  std::string tag{};
  std::string text{};
};

/// When the GPU really ran one kernel, copy or fill. A graph's launch has one for each node.
struct Span {
  Time call_ns{0};
  Time start_ns{0};
  Time end_ns{0};
  Id operation{0};
  Id stream{0};
};

enum class ActivityKind : std::uint8_t {
  framework_operator,
  range,     ///< One that the program named.
  function,  ///< Of Python, labelled "file(line): function".
  call,      ///< A slow call to CUDA of a kind that `calls` does not hold.
};

/// Something that a thread was in for a while. Those of one thread nest.
struct Activity {
  Time start_ns{0};
  Time end_ns{0};
  ThreadId thread{0};
  ActivityKind kind{ActivityKind::range};
  Id name{0};  ///< This and the next two are labels.
  Id shapes{0};
  Id stack{0};  ///< Python's functions, innermost first, with a semicolon after each.
  /// Autograd gives an operator and its backward the same one. It counts from 1, and 0 is none.
  std::uint32_t sequence{0};
};

/// The tool whose trace a timeline was read from.
struct Profiler {
  std::string name{};
  bool has_operators{false};
  bool has_stacks{false};  ///< It followed each call of Python, which slows the host further.
  /// The program turned it on around the work that matters.
  bool has_a_chosen_window{false};
};

/// The range with which PyTorch's profiler marks the steps that follow its own warm-up.
inline constexpr std::string_view profiler_step = "ProfilerStep";

struct Timeline {
  Process process{};
  std::vector<Gpu> gpus{};
  std::vector<Stream> streams{};
  std::vector<Operation> operations{};
  std::vector<Site> sites{};
  /// The user's lines of Python that call, at any depth, a line which launches.
  std::vector<Frame> callers_of_launches{};
  std::vector<std::string> labels{};  ///< The first is empty.

  std::vector<Tick> ticks{};
  std::vector<Call> calls{};  ///< This list and the next five are in the order of time.
  std::vector<Timing> timings{};
  std::vector<NodeTimings> node_timings{};
  std::vector<Detail> details{};
  std::vector<HostSample> samples{};
  std::vector<Collection> collections{};

  // Only a profiler's trace has these three, and they are not stored.
  std::optional<Profiler> profiler{};
  std::vector<Span> spans{};           ///< In the order of their calls.
  std::vector<Activity> activities{};  ///< By their starts, and the outer of two first.

  std::vector<Note> notes{};
  Time end_ns{0};           ///< Of the process, or the last that is known of it.
  bool is_finished{false};  ///< The observer closed it, so no crash or full disk cut it short.
  bool is_delayed{false};   ///< Watching began after CUDA had started.
  bool is_cut_off{false};   ///< Watching ended while the process ran on.

  [[nodiscard]] const Operation& operation_of(const Call& call) const {
    return operations[call.operation];
  }
  [[nodiscard]] Id gpu_of(const Call& call) const { return streams[call.stream].gpu; }
};

/// Whether torch.compile wrote a file. Those of Inductor have a "c" and a hash for their name.
inline bool is_generated(std::string_view file) {
  constexpr std::size_t length_with_the_hash = 52;
  const std::string_view name = file.substr(file.rfind('/') + 1);
  const bool has_a_hash =
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz234567") == length_with_the_hash;
  return (name.starts_with('c') && has_a_hash) || file.starts_with("<eval_with_key");
}

/// Whether a file of Python belongs to the interpreter or to an installed package, or was made by
/// one.
inline bool is_installed(const std::string& file) {
  return file.find("/lib/python3") != std::string::npos ||
         file.find("-packages/") != std::string::npos || file.starts_with("<frozen") ||
         is_generated(file);
}

}  // namespace launchbench::timeline
