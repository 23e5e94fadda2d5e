// Uses the public names as a user's program does. An edit here needs a step in CHANGELOG.md.
#include <launchbench/benchmark.hpp>
#include <launchbench/buffer.hpp>
#include <launchbench/cuda.hpp>
#include <launchbench/google.hpp>
#include <launchbench/hybrid_wait.hpp>
#include <launchbench/launchbench.hpp>
#include <launchbench/random.hpp>
#include <launchbench/trial.hpp>

using namespace launchbench;

LB_HOST_DEVICE int seven() {
  return 7;
}

__global__ void set(int* value) {
  *value = seven();
}

void use_handles(cudaStream_t given, const StreamCall& launch) {
  Stream stream = make_stream(cudaStreamDefault);
  const Event start = make_event();
  const Event stop = make_event(cudaEventDefault);
  const Graph graph = capture(stream, launch);
  const GraphExec executable = instantiate(graph);
  LB_CHECK(cudaEventRecord(start, given));
  LB_CHECK(cudaGraphLaunch(executable, given));
  check(cudaEventRecord(stop.get(), given), "a record", SourceLine::current());
  elapsed_ns(start, stop);
  check(cudaStreamSynchronize(stream.get()));
  Owner<void*, cudaFree> memory;
  LB_CHECK(cudaMalloc(memory.out(), 1_KiB + 1_MiB));
  LB_CHECK(cudaFree(memory.release()));
  stream.reset();
  try {
    const SourceLine here = SourceLine::current();
    throw_cuda_error(cudaErrorInvalidValue, "nothing", {here.file, here.line});
  } catch (const CudaError& error) {
    const Range range{CudaError{error.what(), "a call", SourceLine::current()}.what()};
  }
}

Verdict use_buffers(std::uint64_t seed) {
  const auto random = DeviceBuffer<float>::random(8, seed);
  const DeviceBuffer<float> copy{random.to_host()};
  const PinnedBuffer<float> pinned{copy.size()};
  LB_CHECK(cudaMemcpy(pinned.data(), copy.data(), pinned.bytes(), cudaMemcpyDefault));
  random.zero();
  random.poison();
  const auto expected = [&](std::size_t i) { return random_value<float>(seed, i); };
  const Verdict verdict = matches(pinned.data(), pinned.size(), expected, 0, 0);
  return verdict.ok() ? matches(copy, expected, 0) : Verdict{verdict.problem};
}

const Body on_gpu = [](Trial& trial) {
  const DeviceBuffer<int> value{1};
  HybridWait hybrid;
  hybrid.observe(hybrid.planned_sleep(), HybridWait::Duration{1});
  Work work;
  work.launch = [&](cudaStream_t s) { set<<<1, trial.param<dim3>("block"), 0, s>>>(value.data()); };
  work.prepare = [](cudaStream_t) {};
  work.wait = [&](cudaStream_t s) { check(hybrid([&] { return cudaStreamSynchronize(s); })); };
  work.operations = 1;
  work.cold_cache = trial.is("cache", "cold");
  work.gate = trial.timer() == Timer::event;
  use_handles(trial.stream(), work.launch);
  trial.bytes_moved(value.bytes());
  trial.measure(work);
  trial.verify(use_buffers(trial.seed()));
  trial.verify(matches(value, [](std::size_t) { return seven(); }));
};

void on_host(Trial& trial) {
  const Point& point = trial.point();
  if (point.is("how", "skip")) trial.skip(point.text("how") + point.values.front().first);
  trial.bytes_transferred(static_cast<std::size_t>(point.number("n")));
  trial.nominal_ns(trial.device());
  trial.sample_at_least(trial.param<std::size_t>("n"));
  const auto how = trial.param<std::string>("how");
  if (how == "loop") trial.measure([] {});
  if (how == "samples") trial.measure_samples([] { return 5.0; });
  if (how == "once") trial.measure_once([] { return 5.0; });
  trial.metric("twice_ns", 2 * trial.median_ns());
  trial.verify(trial.calls() > 0 && point.timer == Timer::host, "it did not run");
}

Declaration declared(std::string name, std::vector<Axis> axes, Needs needs) {
  Declaration declaration;
  declaration.name = std::move(name);
  declaration.question = "Does it still work?";
  declaration.axes = std::move(axes);
  declaration.timers = {Timer::kernel, Timer::event, Timer::graph, Timer::enqueue, Timer::host};
  declaration.needs = needs;
  declaration.where = [](const Point& point) { return point.timer != Timer::graph; };
  return declaration;
}

const Axis cache{"cache", "cold", Axis::Kind::choice, 1, 2, "cold"};
const Benchmark gpu{declared("names/gpu", {shapes("block", "2x2"), cache}, Needs::gpu), on_gpu};
const Benchmark own{declared("names/own", {shapes("block", "1"), cache}, Needs::own_worker),
                    on_gpu};
const Benchmark fresh{declared("names/fresh", {}, Needs::fresh_process),
                      [](Trial& trial) { trial.measure_once([] { return 1.0; }); }};
const Benchmark host{declared("names/host",
                              {choices("how", "loop,samples,once,skip"), doubling("m", 1, 1),
                               numbers("n", "4,8").within(1, 8).quick("4")},
                              Needs::host),
                     on_host};

void google(benchmark::State& state) {
  const DeviceBuffer<int> value{1};
  const StreamCall launch = [&](cudaStream_t s) { set<<<1, 1, 0, s>>>(value.data()); };
  if (state.range(0) == 0) {
    measure(state, Timer::kernel, launch);
  } else {
    measure(state, Timer::event, Work{launch});
  }
}
BENCHMARK(google)->Arg(0)->Arg(1);

static_assert(Axis::Kind::integer != Axis::Kind::shape);

int main(int argc, char** argv) {
  return run_command_line(argc, argv);
}
