// What events cost, and what they read.
#include "core/statistics.hpp"
#include "suites/workloads.hpp"

namespace launchbench::suites {
namespace {

unsigned event_flags(const Trial& trial) {
  if (trial.is("flags", "no_timing")) return cudaEventDisableTiming;
  return trial.is("flags", "blocking") ? cudaEventBlockingSync : cudaEventDefault;
}

const Benchmark timing{
    {.name = "event/timing",
     .question = "What do plain events, gated events and the other timers read for a kernel of "
                 "known length?",
     .axes = {microseconds("0,1,10,100"), choices("gate", "off,on")},
     .timers = {Timer::kernel, Timer::event, Timer::graph, Timer::enqueue, Timer::host},
     .where =
         [](const Point& p) {
           return p.timer == Timer::event || p.is("gate", "on") == (p.timer == Timer::graph);
         }},
    [](Trial& trial) { measure_bare_spin(trial, trial.is("gate", "on")); }};

const Benchmark cost{
    {.name = "event/cost",
     .question = "What does each call on an event cost the host?",
     .axes = {choices("call", "create,record,query,elapsed,destroy"),
              choices("flags", "default,no_timing,blocking")},
     .timers = {Timer::enqueue},
     .where =
         [](const Point& p) { return !(p.is("call", "elapsed") && p.is("flags", "no_timing")); }},
    [](Trial& trial) {
      const unsigned flags = event_flags(trial);
      Event event = make_event(flags);
      const Event later = make_event(flags);
      LB_CHECK(cudaEventRecord(event, trial.stream()));
      LB_CHECK(cudaEventRecord(later, trial.stream()));
      LB_CHECK(cudaEventSynchronize(later));
      float milliseconds = 0;
      Event fresh;
      if (trial.is("call", "create")) {
        trial.measure(
            {.launch = [&](auto) { LB_CHECK(cudaEventCreateWithFlags(fresh.out(), flags)); },
             .prepare = [&](auto) { fresh.reset(); }});
        event = std::move(fresh);
      } else if (trial.is("call", "destroy")) {
        trial.measure({.launch = [&](auto) { LB_CHECK(cudaEventDestroy(fresh.release())); },
                       .prepare = [&](auto) { fresh = make_event(flags); }});
      } else if (trial.is("call", "record")) {
        trial.measure([&](cudaStream_t stream) { LB_CHECK(cudaEventRecord(event, stream)); });
      } else if (trial.is("call", "query")) {
        trial.measure([&](cudaStream_t) { LB_CHECK(cudaEventQuery(event)); });
      } else {
        trial.measure(
            [&](cudaStream_t) { LB_CHECK(cudaEventElapsedTime(&milliseconds, event, later)); });
      }
    }};

const Benchmark resolution{
    {.name = "event/resolution",
     .question = "What is the smallest step between two readings of an event pair?",
     .timers = {Timer::event}},
    [](Trial& trial) {
      constexpr std::uint64_t readings = 64;
      const Event start = make_event();
      const Event stop = make_event();
      const Counter counter;
      trial.measure_samples([&] {
        std::vector<double> elapsed;
        for (std::uint64_t i = 0; i < readings; ++i) {
          LB_CHECK(cudaEventRecord(start, trial.stream()));
          kernels::spin(20 * i, counter.data(), trial.stream());
          LB_CHECK(cudaEventRecord(stop, trial.stream()));
          elapsed.push_back(elapsed_ns(start, stop));
        }
        // Gaps under a nanosecond come from rounding to float milliseconds.
        const auto step = smallest_step(sorted(elapsed), 1);
        trial.verify(step.has_value(), "every reading was the same");
        return step.value_or(0);
      });
      trial.verify(counter.reads(trial.calls() * readings));
    }};

const Benchmark dependency{
    {.name = "event/dependency",
     .question = "What does a kernel cost when it must wait for one in another stream?",
     .axes = {choices("link", "same_stream,other_stream")},
     .timers = {Timer::event}},
    [](Trial& trial) {
      constexpr std::size_t round_trips = 16;
      const Stream other = make_stream();
      const Event event = make_event(cudaEventDisableTiming);
      const bool crosses = trial.is("link", "other_stream");
      const Counter counter;
      const auto hop = [&](cudaStream_t from, cudaStream_t to) {
        if (crosses) {
          LB_CHECK(cudaEventRecord(event, from));
          LB_CHECK(cudaStreamWaitEvent(to, event));
        }
        kernels::spin(0, counter.data(), to);
      };
      Work work = repeated(round_trips, [&](cudaStream_t stream) {
        cudaStream_t partner = crosses ? other : stream;
        hop(stream, partner);
        hop(partner, stream);
      });
      work.operations *= 2;
      trial.measure(work);
      trial.verify(counter.reads(trial.calls() * work.operations));
    }};

const Benchmark between{{.name = "event/between",
                         .question = "What does recording an event after every kernel add to each?",
                         .axes = {choices("flags", "no_event,no_timing,default,blocking")},
                         .timers = {Timer::event, Timer::enqueue}},
                        [](Trial& trial) {
                          constexpr std::size_t launches = 32;
                          const bool records = !trial.is("flags", "no_event");
                          const Event event = make_event(event_flags(trial));
                          const Counter counter;
                          trial.measure(repeated(launches, [&](cudaStream_t stream) {
                            kernels::spin(0, counter.data(), stream);
                            if (records) LB_CHECK(cudaEventRecord(event, stream));
                          }));
                          trial.verify(counter.reads(trial.calls() * launches));
                        }};

const Benchmark in_graph{
    {.name = "event/in_graph",
     .question = "What do events recorded inside a graph read for a kernel of known length?",
     .axes = {microseconds("0,1,10,100")},
     .timers = {Timer::event}},
    [](Trial& trial) {
      const Event start = make_event();
      const Event stop = make_event();
      const Counter counter;
      // Without the external flag, a captured record is only a dependency and has no time.
      const GraphExec graph = instantiate(capture(trial.stream(), [&](cudaStream_t stream) {
        LB_CHECK(cudaEventRecordWithFlags(start, stream, cudaEventRecordExternal));
        kernels::spin(spin_ns(trial), counter.data(), stream);
        LB_CHECK(cudaEventRecordWithFlags(stop, stream, cudaEventRecordExternal));
      }));
      trial.measure_samples([&] {
        LB_CHECK(cudaGraphLaunch(graph, trial.stream()));
        LB_CHECK(cudaStreamSynchronize(trial.stream()));
        return elapsed_ns(start, stop);
      });
      trial.verify(counter.reads(trial.calls()));
    }};

}  // namespace
}  // namespace launchbench::suites
