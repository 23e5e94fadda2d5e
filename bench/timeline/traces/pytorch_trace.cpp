#include "timeline/traces/pytorch_trace.hpp"

#include <strings.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/text.hpp"
#include "timeline/traces/json_stream.hpp"

namespace launchbench::timeline {
namespace {

using Outcome = JsonStream::Outcome;

constexpr const char* how_to_record =
    "Record one with torch.profiler.profile(activities=[ProfilerActivity.CPU, "
    "ProfilerActivity.CUDA]) and export_chrome_trace, or with nsys profile";
// A century from 1970. The sum of two such times in nanoseconds does not overflow.
constexpr double most_microseconds = 3.2e15;

enum class Category : std::uint8_t { other, call, kernel, copy, fill, op, range, function };

Category category_of(const std::string& name) {
  using enum Category;
  constexpr auto known = std::to_array<std::pair<std::string_view, Category>>({
      {"python_function", function},
      {"cpu_op", op},
      {"operator", op},
      {"user_annotation", range},
      {"cuda_runtime", call},
      {"cuda_driver", call},
      {"runtime", call},
      {"kernel", kernel},
      {"gpu_memcpy", copy},
      {"memcpy", copy},
      {"gpu_memset", fill},
      {"memset", fill},
  });
  for (const auto& [spelling, category] : known) {
    if (spelling.size() == name.size() &&
        strncasecmp(spelling.data(), name.data(), spelling.size()) == 0)
      return category;
  }
  return other;
}

std::optional<std::int64_t> number_in(std::string_view text) {
  std::int64_t number = 0;
  const std::errc error = std::from_chars(text.data(), text.data() + text.size(), number).ec;
  return error == std::errc{} ? std::optional{number} : std::nullopt;
}

// From microseconds. The two parts are read apart, since a double holds too few digits for both.
std::optional<Time> nanoseconds_in(std::string_view text) {
  const auto value_of = [](std::string_view part) {
    double value = NAN;
    std::from_chars(part.data(), part.data() + part.size(), value);
    return value;
  };
  const double roughly = value_of(text);
  if (!(std::abs(roughly) < most_microseconds)) return std::nullopt;
  const std::size_t point = text.find('.');
  const bool is_plain = roughly >= 0 && std::ranges::none_of(text, [](char each) {
                          return each == 'e' || each == 'E';
                        });
  if (!is_plain) return std::llround(1000 * roughly);
  const double fraction = point == text.npos ? 0 : value_of(text.substr(point));
  return 1000 * number_in(text).value_or(0) + (fraction > 0 ? std::llround(1000 * fraction) : 0);
}

// Zeros where the trace has none, as on AMD's GPUs.
Shape shape_in(std::string_view list) {
  Shape shape{};
  for (std::int64_t& extent : shape) {
    list.remove_prefix(std::min(list.size(), list.find_first_not_of("[, ")));
    extent = number_in(list).value_or(0);
    list.remove_prefix(std::min(list.size(), list.find(',')));
  }
  return shape;
}

// From a name such as "Memcpy HtoD (Pageable -> Device)".
Direction direction_in(std::string_view name) {
  if (contains(name, "HtoD") || contains(name, "HtoA")) return Direction::to_device;
  if (contains(name, "DtoH") || contains(name, "AtoH")) return Direction::to_host;
  return Direction::on_device;
}

// The texts of the event that was read last.
struct Event {
  std::string phase, category, name, pid, tid, ts, dur;
  std::string correlation, device, stream, grid, block, registers, shared_bytes, bytes;
  std::string shapes, stack, sequence;

  [[nodiscard]] Members members() {
    return {.own = {{"ph", &phase},
                    {"cat", &category},
                    {"name", &name},
                    {"pid", &pid},
                    {"tid", &tid},
                    {"ts", &ts},
                    {"dur", &dur}},
            .of_args = {{"correlation", &correlation},
                        {"device", &device},
                        {"stream", &stream},
                        {"grid", &grid},
                        {"block", &block},
                        {"registers per thread", &registers},
                        {"shared memory", &shared_bytes},
                        {"bytes", &bytes},
                        {"Input Dims", &shapes},
                        {"Input dims", &shapes},
                        {"Call stack", &stack},
                        {"Sequence number", &sequence}}};
  }
};

class Reader {
 public:
  explicit Reader(TraceFile& file) : file_{file}, json_{file} {}

  TraceEvents read() {
    const bool is_whole = json_.peek() == '[' ? read_events() : read_object();
    if (events_.work.empty()) refuse(is_whole);
    if (!is_whole || file_.is_damaged()) events_.notes.push_back(cut_off_note());
    events_.process.pid = static_cast<std::int32_t>(number_in(pid_).value_or(0) % INT32_MAX);
    events_.profiler.name = "PyTorch's profiler";
    events_.profiler.has_a_chosen_window = true;
    return std::move(events_);
  }

 private:
  [[noreturn]] void refuse(bool is_whole) const {
    const bool is_pytorchs = !events_.activities.empty() || !events_.calls.empty();
    if (!is_whole && has_events_)
      throw UsageError{"it is cut off or damaged before any of the GPU's work; save it again"};
    const char* cause = "it is JSON, but has no traceEvents";
    if (has_events_) cause = "it is a trace, but not one of PyTorch's profiler, or an empty one";
    if (is_pytorchs) cause = "it has no GPU activity, only the host's";
    throw NoUsableTrace{std::string{cause} + ". " + how_to_record};
  }

  // These three give whether they reached the closing bracket.
  bool read_object() {
    json_.take('{');
    std::string key;
    while (json_.peek() == '"' && json_.read({.whole = &key}) == Outcome::read && json_.take(':')) {
      if (!read_member(key)) return false;
      json_.take(',');
    }
    return json_.take('}');
  }

