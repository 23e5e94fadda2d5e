#include "timeline/recording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/json.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"

namespace launchbench::timeline {
namespace {

constexpr int recording_version = 1;
constexpr double most_steps_logged = 40;
constexpr std::size_t most_calls_in_a_step = 20'000;
constexpr std::size_t most_loops = 16;
// Over a week, so that no sum of times overflows.
constexpr double longest_ns = 1e15;

double amount_at(const Json& json, const char* key) {
  const auto value = json.at(key).get<double>();
  if (value < 0 || value > longest_ns)
    throw std::invalid_argument{fmt::format("its {} is negative or too large", key)};
  return value;
}

CallKind kind_named(const std::string& name) {
  const std::map<std::string, CallKind> kinds{
      {"launch", CallKind::launch},     {"graph", CallKind::graph},     {"copy", CallKind::copy},
      {"fill", CallKind::fill},         {"wait", CallKind::wait},       {"free", CallKind::free},
      {"allocate", CallKind::allocate}, {"range", CallKind::step_start}};
  if (!kinds.contains(name)) throw std::invalid_argument{"a call is of an unknown kind"};
  return kinds.at(name);
}

// From "forward (model.py:31)" or "main (app)".
Site site_from(const std::string& words) {
  const std::size_t open = words.rfind(" (");
  if (open == std::string::npos) return {};
  Frame frame{.file = words.substr(open + 2, words.size() - open - 3),
              .function = words.substr(0, open)};
  if (const std::size_t colon = frame.file.rfind(':'); colon != std::string::npos) {
    frame.line = static_cast<int>(std::strtol(&frame.file[colon + 1], nullptr, 10));
    frame.file.resize(colon);
  }
  return {frame};
}

class Migration {
 public:
  explicit Migration(const Json& recording) : recording_{recording} {
    const Json& gpu = recording.at("gpu");
    timeline_.process = {.program = recording.at("program"), .start_ns = 1, .cuda_start_ns = 1};
    timeline_.gpus.push_back({0, gpu.at("name"), gpu.at("uuid"), gpu.at("sm_count"),
                              gpu.at("max_threads_per_sm"), gpu.at("blocks_in_waits")});
    timeline_.sites.emplace_back();
    timeline_.is_finished = recording.at("is_finished");
    note("old_recording",
         "This recording of 0.2.0 holds one typical step, so slow steps, the host's gaps and "
         "overlap cannot be judged. Run advise again for those.");
    if (const std::string problem = recording.at("problem"); !problem.empty())
      note("observer_failed", "Watching stopped: " + problem + ".");
  }

  Timeline run() && {
    const Json& loops = recording_.at("loops");
    if (loops.size() > most_loops) throw std::invalid_argument{"it has too many loops"};
    for (const Json& loop : loops) add_loop(loop);
    const auto end_ns = std::max(now_ns_, static_cast<Time>(amount_at(recording_, "watched_ns")));
    if (loops.empty()) add_totals(end_ns);
    timeline_.end_ns = end_ns;
    return std::move(timeline_);
  }

 private:
  // One call of the typical step.
  struct Typical {
    Call call;
    double gap_ns;
    double ns;
    std::optional<double> work_ns;
    Detail detail;
    bool parameters_vary;
  };

  void note(const std::string& tag, const std::string& text) {
    if (std::ranges::count(timeline_.notes, tag, &Note::tag) == 0)
      timeline_.notes.push_back({tag, text});
  }

  Id id_of(Operation operation) {
    const auto next = static_cast<Id>(timeline_.operations.size());
    const std::string family = operation.api + ' ' + operation.kernel;
    const Json content{family, operation.shape, operation.direction, operation.bytes,
                       operation.nodes};
    const auto [entry, is_new] = operations_.try_emplace(dump(content), next);
    operation.family = families_.try_emplace(family, next).first->second;
    if (is_new) timeline_.operations.push_back(std::move(operation));
    return entry->second;
  }

