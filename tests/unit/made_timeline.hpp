// Writes the timeline of an imagined program on one stream, whose every time is known.
#pragma once

#include <algorithm>
#include <map>

#include "timeline/reading.hpp"

namespace launchbench {

class MadeTimeline {
 public:
  static constexpr timeline::Time call_ns = 4000;
  static constexpr timeline::Time latency_ns = 4700;

  MadeTimeline() {
    made_.process = {.program = "made", .start_ns = now_ns_, .cuda_start_ns = now_ns_};
    made_.gpus = {{.sm_count = 132}};
    made_.streams = {{}};
    made_.sites = {{}};
    made_.is_finished = true;
  }

  void think(timeline::Time ns) { now_ns_ += ns; }

  /// The samples find the thread at this site meanwhile.
  void stay_at(const timeline::Site& site, timeline::Time ns,
               timeline::ThreadState state = timeline::ThreadState::running) {
    constexpr timeline::Time between_samples_ns = 20'000;
    for (timeline::Time at_ns = between_samples_ns / 2; at_ns < ns; at_ns += between_samples_ns)
      made_.samples.push_back({now_ns_ + at_ns, 0, state, id_of(site)});
    think(ns);
  }

  /// The latest call was made from this site.
  void was_called_at(const timeline::Site& site) {
    made_.details.push_back({.call_ns = made_.calls.back().start_ns, .site = id_of(site)});
  }

  /// A kernel without `buffer` has no address that can be seen.
  void launch(const std::string& kernel, timeline::Time ns, std::uint64_t buffer = 0,
              std::int64_t blocks = 1000) {
    const timeline::Time start_ns = add({.kernel = kernel, .shape = {{blocks, 1, 1}}}, call_ns);
    run_on_the_gpu(start_ns, ns);
    if (buffer != 0)
      made_.details.push_back({.call_ns = start_ns, .accesses = {{buffer, 0, buffer}}});
  }

  void launch_on(const std::string& kernel, timeline::Time ns,
                 const std::vector<std::uint64_t>& arrays) {
    launch(kernel, ns, arrays.front());
    for (const std::uint64_t array : std::span{arrays}.subspan(1))
      made_.details.back().accesses.push_back({array, 0, array});
  }

  /// Each of its kernels takes `ns`, and so many run at once.
  void launch_graph(const std::vector<std::string>& kernels, timeline::Time ns, int branches = 1) {
    Operation graph{.kind = CallKind::graph, .api = "cuGraphLaunch"};
    for (const std::string& kernel : kernels)
      graph.nodes.push_back(id_of({.kernel = kernel, .shape = {{1000, 1, 1}}}));
    if (made_.node_timings.empty())
      made_.node_timings.push_back({id_of(graph), std::vector(kernels.size(), ns)});
    run_on_the_gpu(add(graph, call_ns), ns * std::ssize(kernels) / branches);
  }

  void upload(timeline::Time ns) {
    const Operation copy{.kind = CallKind::copy,
                         .api = "cuMemcpyHtoDAsync",
                         .direction = Direction::to_device,
                         .bytes = 1U << 16U};
    run_on_the_gpu(add(copy, call_ns), ns);
  }

  void call(const Operation& operation) { add(operation, call_ns); }

  void wait() { add({.kind = CallKind::wait}, std::max<timeline::Time>(500, gpu_ns_ - now_ns_)); }

  void free(timeline::Time ns) { add({.kind = CallKind::free, .kernel = "free"}, ns); }

  void step(const std::string& kernel, int launches, timeline::Time ns = 1000) {
    for (int i = 0; i < launches; ++i) launch(kernel, ns);
    wait();
  }

  [[nodiscard]] timeline::Time now_ns() const { return now_ns_; }

  [[nodiscard]] timeline::Timeline done() const {
    timeline::Timeline whole = made_;
    whole.end_ns = now_ns_;
    timeline::check_and_order(whole);
    return whole;
  }

 private:
  timeline::Id id_of(const timeline::Site& site) {
    const auto known = std::ranges::find(made_.sites, site);
    const auto id = static_cast<timeline::Id>(known - made_.sites.begin());
    if (id == made_.sites.size()) made_.sites.push_back(site);
    return id;
  }

  timeline::Id id_of(Operation operation) {
    const auto next = static_cast<timeline::Id>(made_.operations.size());
    const std::string name = operation.api + operation.kernel;
    const auto [known, is_new] = ids_.try_emplace({name, operation.shape.grid[0]}, next);
    operation.family = ids_.try_emplace({name, -1}, next).first->second;
    if (is_new) made_.operations.push_back(operation);
    return known->second;
  }

  void run_on_the_gpu(timeline::Time call_start_ns, timeline::Time ns) {
    gpu_ns_ = std::max(gpu_ns_ + 900, now_ns_ + latency_ns) + ns;
    made_.timings.push_back({call_start_ns, ns});
  }

  timeline::Time add(const Operation& operation, timeline::Time ns) {
    const timeline::Time start_ns = now_ns_ + 100;
    now_ns_ = start_ns + ns;
    made_.calls.push_back({start_ns, now_ns_, id_of(operation)});
    return start_ns;
  }

  timeline::Time now_ns_{1'000'000};
  timeline::Time gpu_ns_{0};
  timeline::Timeline made_;
  std::map<std::pair<std::string, std::int64_t>, timeline::Id> ids_;
};

/// Leaves only the counts of the calls from `first` to `end`, as between a long run's windows. The
/// latest hole must be made first.
inline void make_hole(timeline::Timeline& run, std::ptrdiff_t first, std::ptrdiff_t end) {
  const std::ranges::subrange calls{run.calls.begin() + first, run.calls.begin() + end};
  timeline::Tick hole{calls.begin()[-1].end_ns, calls.back().end_ns, false, calls.front().start_ns,
                      calls.back().end_ns};
  for (const timeline::Call& call : calls)
    hole.tallies.push_back({run.operation_of(call).family, 1});
  run.ticks.push_back(hole);
  run.calls.erase(calls.begin(), calls.end());
  timeline::check_and_order(run);
}

}  // namespace launchbench