  template <class Use>
  bool read_list(const Members& members, const Use& use) {
    if (!json_.take('[')) return json_.read({}) != Outcome::cut_off;
    while (!json_.take(']')) {
      const Outcome outcome = json_.peek() == 0 ? Outcome::cut_off : json_.read(members);
      if (outcome == Outcome::cut_off) return false;
      if (outcome == Outcome::read) use();
      if (outcome == Outcome::passed_over) ++events_.unusable_events;
      if (!json_.take(',') && json_.peek() != ']' && json_.peek() != '{') return false;
    }
    return true;
  }

  bool read_member(const std::string& key) {
    if (key == "traceEvents") return read_events();
    if (key == "deviceProperties") return read_devices();
    // Another tool's list may be longer than one value can be.
    if (json_.peek() == '[') return read_list({}, [] {});
    std::string rank;
    std::string whole;
    if (json_.read({.own = {{"rank", &rank}}, .whole = &whole}) == Outcome::cut_off) return false;
    if (key == "host_name") events_.process.host = whole;
    if (const auto number = number_in(rank).value_or(-1); key == "distributedInfo" && number >= 0)
      events_.process.rank = static_cast<int>(std::min<std::int64_t>(number, INT32_MAX));
    return true;
  }

  bool read_devices() {
    std::string id;
    std::string name;
    std::string sms;
    std::string threads;
    const Members members{{{"id", &id},
                           {"name", &name},
                           {"numSms", &sms},
                           {"maxThreadsPerMultiprocessor", &threads}}};
    const auto small = [](const std::string& text) {
      return static_cast<int>(std::clamp<std::int64_t>(number_in(text).value_or(0), 0, 1 << 20));
    };
    return read_list(members, [&] {
      events_.gpus[small(id)] = {
          .name = name, .sm_count = small(sms), .max_threads_per_sm = small(threads)};
    });
  }

  bool read_events() {
    has_events_ = true;
    return read_list(event_.members(), [&] { add_event(); });
  }

  void add_event() {
    const Category category = category_of(event_.category);
    if (event_.phase != "X" || category == Category::other) return;
    const auto start_ns = nanoseconds_in(event_.ts);
    const auto ns = nanoseconds_in(event_.dur);
    if (!start_ns || !ns) {
      ++events_.unusable_events;
      return;
    }
    const Time end_ns = *start_ns + *ns;
    switch (category) {
      case Category::call: add_call(*start_ns, end_ns); break;
      case Category::kernel: add_work(*start_ns, end_ns, CallKind::launch); break;
      case Category::copy: add_work(*start_ns, end_ns, CallKind::copy); break;
      case Category::fill: add_work(*start_ns, end_ns, CallKind::fill); break;
      case Category::op: add_activity(*start_ns, end_ns, ActivityKind::framework_operator); break;
      case Category::range: add_activity(*start_ns, end_ns, ActivityKind::range); break;
      default: add_activity(*start_ns, end_ns, ActivityKind::function);
    }
  }

  // A thread's id may be any text.
  ThreadId thread() { return static_cast<ThreadId>(events_.labels.of(event_.tid)); }

  void add_call(Time start_ns, Time end_ns) {
    if (pid_.empty()) pid_ = event_.pid;
    if (pid_ != event_.pid)
      throw UsageError{
          "it holds several processes, whose calls cannot be told apart once they are merged; "
          "give the folder of the ranks' own files"};
    events_.add(TracedCall{start_ns, end_ns, number_in(event_.correlation).value_or(0), thread(),
                           events_.labels.of(event_.name)});
  }

  void add_work(Time start_ns, Time end_ns, CallKind kind) {
    const auto number = [](const std::string& text) { return number_in(text).value_or(0); };
    WorkKind work{.kind = kind};
    if (kind == CallKind::launch) {
      work.name = events_.labels.of(event_.name);
      work.grid = shape_in(event_.grid);
      work.block = shape_in(event_.block);
      work.shared_bytes = number(event_.shared_bytes);
      work.registers = number(event_.registers);
    } else {
      work.bytes = number(event_.bytes);
    }
    if (kind == CallKind::copy) {
      work.direction = direction_in(event_.name);
      work.is_pageable = contains(event_.name, "Pageable");
    }
    // The GPU's rows are named after its device and its stream.
    events_.add({.start_ns = start_ns,
                 .end_ns = end_ns,
                 .correlation = number(event_.correlation),
                 .device = number(event_.device.empty() ? event_.pid : event_.device),
                 .stream = number(event_.stream.empty() ? event_.tid : event_.stream)},
                work);
  }

  void add_activity(Time start_ns, Time end_ns, ActivityKind kind) {
    // "<built-in method add of Tensor object at 0x7f3a>" would be a new name for each tensor.
    std::string_view name = event_.name;
    if (name.starts_with("<built-in")) name = name.substr(0, name.find(" at 0x"));
    events_.profiler.has_operators |= kind == ActivityKind::framework_operator;
    events_.profiler.has_stacks |= kind == ActivityKind::function || !event_.stack.empty();
    const auto from_zero = number_in(event_.sequence);
    const std::uint32_t sequence = from_zero ? static_cast<std::uint32_t>(*from_zero) + 1 : 0;
    Labels& labels = events_.labels;
    events_.add(Activity{start_ns, end_ns, thread(), kind, labels.of(name),
                         labels.of(event_.shapes), labels.of(event_.stack), sequence});
  }

  TraceFile& file_;
  JsonStream json_;
  Event event_;
  TraceEvents events_;
  std::string pid_;
  bool has_events_{false};
};

}  // namespace

TraceEvents read_pytorch_trace(TraceFile& file) {
  return Reader{file}.read();
}

}  // namespace launchbench::timeline