  static void add_work(const Json& work, Operation& operation) {
    const std::map<std::string, Direction> directions{{"", Direction::none},
                                                      {"to_device", Direction::to_device},
                                                      {"to_host", Direction::to_host},
                                                      {"on_device", Direction::on_device}};
    operation.kernel = work.at("kernel");
    operation.direction = directions.at(work.at("direction"));
    operation.is_pageable = work.at("is_pageable");
    operation.bytes = static_cast<std::uint64_t>(amount_at(work, "bytes"));
    operation.registers = work.at("registers");
    if (!operation.kernel.empty()) operation.shape = {work.at("grid"), work.at("block")};
  }

  Id stream_of(const Json& call) {
    const Json& work = call.at("operations");
    if (work.empty() && !timeline_.streams.empty()) return 0;
    const Json key = work.empty() ? Json{} : work.at(0).at("stream");
    const auto [entry, is_new] = streams_.try_emplace(dump(key), static_cast<Id>(streams_.size()));
    if (is_new) timeline_.streams.push_back({.is_legacy = call.at("uses_legacy_stream")});
    return entry->second;
  }

  Typical typical_call(const Json& call) {
    const std::string api = call.at("api");
    // What a wait was for is not recorded, so it is for everything.
    Operation operation{.kind = kind_named(call.at("kind")),
                        .api = api.substr(0, api.find('_')),
                        .resident_blocks = call.at("resident_blocks"),
                        .is_synchronous = !contains(api, "Async"),
                        .scope = WaitScope::device};
    if (timeline_.process.program.starts_with("python")) operation.caller = "libpython";
    NodeTimings nodes;
    std::optional<double> work_ns;
    for (const Json& work : call.at("operations")) {
      work_ns = work_ns.value_or(0) + amount_at(work, "ns");
      if (operation.kind != CallKind::graph) {
        add_work(work, operation);
        continue;
      }
      Operation node;
      add_work(work, node);
      if (node.kernel.empty()) node.kind = CallKind::copy;
      operation.nodes.push_back(id_of(node));
      nodes.ns.push_back(std::llround(amount_at(work, "ns")));
    }
    nodes.operation = id_of(operation);
    if (!nodes.ns.empty()) timeline_.node_timings.push_back(nodes);
    timeline_.sites.push_back(site_from(call.at("site")));
    return {
        .call = {.operation = nodes.operation, .stream = stream_of(call)},
        .gap_ns = amount_at(call, "gap_ns"),
        .ns = amount_at(call, "ns"),
        .work_ns = work_ns,
        .detail = {.site = static_cast<Id>(timeline_.sites.size() - 1), .range = call.at("range")},
        .parameters_vary = call.at("parameters_vary")};
  }

  // Its calls were timed apart from the step as a whole, which is the truer time.
  void log_step(const std::vector<Typical>& step, double scale, std::uint32_t number) {
    for (const Typical& typical : step) {
      Call call = typical.call;
      call.start_ns = now_ns_ + std::max(1LL, std::llround(scale * typical.gap_ns));
      call.end_ns = now_ns_ = call.start_ns + std::llround(scale * typical.ns);
      timeline_.calls.push_back(call);
      if (typical.work_ns)
        timeline_.timings.push_back({call.start_ns, std::llround(*typical.work_ns)});
      Detail& detail = timeline_.details.emplace_back(typical.detail);
      detail.call_ns = call.start_ns;
      detail.parameters = typical.parameters_vary ? number : 0;
    }
  }

  // Only its start and its length were recorded. The step's first kernel marks the start.
  void log_warm_up(const std::vector<Typical>& step, double start_ns, double length_ns) {
    const auto operation = [&](const Typical& each) { return timeline_.operation_of(each.call); };
    const auto kernel = std::ranges::find_if(
        step, [&](const Typical& each) { return !operation(each).kernel.empty(); });
    if (timeline_.calls.empty() && length_ns > 0 && kernel != step.end()) {
      now_ns_ = std::llround(start_ns);
      log_step({*kernel}, 0, 0);
      if (blocks_the_host(operation(step.back()))) log_step({step.back()}, 0, 0);
    }
    now_ns_ = std::max<Time>(now_ns_, std::llround(start_ns + length_ns));
  }

