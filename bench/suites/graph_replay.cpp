// Running graphs: against streams, by shape, and by kind of node.
#include <atomic>

#include "kernels/cub_calls.hpp"
#include "kernels/probes.hpp"
#include "suites/graph_shapes.hpp"

namespace launchbench::suites {
namespace {

// Times `launches` as they are, or as a captured graph, as the `via` axis says.
void measure_via(Trial& trial, const StreamCall& launches) {
  if (trial.is("via", "graph")) {
    const GraphExec graph = instantiate(capture(trial.stream(), launches));
    trial.measure(replaying(graph));
  } else {
    trial.measure(launches);
  }
}

const Benchmark replay{
    {.name = "graph/replay",
     .question = "How long does a chain of trivial kernels take as a graph, and as stream "
                 "launches?",
     .axes = {choices("via", "graph,stream"), node_counts("1,2,5,10,100,1000")},
     .timers = {Timer::host, Timer::enqueue, Timer::event},
     .where = [](const Point& p) { return p.timer != Timer::event || p.is("via", "graph"); }},
    [](Trial& trial) {
      const auto nodes = trial.param<std::size_t>("nodes");
      const Counter counter;
      measure_via(trial, repeated(nodes, counter.spinning()).launch);
      trial.metric("per_node_ns", trial.median_ns() / static_cast<double>(nodes));
      trial.verify(counter.reads(trial.calls() * nodes));
    }};

const Benchmark shape{
    {.name = "graph/shape",
     .question = "How long does a replay take on the GPU, by the graph's shape?",
     .axes = {choices("shape", "chain,diamond,fan,independent"),
              node_counts("1,4,10,100,1000").quick("4,100"), microseconds("0,10,100").quick("10")},
     .timers = {Timer::event},
     // After replays of 1000 independent nodes, each graph destroyed makes later launches dearer.
     .needs = Needs::own_worker},
    [](Trial& trial) {
      const auto nodes = trial.param<unsigned>("nodes");
      const Topology topology = topology_of(trial.param<std::string>("shape"), nodes);
      const Counter counter;
      SpinArguments arguments{spin_ns(trial), counter.data()};
      const GraphExec graph = instantiate(build_by_api(topology, spin_nodes(arguments)).graph);
      trial.measure(replaying(graph));
      trial.verify(counter.reads(trial.calls() * nodes));
      Dataflow dataflow{topology};
      const BuiltGraph checking = build_by_api(topology, dataflow.kernel());
      trial.verify(dataflow.verdict_on(checking.graph, trial.stream()));
    }};

const Benchmark library{
    {.name = "graph/library",
     .question = "What does capturing a library call, CUB's sum, save?",
     .axes = {choices("via", "graph,stream"), numbers("n", "1Ki,1Mi").within(1, (1LL << 31) - 1)},
     .timers = {Timer::host, Timer::enqueue}},
    [](Trial& trial) {
      const auto count = trial.param<int>("n");
      const auto values =
          DeviceBuffer<unsigned>::random(trial.param<std::size_t>("n"), trial.seed());
      const DeviceBuffer<unsigned> sum{1};
      std::size_t bytes = 0;
      LB_CHECK(kernels::sum_with_cub(nullptr, bytes, values.data(), sum.data(), count, nullptr));
      const DeviceBuffer<std::byte> scratch{bytes};
      measure_via(trial, [&](cudaStream_t stream) {
        LB_CHECK(
            kernels::sum_with_cub(scratch.data(), bytes, values.data(), sum.data(), count, stream));
      });
      unsigned expected = 0;
      for (std::size_t i = 0; i < values.size(); ++i) {
        expected += random_value<unsigned>(trial.seed(), i);
      }
      trial.verify(matches(sum, [&](std::size_t) { return expected; }));
    }};

// A chain of one kind of node, and the evidence that it ran.
class NodeChain {
 public:
  static constexpr unsigned length = 32;

  explicit NodeChain(Trial& trial) : type_{trial.param<std::string>("node")} {
    if (type_ == "programmatic") {
      graph_ = capture(trial.stream(), repeated(length, dependent_launch(trial, spin_)).launch);
      return;
    }
    LB_CHECK(cudaGraphCreate(graph_.out(), 0));
    const BuiltGraph child = build_by_api(topology_of("chain", 1), spin_nodes(spin_));
    for (unsigned i = 0; i < length; ++i) append(i, child.graph);
  }

  [[nodiscard]] cudaGraph_t graph() const { return graph_; }

  [[nodiscard]] Verdict verdict(std::uint64_t replays) const {
    if (type_ == "memcpy") return matches(cells_, [](std::size_t) { return marker; });
    if (type_ == "memset")
      return matches(cells_, [](std::size_t i) { return i == 0 ? marker : i; });
    if (type_ == "empty") return counter_.reads(replays);
    if (type_ != "host") return counter_.reads(replays * length);
    return {host_calls_ == replays * length ? "" : "some host nodes did not run"};
  }

 private:
  static constexpr unsigned marker = 12345;

  static std::vector<unsigned> marker_then_poison() {
    std::vector<unsigned> cells(length + 1, ~0U);
    cells.front() = marker;
    return cells;
  }

