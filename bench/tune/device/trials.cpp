#include "tune/device/trials.hpp"

#include <algorithm>

#include "core/counter_names.hpp"
#include "cuda/attached_tool.hpp"
#include "cupti/counters.hpp"
#include "launchbench/random.hpp"
#include "timing/roofs.hpp"
#include "tune/device/captured_addresses.hpp"
#include "tune/device/checker.hpp"
#include "tune/device/loaded_entry.hpp"
#include "tune/device/written_memory.hpp"
#include "tune/job/encoding.hpp"
#include "tune/job/stored_capture.hpp"
#include "worker/trial_state.hpp"

namespace launchbench::tune {
namespace {

constexpr std::size_t max_batch = 64;
constexpr std::size_t max_batch_bytes = std::size_t{256} << 20U;
constexpr double max_batch_ns = 2e6;
// From this length on, the state of the caches is a small part of a time, and one launch tells it.
constexpr double long_launch_ns = 200e3;
constexpr double hopeless_factor = 1.3;
constexpr std::size_t rough_samples = 10;
constexpr std::uint64_t samples_in_one_order = 2;
constexpr int launches_to_settle = 3;

// What a worker keeps from one configuration to the next, since making it is most of the cost.
struct Workspace {
  BufferPool pool;
  std::optional<ReferenceOutputs> reference_outputs;
  std::optional<Roofs> roofs;

  ReferenceOutputs& reference_outputs_for(const Request& request, GpuContext& gpu) {
    if (reference_outputs && reference_outputs->serves(request)) return *reference_outputs;
    reference_outputs.reset();  // First, so that there is room.
    return reference_outputs.emplace(ReferenceOutputs::load(request, pool, gpu));
  }
};

class ConfigurationTrial {
 public:
  ConfigurationTrial(const Request& request, Trial& trial, ReadyLaunch& launch,
                     ReferenceOutputs& reference_outputs)
      : request_{request},
        trial_{trial},
        gpu_{launch.gpu()},
        launch_{launch},
        checker_{launch, reference_outputs, request.reference} {
    state_of(trial).options.counts_gaps = request.counts_gaps;
    state_of(trial).options.sustain = Sustain::never;
  }

  void examine(bool wide) { answer(encode(checker_.examine(wide))); }

  void compare() {
    const auto mismatch = checker_.first_mismatch();
    const Mismatch found = mismatch.value_or(Mismatch{});
    answer(encode(Agreement{.matches = !mismatch,
                            .own_share_undone = found.own_share_undone.value_or(0),
                            .reference_share_undone = found.expected_share_undone.value_or(0)}));
  }

  void screen() {
    MeasureOptions& options = state_of(trial_).options;
    options.is_warm = true;
    // An entry's first call may set things up.
    if (request_.best_ns >= long_launch_ns && trial_.timer() == Timer::kernel &&
        !request_.launch.is_entry) {
      screen_by_one_launch();
      return;
    }
    checker_.require_right();
    options.samples = launch_.last_run_ns() < long_launch_ns ? rough_samples : 3;
    time_checked();
  }

  void time() {
    checker_.require_right();
    time_checked();
  }

  // The check after the timing then also covers the launches of the load.
  void sustain(Sustain when) {
    state_of(trial_).options.sustain = when;
    time();
  }

  void count() {
    const std::vector<std::string> names{counters::all.begin(), counters::all.end()};
    launch_.run_afresh({});
    const auto prepare = [&] {
      launch_.reset({});
      gpu_.flush_cache();
      finish_device();
    };
    try {
      state_of(trial_).record.metrics = cupti::read_counters(names, trial_.device(), prepare, [&] {
        launch_.launch(gpu_.stream());
        finish_device();
      });
    } catch (const cupti::Unavailable& cause) {
      trial_.skip(cause.what());
    }
    answer({});
  }

  void replay() {
    const fs::path folder = request_.launch.capture;
    const capture_format::Capture capture = read_manifest(folder);
    const CapturedMemory memory{request_.launch.buffers, memory_before(folder, capture),
                                memory_after(folder, capture), request_.tolerance};
    const auto run = [&](const Bytes& before, Bytes& after) { launch_.run_on(before, after); };
    answer(
        encode(find_outputs(memory, run, request_.task == Request::Task::probe, request_.scratch)));
  }

