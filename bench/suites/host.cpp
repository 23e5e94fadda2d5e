// The host's own costs. These need no GPU.
#include <limits>

#include "os/clock.hpp"
#include "suites/workloads.hpp"

namespace launchbench::suites {
namespace {

const Benchmark clock_cost{
    {.name = "host/clock",
     .question =
         "What does reading a clock cost? A host time of a single call includes about one reading.",
     .axes = {choices("clock", "steady,thread_cpu")},
     .needs = Needs::host},
    [](Trial& trial) {
      const clockid_t clock =
          trial.is("clock", "steady") ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID;
      trial.measure([&] { posix_clock_ns(clock); });
    }};

const Benchmark nvtx_cost{{.name = "host/nvtx",
                           .question = "What does one of launchbench's NVTX ranges cost?",
                           .needs = Needs::host},
                          [](Trial& trial) {
                            const std::string name = "empty";
                            trial.measure([&] { const Range range{name}; });
                          }};

const Benchmark add{
    {.name = "host/add",
     .question = "How long does one CPU core take over the reference vector add?",
     .axes = {numbers("n", "32,1Ki,32Ki,1Mi,16Mi").within(1, 1LL << 32).quick("1Ki,1Mi")},
     .needs = Needs::host},
    [](Trial& trial) {
      const auto count = trial.param<std::size_t>("n");
      std::vector<float> left(count);
      std::vector<float> right(count);
      std::vector<float> sum(count, std::numeric_limits<float>::quiet_NaN());
      fill_addends(left.data(), right.data(), count, trial.seed());
      trial.bytes_transferred(3 * count * sizeof(float));
      trial.measure([&] { kernels::add_on_host({left.data(), right.data(), sum.data(), count}); });
      trial.verify(is_sum_of_addends(sum.data(), count, trial.seed()));
    }};

}  // namespace
}  // namespace launchbench::suites
