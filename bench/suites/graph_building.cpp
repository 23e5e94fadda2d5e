// What it costs to make and change a graph, and when that is repaid.
#include <cmath>
#include <limits>

#include "core/statistics.hpp"
#include "cuda/attached_tool.hpp"
#include "os/clock.hpp"
#include "suites/graph_shapes.hpp"

namespace launchbench::suites {
namespace {

// A chain graph at some point in its life. Each phase is timed after those before it are redone.
struct ChainGraph {
  explicit ChainGraph(const Trial& trial)
      : topology{topology_of("chain", trial.param<unsigned>("nodes"))} {}

  Topology topology;
  Counter before_update;
  Counter counter;
  SpinArguments arguments{0, counter.data()};
  BuiltGraph built{build_by_api(topology, spin_nodes(arguments))};
  GraphExec executable;
  std::uint64_t launches{0};

  void make_executable() { LB_CHECK(cudaGraphInstantiate(executable.out(), built.graph, 0)); }
  void launch(cudaStream_t stream) {
    LB_CHECK(cudaGraphLaunch(executable, stream));
    ++launches;
  }
};

// Both updates turn a graph that counts in `before_update` into one that counts in `counter`.
void measure_update(Trial& trial, ChainGraph& chain) {
  SpinArguments old_arguments{0, chain.before_update.data()};
  const BuiltGraph old = build_by_api(chain.topology, spin_nodes(old_arguments));
  const auto go_back = [&](cudaStream_t stream) {
    LB_CHECK(cudaGraphInstantiate(chain.executable.out(), old.graph, 0));
    LB_CHECK(cudaGraphLaunch(chain.executable, stream));
  };
  const cudaKernelNodeParams params = spin_nodes(chain.arguments)(0);
  const auto set_each_node = [&](cudaStream_t) {
    for (cudaGraphNode_t node : old.nodes) {
      LB_CHECK(cudaGraphExecKernelNodeSetParams(chain.executable, node, &params));
    }
  };
  const auto update_whole = [&](cudaStream_t) {
    cudaGraphExecUpdateResultInfo result{};
    LB_CHECK(cudaGraphExecUpdate(chain.executable, chain.built.graph, &result));
  };
  trial.measure(
      {.launch = trial.is("phase", "update_nodes") ? StreamCall{set_each_node} : update_whole,
       .prepare = go_back});
}

void measure_phase(Trial& trial, ChainGraph& chain) {
  const auto renew = [&](cudaStream_t) { chain.make_executable(); };
  const auto launch = [&](cudaStream_t stream) { chain.launch(stream); };
  if (trial.is("phase", "define")) {
    trial.measure(
        {.launch =
             [&](auto) { chain.built = build_by_api(chain.topology, spin_nodes(chain.arguments)); },
         .prepare = [&](auto) { chain.built.graph.reset(); }});
  } else if (trial.is("phase", "instantiate")) {
    trial.measure({.launch = renew, .prepare = [&](auto) { chain.executable.reset(); }});
  } else if (trial.is("phase", "upload")) {
    trial.measure(
        {.launch =
             [&](cudaStream_t stream) { LB_CHECK(cudaGraphUpload(chain.executable, stream)); },
         .prepare = renew});
  } else if (trial.is("phase", "first_launch")) {
    trial.measure({.launch = launch, .prepare = renew});
  } else if (trial.is("phase", "replay")) {
    chain.make_executable();
    trial.measure(launch);
  } else if (trial.is("phase", "destroy")) {
    trial.measure(
        {.launch = [&](auto) { LB_CHECK(cudaGraphExecDestroy(chain.executable.release())); },
         .prepare =
             [&](cudaStream_t stream) {
               chain.make_executable();
               chain.launch(stream);
             }});
  } else {
    measure_update(trial, chain);
  }
}

// Phases that reach the GPU are timed to their end; a replay is also timed on each side.
bool timer_suits_phase(const Point& point) {
  if (point.is("phase", "replay")) return true;
  const bool reaches_gpu = point.is("phase", "upload") || point.is("phase", "first_launch");
  return point.timer == (reaches_gpu ? Timer::host : Timer::enqueue);
}

const Benchmark phase{
    {.name = "graph/phase",
     .question = "What does each phase in the life of a chain of kernels cost?",
     .axes = {choices("phase",
                      "define,instantiate,upload,first_launch,replay,update_nodes,"
                      "update_exec,destroy"),
              node_counts("1,10,100,1000").quick("10,100")},
     .timers = {Timer::enqueue, Timer::host, Timer::event},
     .where = timer_suits_phase},
    [](Trial& trial) {
      ChainGraph chain{trial};
      measure_phase(trial, chain);
      if (chain.executable == nullptr) chain.make_executable();
      chain.launch(trial.stream());
      trial.verify(chain.counter.reads(chain.launches * chain.topology.size()));
    }};

const Benchmark build{
    {.name = "graph/build",
     .question = "Is it quicker to define a graph by the explicit API or by stream capture?",
     .axes = {choices("by", "api,capture"), choices("shape", "chain,diamond,fan,independent"),
              node_counts("1,4,10,100,1000").quick("4,100")},
     .timers = {Timer::enqueue}},
    [](Trial& trial) {
      const Topology topology =
          topology_of(trial.param<std::string>("shape"), trial.param<unsigned>("nodes"));
      Dataflow dataflow{topology};
      const NodeKernel kernel = dataflow.kernel();
      std::optional<CaptureBuilder> capturer;
      if (trial.is("by", "capture")) capturer.emplace(topology);
      Graph graph;
      const auto define = [&](cudaStream_t stream) {
        graph = capturer ? capturer->build(stream, kernel) : build_by_api(topology, kernel).graph;
      };
      trial.measure({.launch = define, .prepare = [&](auto) { graph.reset(); }});
      trial.verify(dataflow.verdict_on(graph, trial.stream()));
    }};

// Runs a chain some number of times, as stream launches or as a graph that is built on the clock.
class StreamAndGraph {
 public:
  explicit StreamAndGraph(const Trial& trial)
      : stream_{trial.stream()},
        nodes_{trial.param<std::size_t>("nodes")},
        wait_each_{trial.is("against", "wait_each")} {}

