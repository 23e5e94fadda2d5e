// What a process pays once. Every sample comes from a process of its own.
#include <cstdlib>

#include "os/clock.hpp"
#include "suites/workloads.hpp"

namespace launchbench::suites {
namespace {

const Benchmark phase{
    {.name = "startup/phase",
     .question = "What does each step from a new process to a running kernel cost, and a reset?",
     .axes = {choices("step", "driver,context,first_launch,second_launch,reset")
                  .quick("context,first_launch"),
              choices("loading", "lazy,eager").quick("lazy")},
     .timers = {Timer::host},
     .needs = Needs::fresh_process},
    [](Trial& trial) {
      setenv("CUDA_MODULE_LOADING", trial.is("loading", "lazy") ? "LAZY" : "EAGER", 1);
      const auto step = [&](const char* name, const auto& action) {
        if (trial.is("step", name)) {
          trial.measure_once([&] { return time_ns(action); });
        } else {
          action();
        }
      };
      int devices = 0;
      step("driver", [&] { LB_CHECK(cudaGetDeviceCount(&devices)); });
      if (trial.is("step", "driver")) {
        trial.verify(devices > trial.device(), "the driver does not list the GPU");
        return;
      }
      step("context", [&] { LB_CHECK(cudaSetDevice(trial.device())); });
      {
        const Counter counter;
        const auto launch_and_wait = [&] {
          kernels::spin(0, counter.data(), nullptr);
          LB_CHECK(cudaGetLastError());
          LB_CHECK(cudaDeviceSynchronize());
        };
        step("first_launch", launch_and_wait);
        step("second_launch", launch_and_wait);
        trial.verify(counter.reads(2));
      }
      // This ends the process's own context; it does not touch the card.
      step("reset", [] { LB_CHECK(cudaDeviceReset()); });
    }};

}  // namespace
}  // namespace launchbench::suites