  // Launches run back to back here, so each gets its own copy of what the kernel changes and reads.
  void time_batch() {
    checker_.require_right();
    const CarriedState state = learn_state(true);
    // A captured buffer cannot have a copy elsewhere, since other memory may point to it.
    const bool changes_a_capture = !request_.launch.capture.empty() && state.restored_bytes() > 0;
    if (state.changes_variables() || state.needs_poison() || changes_a_capture)
      trial_.skip("its state must be reset between launches");
    const std::size_t batch = batch_size();
    std::vector<DeviceBuffer<char>> memory;
    std::vector<Region> copies;
    std::vector<BoundParameters> launches;
    while (launches.size() < batch) {
      auto addresses = launch_.addresses();
      for (std::size_t i = 0; i < addresses.size(); ++i) {
        const Region& original = launch_.buffers()[i];
        if (original.changed_bytes() == 0) continue;
        addresses[i] = memory.emplace_back(original.bytes()).data();
        copies.emplace_back(addresses[i], request_.launch.buffers[i].count, original.initial());
      }
      launches.emplace_back(request_.launch, addresses);
    }
    Work work{.operations = batch};
    work.launch = [&](cudaStream_t stream) {
      for (auto& parameters : launches) launch_.code().launch(parameters, stream);
    };
    work.prepare = [&](cudaStream_t stream) {
      for (const Region& copy : copies) copy.reset(stream);
    };
    GraphExec graph;
    if (request_.task == Request::Task::graph) {
      graph = instantiate(capture(gpu_.stream(), work.launch));
      work.launch = [&](cudaStream_t stream) { LB_CHECK(cudaGraphLaunch(graph, stream)); };
    }
    trial_.measure(work);
  }

 private:
  void answer(std::string text) {
    state_of(trial_).record.answer = std::move(text);
    trial_.measure_once([&] { return launch_.last_run_ns(); });
  }

  [[nodiscard]] bool sustains() const { return state_of(trial_).options.sustain != Sustain::never; }

  void report_facts() {
    launch_.code().report_resources(trial_);
    if (request_.spill_bytes >= 0) trial_.metric("spill_bytes", request_.spill_bytes);
    if (request_.bytes_moved > 0)
      trial_.bytes_moved(static_cast<std::size_t>(request_.bytes_moved));
  }

  // The checked launch is the timed one. What is far behind is not worth a second.
  void screen_by_one_launch() {
    report_facts();
    state_of(trial_).options.samples = 1;
    checker_.require_right_on_first_data([&](const DataSet& data) {
      trial_.measure({.launch = [&](cudaStream_t stream) { launch_.launch(stream); },
                      .prepare = [&](cudaStream_t) { launch_.reset(data); },
                      .cold_cache = request_.cache == CacheState::cold,
                      .gate = false});
    });
    const bool is_hopeless = trial_.median_ns() > hopeless_factor * request_.best_ns;
    if (is_hopeless && request_.reference.uses_wide_data) return;
    checker_.require_right_on_wide_data();
    if (request_.reference.kind != Reference::Kind::none) trial_.verify(Verdict{});
  }

  void time_checked() {
    report_facts();
    // The graph timer has no room to restore anything, and most scratch does not need it.
    CarriedState state = learn_state(trial_.timer() != Timer::graph);
    measure(state);
    while (state.widen_if_incomplete()) {
      state_of(trial_).record.samples_ns.clear();
      measure(state);
    }
    checker_.require_right_after_timing(state);
    if (state.needs_poison()) {
      state_of(trial_).record.note =
          "its time depends on what an earlier launch left in its outputs or shared memory, so "
          "those were poisoned before each";
    }
    if (request_.launch.is_entry) name_kernels();
  }

  // One more call, after all timing and checks. A trace must hold only the launches that it names.
  void name_kernels() {
    TrialState& state = state_of(trial_);
    if (state.record.timer != Timer::kernel || !state.options.launch_range.empty()) return;
    const Work call{.launch = [&](cudaStream_t stream) { launch_.launch(stream); },
                    .prepare = [&](cudaStream_t) { launch_.reset({}); },
                    .gate = false};
    const MeasureOptions once{
        .samples = 1, .is_warm = true, .names_kernels = true, .sustain = Sustain::never};
    try {
      LaunchedKernels launched;
      for (const KernelTime& kernel : session_of(trial_).measure(call, once).kernels)
        launched.push_back({kernel.name, kernel.longest_launch.registers});
      state.record.answer = encode(launched);
    } catch (const cupti::NoWork&) {  // NOLINT(bugprone-empty-catch): its work leaves no record.
    }
  }

  CarriedState learn_state(bool restores_scratch) {
    if (request_.reference.kind != Reference::Kind::none) trial_.verify(Verdict{});
    launch_.run_afresh({});
    return CarriedState::learn(launch_, restores_scratch);
  }

  // Blocks go to the multiprocessors in an order that earlier work has left, and that repeated
  // launches keep. It decides in which part of L2 data lie, which moves a short warm kernel's time
  // by a tenth. So the samples are spread over many orders. Restoring or flushing does that anyway.
  StreamCall preparation(const CarriedState& state) {
    if (request_.cache == CacheState::written) {
      return [this, restore = state.preparation()](cudaStream_t stream) {
        if (restore) restore(stream);
        launch_.rewrite_inputs(stream);
      };
    }
    const bool is_short_and_warm =
        launch_.last_run_ns() < long_launch_ns && request_.cache == CacheState::warm;
    const bool times_single_launches =
        trial_.timer() == Timer::kernel || trial_.timer() == Timer::event;
    if (state.preparation() || !is_short_and_warm || !times_single_launches || attached_tool() ||
        sustains())
      return state.preparation();
    return [this, calls = std::uint64_t{0}](cudaStream_t stream) mutable {
      if (calls++ % samples_in_one_order != 0) return;
      kernels::stir_scheduler(gpu_.device().sm_count,
                              random_value<std::uint64_t>(trial_.seed(), calls), stream);
      for (int i = 0; i < launches_to_settle; ++i) launch_.launch(stream);
    };
  }

