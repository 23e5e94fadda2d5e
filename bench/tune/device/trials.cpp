#include "tune/device/trials.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "os/files.hpp"
#include "timing/gpu_context.hpp"
#include "tune/device/loaded_kernel.hpp"
#include "tune/device/outputs.hpp"
#include "tune/device/workspace.hpp"
#include "tune/job/survey.hpp"
#include "worker/trial_state.hpp"

namespace launchbench::tune {
namespace {

constexpr std::size_t max_batch = 64;
constexpr std::size_t max_batch_bytes = std::size_t{256} << 20U;
constexpr double max_batch_ns = 2e6;

struct Output {
  const GuardedBuffer& buffer;
  Bytes values;
};

[[noreturn]] void fail(const std::string& problem) {
  throw CaseEnded{Outcome::failed, "wrong result: " + problem};
}

class ConfigurationTrial {
 public:
  ConfigurationTrial(const Job& job, Trial& trial, Workspace& workspace)
      : job_{job},
        trial_{trial},
        stream_{trial.stream()},
        kernel_{job, trial},
        workspace_{workspace.with(job.buffers)},
        parameters_{job, addresses()} {}

  void survey() {
    run_once(false);
    const bool like_first = is_stored(0) && is_identical_to(stored_kind(0));
    survey_.kind = like_first ? 0 : file_under_kind();
    state_of(trial_).record.answer = encode(survey_);
    trial_.measure_once([&] { return checked_launch_ns_; });
  }

  void time() {
    verify();
    const bool keeps_state = kernel_.changed_a_variable();
    const auto restore_in_place = [&](cudaStream_t stream) {
      if (keeps_state) kernel_.fill_variables();
      for (const auto& buffer : workspace_.buffers()) {
        if (buffer->description().is_in_place()) buffer->restore(stream);
      }
    };
    if (job_.bytes_moved > 0) trial_.bytes_moved(static_cast<std::size_t>(job_.bytes_moved));
    trial_.measure(
        {.launch = [&](cudaStream_t stream) { kernel_.launch(parameters_, stream); },
         .prepare = keeps_state || in_place_bytes() > 0 ? StreamCall{restore_in_place} : nullptr,
         .cold_cache = job_.cold_cache});
    verify_again();
  }

  // Launches run back to back here, so each gets its own copy of what the kernel works on in place.
  void time_batch() {
    verify();
    if (kernel_.changed_a_variable())
      trial_.skip("its variables must be set again between launches");
    const auto by_time = static_cast<std::size_t>(max_batch_ns / checked_launch_ns_);
    const std::size_t batch = std::clamp<std::size_t>(
        std::min(by_time, max_batch_bytes / std::max<std::size_t>(in_place_bytes(), 1)), 2,
        max_batch);
    std::vector<std::pair<const GuardedBuffer*, DeviceBuffer<char>>> copies;
    std::vector<BoundParameters> launches;
    while (launches.size() < batch) {
      auto own = addresses();
      for (std::size_t i = 0; i < own.size(); ++i) {
        if (!job_.buffers[i].is_in_place()) continue;
        own[i] = copies.emplace_back(workspace_.buffers()[i].get(), job_.buffers[i].bytes())
                     .second.data();
      }
      launches.emplace_back(job_, own);
    }
    Work work{.launch =
                  [&](cudaStream_t stream) {
                    for (auto& parameters : launches) kernel_.launch(parameters, stream);
                  },
              .prepare =
                  [&](cudaStream_t stream) {
                    for (const auto& [original, copy] : copies)
                      original->copy_initial_to(copy.data(), stream);
                  },
              .operations = batch};
    GraphExec graph;
    if (job_.task == Job::Task::graph) {
      graph = instantiate(capture(stream_, work.launch));
      work.launch = [&](cudaStream_t stream) { LB_CHECK(cudaGraphLaunch(graph, stream)); };
    }
    trial_.measure(work);
  }

 private:
  [[nodiscard]] std::vector<void*> addresses() const {
    std::vector<void*> all;
    for (const auto& buffer : workspace_.buffers()) all.push_back(buffer->address());
    return all;
  }

  [[nodiscard]] std::size_t in_place_bytes() const {
    std::size_t bytes = 0;
    for (const Buffer& buffer : job_.buffers) bytes += buffer.is_in_place() ? buffer.bytes() : 0;
    return bytes;
  }

  static bool is_poisoned_integer_output(const Buffer& buffer) {
    return buffer.is_output() && !buffer.is_in_place() && !is_real(buffer.scalar);
  }

  void run_once(bool other_poison) {
    kernel_.fill_variables();
    for (const auto& buffer : workspace_.buffers()) {
      buffer->restore(stream_);
      if (other_poison && is_poisoned_integer_output(buffer->description())) {
        LB_CHECK(cudaMemsetAsync(buffer->address(), 0x5A, buffer->description().bytes(), stream_));
      }
    }
    finish_device();
    checked_launch_ns_ = time_ns([&] {
      kernel_.launch(parameters_, stream_);
      finish_device();
    });
    for (const auto& buffer : workspace_.buffers()) {
      if (const auto problem = buffer->stray_write()) fail(*problem);
    }
  }

