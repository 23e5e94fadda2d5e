#include "inject/log/log_writer.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

#include "timeline/lines.hpp"

namespace launchbench::inject {
namespace {

constexpr std::uint64_t calls_in_the_first_window = 320'000;
constexpr std::uint64_t calls_in_a_window = 40'000;
// Between two windows, the run grows by this part of itself.
constexpr int growth = 4;
constexpr std::int64_t shortest_tick_ns = 50'000'000;
constexpr std::int64_t ticks_in_the_run = 64;

// A process keeps its number over exec, and may start CUDA again. Hosts may share the folder.
fs::path new_file_in(const fs::path& folder, const timeline::Process& process) {
  std::string name = "timeline-";
  if (process.rank) {
    std::string host = process.host.substr(0, process.host.find('.'));
    std::ranges::replace(host, '/', '_');
    name += "rank" + std::to_string(*process.rank) + "-" + host + "-";
  }
  name += std::to_string(process.pid);
  while (!create_file(folder / (name + ".jsonl"))) name += '+';
  return folder / (name + ".jsonl");
}

}  // namespace

LogWriter::LogWriter(EventLog& log, HostSampler& sampler, const fs::path& folder,
                     const timeline::Process& process)
    : log_{log},
      sampler_{sampler},
      path_{new_file_in(folder, process)},
      window_ends_at_call_{calls_in_the_first_window} {
  append(timeline::header_line(process));
  std::error_code ignored;
  if (has_failed_) fs::remove(path_, ignored);
}

// The file is opened each time, since the program may close a descriptor of ours and reuse it.
void LogWriter::append(const std::string& line) {
  if (has_failed_) return;
  try {
    OutputFile{path_}.append(line);
  } catch (const std::system_error&) {
    has_failed_ = true;
  }
}

void LogWriter::begin(std::int64_t now_ns, std::int64_t cpu_ns, bool is_delayed) {
  if (is_delayed) append(timeline::piece_line({.is_delayed = true}));
  start_ns_ = tick_.start_ns = now_ns;
  cpu_at_tick_start_ns_ = cpu_ns;
  sampler_.take_worker_loads();
}

void LogWriter::count(const timeline::Call& call) {
  ++calls_;
  const timeline::Id family = families_.at(call.operation);
  timeline::Tally& tally = tallies_[family];
  tally = {family, tally.calls + 1, tally.ns + call.end_ns - call.start_ns};
  if (tick_.first_call_ns == 0) tick_.first_call_ns = call.start_ns;
  tick_.last_call_ns = call.end_ns;
}

void LogWriter::end_tick(std::int64_t end_ns, timeline::Timeline& piece) {
  tick_.end_ns = std::max(end_ns, tick_.start_ns);
  tick_.cpu_ns = std::max<std::int64_t>(0, cpu_ns_ - std::exchange(cpu_at_tick_start_ns_, cpu_ns_));
  tick_.observer_ns = log_.observer_ns.exchange(0);
  tick_.workers = sampler_.take_worker_loads();
  for (const auto& [family, tally] : std::exchange(tallies_, {})) tick_.tallies.push_back(tally);
  timeline::Tick next{.start_ns = tick_.end_ns, .is_logged = tick_.is_logged};
  piece.ticks.push_back(std::exchange(tick_, std::move(next)));
}

void LogWriter::close_window(std::int64_t now_ns, timeline::Timeline& piece) {
  end_tick(now_ns, piece);
  log_.keeps_calls = tick_.is_logged = false;
  window_due_at_call_ = calls_ + calls_ / growth;
  window_due_ns_ = now_ns + (now_ns - start_ns_) / growth;
}

void LogWriter::open_window_if_due(std::int64_t now_ns, timeline::Timeline& piece) {
  if (tick_.is_logged || (calls_ < window_due_at_call_ && now_ns < window_due_ns_)) return;
  end_tick(now_ns, piece);
  log_.keeps_calls = tick_.is_logged = true;
  window_ends_at_call_ = calls_ + calls_in_a_window;
}

void LogWriter::write(std::int64_t now_ns, std::int64_t cpu_ns, Ending ending) {
  const bool is_last = ending != Ending::none;
  auto [piece, lost_calls] = log_.take();
  cpu_ns_ = cpu_ns;
  for (const Operation& operation : piece.operations) families_.push_back(operation.family);
  for (const timeline::Call& call : std::exchange(piece.calls, {})) {
    count(call);
    if (!tick_.is_logged) continue;
    piece.calls.push_back(call);
    if (calls_ == window_ends_at_call_) close_window(call.end_ns, piece);
  }
  // A window must have no holes.
  if (lost_calls > 0 && tick_.is_logged) close_window(tick_.last_call_ns, piece);
  tick_.lost_calls += lost_calls;

  if (start_ns_ != 0) {
    if (!is_last) open_window_if_due(now_ns, piece);
    const std::int64_t tick_ns =
        std::max(shortest_tick_ns, (now_ns - start_ns_) / ticks_in_the_run);
    if (is_last || now_ns - tick_.start_ns >= tick_ns) end_tick(now_ns, piece);
  }
  if (is_last) {
    piece.end_ns = now_ns;
    piece.is_finished = true;
    piece.is_cut_off = ending == Ending::of_watching;
  }
  if (const std::string line = timeline::piece_line(piece); line != "{}\n") append(line);
}

}  // namespace launchbench::inject
