// Launching into several streams, from several threads, and into a full queue.
#include <barrier>
#include <thread>

#include "core/statistics.hpp"
#include "cuda/attached_tool.hpp"
#include "os/clock.hpp"
#include "suites/workloads.hpp"

namespace launchbench::suites {
namespace {

const Benchmark stream_kind{
    {.name = "launch/stream_kind",
     .question = "Does the kind of stream change what a launch costs?",
     .axes = {choices("stream", "legacy,per_thread,blocking,non_blocking")},
     .timers = {Timer::enqueue, Timer::host},
     .needs = Needs::own_worker},
    [](Trial& trial) {
      const Stream created =
          make_stream(trial.is("stream", "blocking") ? cudaStreamDefault : cudaStreamNonBlocking);
      cudaStream_t stream = created;
      if (trial.is("stream", "legacy")) stream = cudaStreamLegacy;
      if (trial.is("stream", "per_thread")) stream = cudaStreamPerThread;
      const Counter counter;
      trial.measure({.launch = [&](cudaStream_t) { kernels::spin(0, counter.data(), stream); },
                     .wait = [&](cudaStream_t) { LB_CHECK(cudaStreamSynchronize(stream)); }});
      trial.verify(counter.reads(trial.calls()));
    }};

const Benchmark streams{
    {.name = "launch/streams",
     .question = "What does each of 64 small kernels cost when they are spread over streams?",
     .axes = {doubling("streams", 1, 32).within(1, 64), microseconds("0,10,100")},
     .timers = {Timer::host},
     .needs = Needs::own_worker},
    [](Trial& trial) {
      constexpr std::size_t launches = 64;
      const auto pool = make_streams(trial.param<std::size_t>("streams"));
      const auto length_ns = spin_ns(trial);
      const Counter counter;
      std::size_t turn = 0;
      Work work = repeated(launches, [&](cudaStream_t) {
        kernels::spin(length_ns, counter.data(), pool[turn++ % pool.size()]);
      });
      work.wait = wait_for_device;
      trial.measure(work);
      trial.verify(counter.reads(trial.calls() * launches));
    }};

// Threads that stay alive between rounds, so that starting them is not timed.
class Team {
 public:
  Team(std::size_t size, int device, const std::function<void(std::size_t)>& task)
      : meeting_{static_cast<std::ptrdiff_t>(size + 1)} {
    for (std::size_t member = 0; member < size; ++member) {
      members_.emplace_back([this, member, device, task] {
        static_cast<void>(cudaSetDevice(device));
        for (meeting_.arrive_and_wait(); !disbanded_; meeting_.arrive_and_wait()) {
          task(member);
          meeting_.arrive_and_wait();
        }
      });
    }
  }
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team() {
    disbanded_ = true;
    meeting_.arrive_and_wait();
  }

  void run_round() {
    meeting_.arrive_and_wait();
    meeting_.arrive_and_wait();
  }

 private:
  std::barrier<> meeting_;
  bool disbanded_{false};
  std::vector<std::jthread> members_;
};

const Benchmark threads{
    {.name = "launch/threads",
     .question = "Do more host threads, each with its own stream, launch faster?",
     .axes = {doubling("threads", 1, 8).within(1, 64)},
     .timers = {Timer::host},
     .needs = Needs::own_worker},
    [](Trial& trial) {
      const std::size_t launches_each = burst_of(500);
      const auto pool = make_streams(trial.param<std::size_t>("threads"));
      const Counter counter;
      const Work burst = repeated(launches_each, counter.spinning());
      Team team{pool.size(), trial.device(),
                [&](std::size_t member) { burst.launch(pool[member]); }};
      trial.measure({.launch = [&](cudaStream_t) { team.run_round(); },
                     .wait = wait_for_device,
                     .operations = pool.size() * launches_each});
      trial.metric("launches_per_s", 1e9 / trial.median_ns());
      trial.verify(counter.reads(trial.calls() * pool.size() * launches_each));
    }};

const Benchmark queue_depth{
    {.name = "launch/queue_depth",
     .question = "How many launches queue behind a busy GPU before one blocks, and what does "
                 "each cost?",
     .timers = {Timer::enqueue}},
    [](Trial& trial) {
      if (attached_tool() || launches_block()) trial.skip("launches do not queue here");
      constexpr double blocker_ns = 40e6;
      const Counter counter;
      std::uint64_t launched = 0;
      std::vector<double> depths;
      trial.measure_samples([&] {
        const auto start = Clock::now();
        kernels::spin(static_cast<std::uint64_t>(blocker_ns), nullptr, trial.stream());
        std::vector<double> costs;
        while (ns_since(start) < blocker_ns) {
          costs.push_back(time_ns([&] { kernels::spin(0, counter.data(), trial.stream()); }));
        }
        LB_CHECK(cudaStreamSynchronize(trial.stream()));
        launched += costs.size();
        // The last launch is the one that waited for the blocker, if any did.
        if (costs.empty()) return blocker_ns;
        if (costs.back() > blocker_ns / 10) depths.push_back(static_cast<double>(costs.size() - 1));
        return median(costs);
      });
      if (depths.empty()) trial.skip("no launch blocked within 40 ms");
      trial.metric("queued_launches", median(depths));
      trial.verify(counter.reads(launched));
    }};

}  // namespace
}  // namespace launchbench::suites
