// What a launch costs, and what makes it cost more.
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "core/statistics.hpp"
#include "kernels/probes.hpp"
#include "os/clock.hpp"
#include "os/files.hpp"
#include "suites/workloads.hpp"

namespace launchbench::suites {
namespace {

// The same measurement with no harness around it, to show that the harness adds nothing.
double bare_loop_ns(cudaStream_t stream, kernels::Count* count, bool wait, std::size_t launches) {
  std::vector<double> samples(launches);
  for (std::size_t i = 0; i < launches; ++i) {
    const auto start = Clock::now();
    kernels::spin(0, count, stream);
    if (wait) LB_CHECK(cudaStreamSynchronize(stream));
    samples[i] = ns_since(start);
    if (!wait && i % 32 == 31) LB_CHECK(cudaStreamSynchronize(stream));
  }
  return median(samples);
}

const Benchmark overhead{
    {.name = "launch/overhead",
     .question = "What does launching a trivial kernel cost: to enqueue, in a steady run, and "
                 "with a wait?",
     .axes = {choices("cost", "enqueue,sustained,round_trip")},
     .timers = {Timer::enqueue, Timer::host},
     .where =
         [](const Point& p) { return p.is("cost", "enqueue") == (p.timer == Timer::enqueue); }},
    [](Trial& trial) {
      const std::size_t launches = trial.is("cost", "sustained") ? burst_of(1000) : 1;
      constexpr std::size_t bare_launches = 1000;
      const Counter counter;
      if (launches == 1) trial.sample_at_least(bare_launches);
      trial.measure(repeated(launches, counter.spinning()));
      trial.verify(counter.reads(trial.calls() * launches));
      if (launches > 1) {
        trial.metric("launches_per_s", 1e9 / trial.median_ns());
      } else {
        const bool wait = trial.timer() == Timer::host;
        trial.metric("bare_loop_ns", bare_loop_ns(trial.stream(), counter.data(), wait,
                                                  std::min(bare_launches, trial.calls())));
      }
    }};

const Benchmark parameters{
    {.name = "launch/parameters",
     .question = "What do large kernel parameters cost?",
     .axes = {choices("parameter_bytes", "0,16,256,1Ki,4Ki,16Ki,32764")},
     .timers = {Timer::enqueue, Timer::host}},
    [](Trial& trial) {
      const auto bytes = trial.param<std::size_t>("parameter_bytes");
      kernels::Count* tally = nullptr;
      LB_CHECK(kernels::parameter_tally(&tally));
      LB_CHECK(cudaMemsetAsync(tally, 0, sizeof *tally, trial.stream()));
      trial.measure([&](cudaStream_t stream) { kernels::with_parameters(bytes, stream); });
      kernels::Count counted = 0;
      LB_CHECK(cudaMemcpy(&counted, tally, sizeof counted, cudaMemcpyDeviceToHost));
      trial.verify(counted == trial.calls(), "a launch lost its last parameter byte");
    }};

const Benchmark shared_memory{
    {.name = "launch/shared_memory",
     .question = "What does dynamic shared memory add to a launch?",
     .axes = {numbers("shared_kib", "0,16,48,64,99,163,227").within(0, 1 << 20)},
     .timers = {Timer::kernel, Timer::host}},
    [](Trial& trial) {
      const int bytes = trial.param<int>("shared_kib") * 1024;
      if (const int limit = gpu_of(trial).max_shared_bytes_per_block; bytes > limit) {
        trial.skip(fmt::format("this GPU allows a block {} bytes of shared memory", limit));
      }
      LB_CHECK(cudaFuncSetAttribute(kernels::touch_shared_function(),
                                    cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
      const Counter counter;
      trial.measure([&](cudaStream_t stream) {
        kernels::touch_shared(static_cast<std::size_t>(bytes), counter.data(), stream);
      });
      trial.verify(counter.reads(trial.calls()));
    }};

const Benchmark checking{{.name = "launch/checking",
                          .question = "What does checking each launch for errors cost?",
                          .axes = {choices("check", "none,last_error,wait")},
                          .timers = {Timer::host}},
                         [](Trial& trial) {
                           const std::size_t launches = burst_of(100);
                           const bool asks = !trial.is("check", "none");
                           const bool waits = trial.is("check", "wait");
                           const Counter counter;
                           trial.measure(repeated(launches, [&](cudaStream_t stream) {
                             kernels::spin(0, counter.data(), stream);
                             if (asks) LB_CHECK(cudaGetLastError());
                             if (waits) LB_CHECK(cudaStreamSynchronize(stream));
                           }));
                           trial.verify(counter.reads(trial.calls() * launches));
                         }};

// Sends standard output to memory, which keeps it off the terminal and lets it be counted.
class CapturedOutput {
 public:
  CapturedOutput() {
    if (original_.get() < 0 || memory_.get() < 0) throw_file_error("cannot capture", "stdout");
    switch_to(memory_);
  }
  CapturedOutput(const CapturedOutput&) = delete;
  CapturedOutput& operator=(const CapturedOutput&) = delete;
  ~CapturedOutput() { switch_to(original_); }

  [[nodiscard]] std::uint64_t lines() const {
    std::fflush(stdout);
    const auto text = read_file(fmt::format("/proc/self/fd/{}", memory_.get()), 1U << 30U);
    return static_cast<std::uint64_t>(std::ranges::count(text, '\n'));
  }

 private:
  static void switch_to(const FileDescriptor& target) {
    std::fflush(stdout);
    dup2(target.get(), STDOUT_FILENO);
  }

  FileDescriptor original_{dup(STDOUT_FILENO)};
  FileDescriptor memory_{memfd_create("printf", MFD_CLOEXEC)};
};

const Benchmark device_printf{
    {.name = "launch/printf",
     .question = "What does printf in a kernel cost, even when it prints nothing?",
     .axes = {numbers("lines", "0,1,32").within(0, 32)},
     .timers = {Timer::kernel, Timer::host}},
    [](Trial& trial) {
      const auto lines = trial.param<unsigned>("lines");
      const Counter counter;
      const CapturedOutput output;
      trial.measure(
          light([&](cudaStream_t stream) { kernels::print_lines(lines, counter.data(), stream); }));
      trial.verify(counter.reads(trial.calls()));
      trial.verify(output.lines() >= trial.calls() * lines, "some lines were not printed");
    }};

}  // namespace
}  // namespace launchbench::suites