  void add_tick(Time start_ns, const std::vector<Typical>& step, double steps, double cpu_share,
                bool is_logged) {
    Tick tick{start_ns,
              now_ns_,
              is_logged,
              start_ns,
              now_ns_,
              std::llround(std::min(cpu_share, 1e3) * static_cast<double>(now_ns_ - start_ns))};
    for (const Typical& each : step) {
      tick.tallies.push_back({timeline_.operations[each.call.operation].family,
                              static_cast<std::uint64_t>(steps), std::llround(steps * each.ns)});
    }
    timeline_.ticks.push_back(std::move(tick));
  }

  void add_loop(const Json& loop) {
    if (loop.at("calls").size() > most_calls_in_a_step)
      throw std::invalid_argument{"a step has too many calls"};
    std::vector<Typical> step;
    double calls_ns = 0;
    for (const Json& call : loop.at("calls")) {
      step.push_back(typical_call(call));
      calls_ns += step.back().gap_ns + step.back().ns;
    }
    const auto times = loop.at("step_ns").get<std::vector<double>>();
    const double step_ns = times.empty() ? calls_ns : median(times);
    const double repeats = std::round(amount_at(loop, "repeats"));
    if (step_ns < 0 || step_ns * std::max(1.0, repeats) > longest_ns)
      throw std::invalid_argument{"a step's time is negative or too large"};
    if (calls_ns < 1 || step_ns < 1) return;

    log_warm_up(step, amount_at(loop, "startup_ns"), amount_at(loop, "warmup_ns"));
    const Time start_ns = now_ns_;
    const double logged = std::min(repeats, most_steps_logged);
    for (std::uint32_t number = 0; number < logged; ++number) {
      const double own_ns = times.empty() ? step_ns : times[number % times.size()];
      log_step(step, std::clamp(own_ns, 1.0, longest_ns) / calls_ns, number);
    }
    add_tick(start_ns, step, logged, amount_at(loop, "cpu_share"), true);
    const Time rest_ns = now_ns_;
    now_ns_ += std::llround((repeats - logged) * step_ns);
    if (repeats > logged)
      add_tick(rest_ns, step, repeats - logged, amount_at(loop, "cpu_share"), false);

    if (loop.at("follows_tracing"))
      note("observer_slowed", "A loop was timed after another was traced, which slowed it.");
    if (loop.at("shares_the_gpu"))
      note("other_threads", "Other threads queued work too, which is not counted here.");
  }

  void add_totals(Time end_ns) {
    Tick tick{
        .start_ns = now_ns_, .end_ns = end_ns, .first_call_ns = now_ns_, .last_call_ns = end_ns};
    for (const auto& [api, total] : recording_.at("totals").items()) {
      tick.tallies.push_back({id_of({.kind = CallKind::record, .api = api}),
                              static_cast<std::uint64_t>(amount_at(total, "count")),
                              std::llround(amount_at(total, "ns"))});
    }
    timeline_.ticks.push_back(std::move(tick));
  }

  const Json& recording_;
  Timeline timeline_;
  Time now_ns_{1};
  std::map<std::string, Id> operations_;
  std::map<std::string, Id> families_;
  std::map<std::string, Id> streams_;
};

}  // namespace

Timeline read_recording(const fs::path& path) {
  const Json recording = read_json(path);
  if (const int version = recording.at("format_version"); version != recording_version) {
    throw std::invalid_argument{fmt::format("it has format version {}, and this program reads {}",
                                            version, recording_version)};
  }
  return Migration{recording}.run();
}

}  // namespace launchbench::timeline
