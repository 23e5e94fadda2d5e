// The two timers that read CUDA events: around one call, and around a replayed batch of calls.
#include <algorithm>

#include "timing/gated_calls.hpp"
#include "timing/stopwatch.hpp"

namespace launchbench {
namespace {

constexpr double graph_batch_ns = 2e6;
constexpr double max_graph_batch = 100;

class EventPair {
 public:
  EventPair(Runner& runner, const Estimate& estimate, bool gated)
      : runner_{runner}, events_{runner.gpu(), estimate, gated} {}

  /// Appends readings divided by `calls`. Gated and ungated readings are never mixed.
  template <class Enqueue>
  void take(std::size_t count, std::size_t calls, std::vector<double>& samples_ns,
            const Enqueue& enqueue) {
    for (std::size_t i = 0; i < count; ++i) {
      runner_.prepare();
      if (const auto reading = events_.time(enqueue)) {
        samples_ns.push_back(*reading / static_cast<double>(calls));
      } else if (events_.gave_up()) {
        samples_ns.clear();
      }
    }
  }

  void annotate(Measurement& measurement) const {
    if (events_.gave_up()) measurement.warnings.insert(Warning::gate_opened);
  }

 private:
  Runner& runner_;
  GatedEvents events_;
};

class EventStopwatch : public Stopwatch {
 public:
  EventStopwatch(Runner& runner, const Estimate& estimate, bool gated)
      : runner_{runner}, events_{runner, estimate, gated} {}

  void take(std::size_t count, std::vector<double>& samples_ns) override {
    events_.take(count, 1, samples_ns, [&] { runner_.launch(); });
  }
  void annotate(Measurement& measurement) const override { events_.annotate(measurement); }
  [[nodiscard]] double resolution_ns() const override { return runner_.gpu().device().tick_ns; }

 private:
  Runner& runner_;
  EventPair events_;
};

class GraphStopwatch : public Stopwatch {
 public:
  GraphStopwatch(Runner& runner, const Estimate& estimate, bool gated)
      : runner_{runner},
        events_{runner, estimate, gated},
        batch_{static_cast<std::size_t>(
            std::clamp(graph_batch_ns / estimate.round_trip_ns, 4.0, max_graph_batch))} {
    const Graph graph = capture(runner.stream(), [&](cudaStream_t stream) {
      for (std::size_t i = 0; i < batch_; ++i) runner.work().launch(stream);
    });
    std::size_t nodes = 0;
    LB_CHECK(cudaGraphGetNodes(graph, nullptr, &nodes));
    if (nodes == 0)
      throw std::runtime_error{"the call put nothing on the stream that it was given"};
    executable_ = instantiate(graph);
    replay();  // The first launch also uploads the graph.
    finish_device();
  }

  void take(std::size_t count, std::vector<double>& samples_ns) override {
    events_.take(count, batch_, samples_ns, [&] { replay(); });
  }
  void annotate(Measurement& measurement) const override { events_.annotate(measurement); }
  [[nodiscard]] double resolution_ns() const override {
    return runner_.gpu().device().tick_ns / static_cast<double>(batch_);
  }
  [[nodiscard]] std::size_t calls_per_sample() const override { return batch_; }

 private:
  void replay() {
    const Range range{"replay"};
    LB_CHECK(cudaGraphLaunch(executable_, runner_.stream()));
    runner_.count_replayed(batch_);
  }

  Runner& runner_;
  EventPair events_;
  std::size_t batch_;
  GraphExec executable_;
};

}  // namespace

std::unique_ptr<Stopwatch> event_stopwatch(Runner& runner, const Estimate& estimate, bool gated) {
  return std::make_unique<EventStopwatch>(runner, estimate, gated);
}

std::unique_ptr<Stopwatch> graph_stopwatch(Runner& runner, const Estimate& estimate, bool gated) {
  return std::make_unique<GraphStopwatch>(runner, estimate, gated);
}

}  // namespace launchbench