  double stream_ns(std::size_t passes) {
    expected_ += passes * nodes_;
    return time_ns([&] {
      for (std::size_t launch = 0; launch < passes * nodes_; ++launch) {
        kernels::spin(0, counter_.data(), stream_);
        if (wait_each_) LB_CHECK(cudaStreamSynchronize(stream_));
      }
      LB_CHECK(cudaStreamSynchronize(stream_));
    });
  }

  double graph_ns(std::size_t passes) {
    expected_ += passes * nodes_;
    Graph graph;
    GraphExec executable;
    return time_ns([&] {
      graph = capture(stream_, repeated(nodes_, counter_.spinning()).launch);
      executable = instantiate(graph);
      for (std::size_t pass = 0; pass < passes; ++pass) {
        LB_CHECK(cudaGraphLaunch(executable, stream_));
        if (wait_each_) LB_CHECK(cudaStreamSynchronize(stream_));
      }
      LB_CHECK(cudaStreamSynchronize(stream_));
    });
  }

  struct Totals {
    double stream_ns;
    double graph_ns;
  };

  /// Medians of alternating runs, so that drift meets both sides alike.
  Totals totals(std::size_t passes) {
    std::vector<double> by_stream;
    std::vector<double> by_graph;
    for (std::size_t run = 0; run < (passes * nodes_ < 500 ? 15U : 3U); ++run) {
      by_stream.push_back(stream_ns(passes));
      by_graph.push_back(graph_ns(passes));
    }
    return {median(by_stream), median(by_graph)};
  }

  [[nodiscard]] Verdict verdict() const { return counter_.reads(expected_); }

 private:
  cudaStream_t stream_;
  std::size_t nodes_;
  bool wait_each_;
  Counter counter_;
  std::uint64_t expected_{0};
};

constexpr double never = std::numeric_limits<double>::infinity();

// Fits a line to each side from one pass and from many, and finds where the lines cross.
void predict_break_even(Trial& trial, StreamAndGraph& both, std::size_t many) {
  const auto once = both.totals(1);
  const auto often = both.totals(many);
  const double stream_pass = (often.stream_ns - once.stream_ns) / static_cast<double>(many - 1);
  const double graph_pass = (often.graph_ns - once.graph_ns) / static_cast<double>(many - 1);
  const double behind = once.graph_ns - once.stream_ns;
  const double gain = stream_pass - graph_pass;
  trial.metric("stream_first_ns", once.stream_ns);
  trial.metric("graph_first_ns", once.graph_ns);
  trial.metric("stream_pass_ns", stream_pass);
  trial.metric("graph_pass_ns", graph_pass);
  if (behind <= 0) {
    trial.metric("predicted_replays", 1);
  } else {
    // A gain within the noise of the two slopes would predict any number at all.
    trial.metric("predicted_replays",
                 gain > 0.03 * stream_pass ? 1 + std::ceil(behind / gain) : never);
  }
}

double measured_break_even(StreamAndGraph& both, std::size_t most) {
  for (std::size_t passes = 1; passes <= most; passes += 1 + passes / 8) {
    const auto [stream_ns, graph_ns] = both.totals(passes);
    if (graph_ns <= stream_ns) return static_cast<double>(passes);
  }
  return never;
}

const Benchmark break_even{
    {.name = "graph/break_even",
     .question = "How many runs of a chain repay building its graph? The time is building it and "
                 "running it once.",
     .axes = {choices("against", "pipelined,wait_each"),
              node_counts("1,2,10,100,1000").quick("10")},
     .timers = {Timer::host}},
    [](Trial& trial) {
      StreamAndGraph both{trial};
      trial.measure_samples([&] { return both.graph_ns(1); });
      if (!attached_tool()) {
        const bool is_short = trial.param<std::size_t>("nodes") < 100;
        predict_break_even(trial, both, is_short ? 64 : 6);
        trial.metric("measured_replays", measured_break_even(both, is_short ? 100 : 16));
      }
      trial.verify(both.verdict());
    }};

}  // namespace
}  // namespace launchbench::suites