  void append(unsigned i, cudaGraph_t child) {
    cudaGraphNode_t previous = last_;
    const cudaGraphNode_t* after = i > 0 ? &previous : nullptr;
    const std::size_t inputs = i > 0 ? 1 : 0;
    unsigned* cell = cells_.data() + i + 1;
    // Empty nodes leave no trace, so their chain ends in one kernel.
    if (type_ == "kernel" || (type_ == "empty" && i + 1 == length)) {
      const cudaKernelNodeParams params = spin_nodes(spin_)(i);
      LB_CHECK(cudaGraphAddKernelNode(&last_, graph_, after, inputs, &params));
    } else if (type_ == "host") {
      const auto count = [](void* calls) { ++*static_cast<std::atomic<std::uint64_t>*>(calls); };
      const cudaHostNodeParams params{count, &host_calls_};
      LB_CHECK(cudaGraphAddHostNode(&last_, graph_, after, inputs, &params));
    } else if (type_ == "memcpy") {
      LB_CHECK(cudaGraphAddMemcpyNode1D(&last_, graph_, after, inputs, cell, cell - 1, sizeof *cell,
                                        cudaMemcpyDeviceToDevice));
    } else if (type_ == "memset") {
      const cudaMemsetParams params{cell, 0, i + 1, sizeof *cell, 1, 1};
      LB_CHECK(cudaGraphAddMemsetNode(&last_, graph_, after, inputs, &params));
    } else if (type_ == "child") {
      LB_CHECK(cudaGraphAddChildGraphNode(&last_, graph_, after, inputs, child));
    } else {
      LB_CHECK(cudaGraphAddEmptyNode(&last_, graph_, after, inputs));
    }
  }

  std::string type_;
  Counter counter_;
  SpinArguments spin_{0, counter_.data()};
  DeviceBuffer<unsigned> cells_{marker_then_poison()};
  std::atomic<std::uint64_t> host_calls_{0};
  Graph graph_;
  cudaGraphNode_t last_{nullptr};
};

const Benchmark node_type{
    {.name = "graph/node_type",
     .question = "What does each node of a chain of 32 cost, by its type?",
     .axes = {choices("node", "kernel,programmatic,memcpy,memset,empty,child,host")},
     .timers = {Timer::host}},
    [](Trial& trial) {
      const NodeChain chain{trial};
      const GraphExec executable = instantiate(chain.graph());
      trial.measure({.launch = replaying(executable).launch, .operations = NodeChain::length});
      trial.verify(chain.verdict(trial.calls()));
    }};

GraphExec while_loop(cudaStream_t stream, const Counter& counter, kernels::Count rounds) {
  Graph graph;
  LB_CHECK(cudaGraphCreate(graph.out(), 0));
  cudaGraphNodeParams params{};
  params.type = cudaGraphNodeTypeConditional;
  params.conditional.type = cudaGraphCondTypeWhile;
  params.conditional.size = 1;
  LB_CHECK(cudaGraphConditionalHandleCreate(&params.conditional.handle, graph, 1,
                                            cudaGraphCondAssignDefault));
  cudaGraphNode_t node = nullptr;
#if CUDART_VERSION >= 13000
  LB_CHECK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &params));
#else
  LB_CHECK(cudaGraphAddNode(&node, graph, nullptr, 0, &params));
#endif
  cudaGraph_t body = params.conditional.phGraph_out[0];
  LB_CHECK(cudaStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0,
                                         cudaStreamCaptureModeThreadLocal));
  kernels::loop_round(counter.data(), rounds, params.conditional.handle, stream);
  LB_CHECK(cudaStreamEndCapture(stream, &body));
  return instantiate(graph);
}

const Benchmark loop{
    {.name = "graph/loop",
     .question =
         "What does each round of a loop cost when a conditional node decides, or the host?",
     .axes = {choices("decider", "graph,host"), numbers("rounds", "1,10,100").within(1, 100'000)},
     .timers = {Timer::host}},
    [](Trial& trial) {
      const auto rounds = trial.param<std::size_t>("rounds");
      const Counter counter;
      if (trial.is("decider", "graph")) {
        const GraphExec graph = while_loop(trial.stream(), counter, rounds);
        trial.measure({.launch = replaying(graph).launch, .operations = rounds});
      } else {
        const PinnedBuffer<unsigned> flag{1};
        volatile unsigned* go_on = flag.data();
        const auto host_loop = [&](cudaStream_t stream) {
          for (*go_on = 1; *go_on != 0;) {
            kernels::loop_round(counter.data(), rounds, go_on, stream);
            LB_CHECK(cudaStreamSynchronize(stream));
          }
        };
        trial.measure({.launch = host_loop, .operations = rounds});
      }
      trial.verify(counter.reads(trial.calls() * rounds));
    }};

const Benchmark instances{
    {.name = "graph/instances",
     .question = "Do two streams run a graph at once: from one executable graph, and from two?",
     .axes = {choices("instances", "1,2"), microseconds("100")},
     .timers = {Timer::host}},
    [](Trial& trial) {
      const Counter counter;
      const Graph graph = capture(trial.stream(), counter.spinning(spin_ns(trial)));
      const GraphExec first = instantiate(graph);
      const GraphExec second = instantiate(graph);
      cudaGraphExec_t other = trial.is("instances", "2") ? second : first;
      const auto pool = make_streams(2);
      const auto launch_both = [&](cudaStream_t) {
        LB_CHECK(cudaGraphLaunch(first, pool[0]));
        LB_CHECK(cudaGraphLaunch(other, pool[1]));
      };
      trial.measure({.launch = launch_both, .wait = wait_for_device});
      trial.verify(counter.reads(trial.calls() * 2));
    }};

}  // namespace
}  // namespace launchbench::suites