  // Any integer may be a true result, so only a second run over other poison shows a gap.
  void require_integers_written(const std::vector<Output>& outputs) {
    if (std::ranges::none_of(job_.buffers, is_poisoned_integer_output)) return;
    run_once(true);
    for (const auto& [buffer, first_run] : outputs) {
      if (!is_poisoned_integer_output(buffer.description())) continue;
      const auto differs = std::ranges::mismatch(first_run, buffer.contents()).in1;
      if (differs == first_run.end()) continue;
      const auto offset = static_cast<std::size_t>(differs - first_run.begin());
      fail(fmt::format(
          "{}, element {} was never written, or differs between two runs (if the kernel "
          "adds to it or skips part, give it a fill: =zeros)",
          buffer.description().label, offset / size_of(buffer.description().scalar)));
    }
  }

  // Stored outputs hold no NaN, so an identical one needs no closer look.
  bool is_identical_to(const std::vector<std::string>& files) {
    auto file = files.begin();
    return std::ranges::all_of(workspace_.buffers(), [&](const auto& buffer) {
      const Buffer& described = buffer->description();
      if (!described.is_output()) return true;
      return described.role != Buffer::Role::sum && !is_poisoned_integer_output(described) &&
             buffer->holds(workspace_.file_on_device(*file++));
    });
  }

  std::vector<Output> checked_outputs() {
    std::vector<Output> outputs;
    for (const auto& buffer : workspace_.buffers()) {
      if (!buffer->description().is_output()) continue;
      outputs.push_back({*buffer, buffer->contents()});
      if (const auto problem = find_nan(buffer->description(), outputs.back().values))
        fail(*problem);
    }
    require_integers_written(outputs);
    for (auto& [buffer, values] : outputs)
      values = comparable(buffer.description(), std::move(values));
    return outputs;
  }

  std::optional<std::string> mismatch(const std::vector<Output>& outputs,
                                      const std::vector<std::string>& files) {
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Comparison comparison{outputs[i].buffer.description(), outputs[i].values,
                                  workspace_.file(files.at(i)), job_.tolerance};
      if (auto problem = comparison.first_mismatch()) return problem;
    }
    return std::nullopt;
  }

  void verify() {
    run_once(false);
    if (job_.expected.empty()) {
      checked_outputs();
      return;
    }
    const auto problem =
        is_identical_to(job_.expected) ? std::nullopt : mismatch(checked_outputs(), job_.expected);
    trial_.verify(!problem, problem.value_or("") + " from " + job_.expected_from);
  }

  // A kernel that keeps a counter of its own may do its work once, and nothing in the timed
  // launches.
  void verify_again() {
    try {
      verify();
    } catch (const CaseEnded& ended) {
      throw CaseEnded{
          Outcome::failed,
          fmt::format("right at first, but not once it had been timed (if it keeps state in a "
                      "__device__ variable, give that with --set); {}",
                      ended.what())};
    }
  }

  [[nodiscard]] bool is_stored(std::size_t kind) const {
    return fs::exists(stored_kind(kind).front());
  }

  [[nodiscard]] std::vector<std::string> stored_kind(std::size_t kind) const {
    return stored_outputs(job_, job_.survey_folder, kind);
  }

  std::size_t file_under_kind() {
    const auto outputs = checked_outputs();
    std::size_t kind = 0;
    while (is_stored(kind) && mismatch(outputs, stored_kind(kind))) ++kind;
    if (kind < max_kinds_of_output && !is_stored(kind)) store_new_kind(outputs, kind);
    return kind;
  }

  void relate_to_kind(const std::vector<Output>& outputs, std::size_t other) {
    std::optional<double> lacks = 0;
    std::optional<double> exceeds = 0;
    const auto widen = [](std::optional<double>& most, std::optional<double> share) {
      most = most && share ? std::max(most, share) : std::nullopt;
    };
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const auto& [buffer, ours] = outputs[i];
      const Buffer& described = buffer.description();
      const Bytes& theirs = workspace_.file(stored_kind(other)[i]);
      const Bytes initial = comparable(described, buffer.initial());
      widen(lacks, Comparison{described, ours, theirs, job_.tolerance}.share_left_undone(initial));
      widen(exceeds,
            Comparison{described, theirs, ours, job_.tolerance}.share_left_undone(initial));
    }
    if (lacks) survey_.lacks[other] = *lacks;
    if (exceeds) survey_.completes[other] = *exceeds;
  }

  void store_new_kind(const std::vector<Output>& outputs, std::size_t kind) {
    for (std::size_t other = 0; other < kind; ++other) relate_to_kind(outputs, other);
    const auto blank = [](const Output& output) {
      return is_blank(comparable_scalar(output.buffer.description()), output.values);
    };
    survey_.blank = std::ranges::all_of(outputs, blank);
    fs::create_directories(job_.survey_folder);
    // The first file marks the kind as stored, so it is written last.
    for (std::size_t i = outputs.size(); i-- > 0;) {
      write_file(stored_kind(kind)[i], outputs[i].values);
    }
  }

  const Job& job_;
  Trial& trial_;
  cudaStream_t stream_;
  LoadedKernel kernel_;
  Workspace& workspace_;
  BoundParameters parameters_;
  double checked_launch_ns_{0};
  Survey survey_;
};

void run_trial(Trial& trial, Workspace& workspace) {
  const Job job = decode_job(state_of(trial).subject.payload);
  ConfigurationTrial configuration{job, trial, workspace};
  if (job.task == Job::Task::survey) {
    configuration.survey();
  } else if (job.task == Job::Task::time) {
    configuration.time();
  } else {
    configuration.time_batch();
  }
}

}  // namespace

Body make_body() {
  return
      [workspace = std::make_shared<Workspace>()](Trial& trial) { run_trial(trial, *workspace); };
}

}  // namespace launchbench::tune