  void measure(const CarriedState& state) {
    // More than L2 holds leaves it full of dirty lines; a cold cache is at least a known state.
    const std::size_t l2_bytes = gpu_.device().l2_bytes;
    const bool is_cold = request_.cache == CacheState::cold;
    const std::size_t rewritten_bytes =
        request_.cache == CacheState::written ? request_.launch.input_bytes() : 0;
    const bool overruns_cache = std::max(state.restored_bytes(), rewritten_bytes) > l2_bytes;
    trial_.measure({.launch = [&](cudaStream_t stream) { launch_.launch(stream); },
                    .prepare = preparation(state),
                    .cold_cache = is_cold || (overruns_cache && !sustains()),
                    .prepares_in_stream = true});
    const bool crowds_cache = state.copied_bytes() > l2_bytes / 8;
    if (!is_cold && (overruns_cache || crowds_cache))
      state_of(trial_).record.warnings.insert(Warning::not_warm);
  }

  [[nodiscard]] std::size_t batch_size() const {
    std::size_t copied_bytes = 1;
    for (const Region& buffer : launch_.buffers())
      copied_bytes += buffer.changed_bytes() > 0 ? buffer.bytes() : 0;
    const auto by_time = static_cast<std::size_t>(max_batch_ns / launch_.last_run_ns());
    return std::clamp<std::size_t>(std::min(by_time, max_batch_bytes / copied_bytes), 2, max_batch);
  }

  const Request& request_;
  Trial& trial_;
  GpuContext& gpu_;
  ReadyLaunch& launch_;
  Checker checker_;
};

double same_size_roof_of(const Launch& launch, Session& session) {
  // A capture holds more than its kernel touches.
  if (!launch.capture.empty()) return 0;
  std::size_t footprint = 0;
  std::size_t written = 0;
  for (const Buffer& buffer : launch.buffers) {
    footprint += buffer.bytes();
    if (buffer.role != Buffer::Role::in) written += buffer.bytes();
  }
  return measure_same_size_roof(session, footprint, written);
}

void answer_roofs(const Request& request, Trial& trial, Workspace& workspace) {
  if (attached_tool()) trial.skip("a tool is attached");
  const auto measure = [&] {
    if (!workspace.roofs) workspace.roofs = measure_roofs(session_of(trial), request.flops > 0);
    Roofs roofs = *workspace.roofs;
    roofs.same_size_gb_s = same_size_roof_of(request.launch, session_of(trial));
    state_of(trial).record.answer = encode(roofs);
  };
  trial.measure_once([&] { return time_ns(measure); });
}

void run_request(Trial& trial, Workspace& workspace) {
  const auto request = decode<Request>(state_of(trial).subject.payload);
  state_of(trial).retires_worker = LoadedEntry::have_piled_up();
  if (request.task == Request::Task::start) trial.skip("it is ready");
  if (request.task == Request::Task::roofs) {
    answer_roofs(request, trial, workspace);
    return;
  }
  if (!request.launch.capture.empty())
    map_captured_addresses(request.launch.capture, trial.device());
  GpuContext& gpu = context_of(session_of(trial));
  const auto launch = ReadyLaunch::load(request.launch, workspace.pool, gpu);
  ConfigurationTrial configuration{request, trial, *launch,
                                   workspace.reference_outputs_for(request, gpu)};
  switch (request.task) {
    case Request::Task::examine: configuration.examine(false); break;
    case Request::Task::examine_wide: configuration.examine(true); break;
    case Request::Task::compare: configuration.compare(); break;
    case Request::Task::time: configuration.time(); break;
    case Request::Task::sustain_if_heavy: configuration.sustain(Sustain::if_heavy); break;
    case Request::Task::sustain: configuration.sustain(Sustain::always); break;
    case Request::Task::screen: configuration.screen(); break;
    case Request::Task::count: configuration.count(); break;
    case Request::Task::prove:
    case Request::Task::probe: configuration.replay(); break;
    case Request::Task::start:
    case Request::Task::roofs: break;
    case Request::Task::stream:
    case Request::Task::graph: configuration.time_batch(); break;
  }
}

}  // namespace

Body make_body() {
  return
      [workspace = std::make_shared<Workspace>()](Trial& trial) { run_request(trial, *workspace); };
}

}  // namespace launchbench::tune
