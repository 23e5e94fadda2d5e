#include "advise/line_wording.hpp"

#include <fmt/format.h>

#include <array>
#include <ranges>

#include "advise/wording.hpp"
#include "base/kernel_name.hpp"
#include "core/text.hpp"
#include "os/files.hpp"

namespace launchbench::advise {
namespace {

constexpr std::size_t most_causes_named = 3;
constexpr double least_share_of_a_cause = 0.02;

std::string at(const timeline::Frame& line) {
  return line.function.empty() ? "" : " at " + site_in_words(line);
}

// "3 × cuMemAlloc at main (a.cu:12)".
std::string calls_of(const Obstacle& obstacle) {
  const std::string count = format_count(obstacle.count);
  std::string text = (count == "1" ? "" : count + " × ") + obstacle.subject + at(obstacle.line);
  if (!obstacle.range.empty()) text += fmt::format(" in the range '{}'", obstacle.range);
  return text;
}

// "scale at main (a.cu:12)", or "scale and 2 more kernels at ...".
std::string kernels_of(const Obstacle& obstacle) {
  const auto others = static_cast<std::size_t>(obstacle.count) - 1;
  return shorten(readable_name(obstacle.subject), 40) +
         (others > 0 ? " and " + counted(others, "more call") : "") + at(obstacle.line);
}

// The usual remedy would be to edit the library.
std::optional<std::string> about_a_part_of_pytorch(const Obstacle& obstacle) {
  if (obstacle.kind == ObstacleKind::read && obstacle.library_file.ends_with("/grad_scaler.py")) {
    return fmt::format(
        "The gradient scaler reads from the GPU whether to skip the step: {}. Give the optimiser "
        "fused=True, or use bfloat16, which needs no scaler.",
        calls_of(obstacle));
  }
  if (obstacle.kind == ObstacleKind::changing_number && is_an_optimiser(obstacle.library_file)) {
    return fmt::format(
        "The optimiser passes numbers that change between steps{}, and a replay would repeat the "
        "captured ones. Give it fused=True, and capturable=True if it has that. Keep a learning "
        "rate that changes in a tensor on the GPU.",
        at(obstacle.line));
  }
  return std::nullopt;
}

}  // namespace

std::string obstacle_tag(ObstacleKind kind) {
  constexpr std::array tags{"wait",
                            "read",
                            "copy",
                            "allocation",
                            "changing_launches",
                            "changing_shape",
                            "changing_number",
                            "changing_address",
                            "other_thread",
                            "unjoined_stream",
                            "graph_launch",
                            "default_stream"};
  return tags.at(static_cast<std::size_t>(kind));
}

std::string in_words(const Obstacle& obstacle, Framework framework) {
  const Means& means = means_of(framework);
  if (const auto text = about_a_part_of_pytorch(obstacle)) return *text;
  if (framework == Framework::jax && obstacle.kind == ObstacleKind::other_thread) {
    return fmt::format(
        "JAX moves values between the host and the GPU on its own threads: {}. Within jax.jit, a "
        "Python number is a constant and needs no copy.",
        calls_of(obstacle));
  }
  switch (obstacle.kind) {
    case ObstacleKind::wait:
      return fmt::format(
          "A graph cannot span a wait: {}. Remove it, or move it after the last launch.",
          calls_of(obstacle));
    case ObstacleKind::read:
      return fmt::format(
          "The host reads a value from the GPU: {}. Keep it in {}, or read it after the step's "
          "last launch.",
          calls_of(obstacle), means.on_the_device);
    case ObstacleKind::fixed_copy:
      return fmt::format(
          "A pageable or synchronous copy cannot be captured: {}. Use {}, or make it before the "
          "first launch.",
          calls_of(obstacle), means.pinned_memory);
    case ObstacleKind::allocation:
      return fmt::format("Allocating cannot be captured: {}. Use {}.", calls_of(obstacle),
                         means.kept_memory);
    case ObstacleKind::changing_launches:
      return fmt::format(
          "Some steps have {} and others do not, or less often. Make the same calls in every step, "
          "or capture a graph for each case.",
          kernels_of(obstacle));
    case ObstacleKind::changing_shape:
      return fmt::format(
          "The grid or size of {} changes between steps. Pad to a fixed size, or capture a "
          "graph for each size.",
          kernels_of(obstacle));
    case ObstacleKind::changing_number:
      return fmt::format(
          "Argument {} of {} changes between steps, and a replay would repeat the captured value. "
          "Pass it in {}.",
          obstacle.argument, kernels_of(obstacle), means.on_the_device);
    case ObstacleKind::changing_address:
      return fmt::format(
          "The buffers of {} change between steps. Keep them fixed, or capture a graph for each "
          "set.",
          kernels_of(obstacle));
    case ObstacleKind::other_thread:
      return fmt::format(
          "Another thread gives the GPU work meanwhile: {}. Capture in thread-local mode, on a "
          "stream that it does not use.",
          calls_of(obstacle));
    case ObstacleKind::unjoined_stream:
      return fmt::format(
          "A stream is not tied to the first one: {}. Make it wait for an event of that, and that "
          "for one of its own.",
          calls_of(obstacle));
    case ObstacleKind::graph_launch:
      return fmt::format(
          "A graph is launched within the step: {}. Capture its kernels in its place.",
          calls_of(obstacle));
    default:
      return fmt::format("The default stream cannot be captured{}. Launch on a stream of your own.",
                         obstacle.line.function.empty()
                             ? ""
                             : ", and the step begins to use it" + at(obstacle.line));
  }
}

std::string about_unclear_changes(const Findings& findings) {
  if (findings.kernels_with_unclear_changes == 0) return "";
  return fmt::format(
      "Some parameter bytes of {} differ between steps. That may be only the padding of a struct, "
      "but check that no number from the host changes there, such as a learning rate.",
      counted(findings.kernels_with_unclear_changes, "kernel"));
}

std::string slow_cause_tag(SlowCause cause) {
  constexpr std::array tags{
      "allocation", "loading",   "compilation", "graph_building",     "input",
      "checkpoint", "upload",    "sleep",       "host_work",          "host_pause",
      "slow_call",  "more_work", "slower_gpu",  "garbage_collection", "lower_clock"};
  return tags.at(static_cast<std::size_t>(cause));
}

std::string in_words(SlowCause cause, const timeline::Frame& line) {
  constexpr std::array names{"allocating or freeing",
                             "loading the code of a new or rare kernel",
                             "compiling",
                             "building a graph",
                             "waiting for a loader, or for another thread or process",
                             "saving or copying data to the host",
                             "a large copy to the GPU",
                             "sleep or a disk",
                             "work on the host",
                             "a pause of the host in which no sample fell",
                             "a call that was slow to return, as behind a full queue",
                             "kernels that other steps lack",
                             "the same kernels taking longer, as with other data or a shared GPU",
                             "Python's garbage collection",
                             "a lower clock of the GPU"};
  return names.at(static_cast<std::size_t>(cause)) + at(line);
}

std::string about_slow_steps(const Findings& findings) {
  std::vector<std::string> named;
  for (const SlowSteps& each : findings.slow_causes | std::views::take(most_causes_named)) {
    const double share = each.excess_ns / findings.loop_ns;
    if (share < least_share_of_a_cause) break;
    const auto steps = static_cast<std::size_t>(std::max(1.0, std::round(each.count)));
    named.push_back(fmt::format("{} ({}, {} of the loop)", in_words(each.cause, each.line),
                                counted(steps, "step"), percent(share)));
  }
  return named.empty() ? "" : "Slow steps lose their time to " + join(named, "; ") + ".";
}

std::string in_words(const ClockFall& fall) {
  return fmt::format(
      "The GPU's clock fell from {:.0f} to {:.0f} MHz, as it does at the limit of its power or "
      "temperature. Kernels that compute take up to {} longer for it.",
      fall.highest_mhz, fall.later_mhz, percent(fall.highest_mhz / fall.later_mhz - 1));
}

std::string pattern_tag(PatternKind kind) {
  constexpr std::array tags{"float32_products", "elementwise_chains", "layout_conversions"};
  return tags.at(static_cast<std::size_t>(kind));
}

std::string cost_of(const KernelWork& work, const Findings& findings) {
  std::vector<std::string> lines;
  for (const timeline::Frame& line : work.lines) lines.push_back(site_in_words(line));
  return fmt::format("take {} of the {}{}", percent(work.ns / findings.step_ns()),
                     findings.steps > 0 ? "step" : "time",
                     lines.empty() ? "" : ", mostly at " + join(lines));
}

std::string in_words(const KernelPattern& pattern, const Findings& findings) {
  const std::string cost = cost_of(pattern.work, findings);
  const Means& means = means_of(findings.framework);
  if (pattern.kind == PatternKind::float32_products) {
    return fmt::format(
        "Float32 products and convolutions that leave the tensor cores idle {}. Use {}, or {}; "
        "either changes the results.",
        cost, means.tf32, means.half_precision);
  }
  if (pattern.kind == PatternKind::elementwise_chains) {
    return fmt::format(
        "Chains of elementwise kernels, each of which goes through memory, {}. Fuse them with {}.",
        cost, means.fusion);
  }
  return fmt::format(
      "Conversions between NCHW and NHWC {}. Keep the model and its inputs {}.", cost,
      findings.framework == Framework::pytorch ? "in torch.channels_last" : "in NHWC");
}

std::string name_of(const LineUse& use) {
  const timeline::Frame& line = use.line;
  if (line.function.empty()) return "(not known)";
  const std::string file = fs::path{line.file.empty() ? line.module : line.file}.filename();
  return fmt::format("{}{} {}", file, line.line > 0 ? fmt::format(":{}", line.line) : "",
                     line.function);
}

std::string beneath(const LineUse& use) {
  if (!use.framework_operator.empty()) return use.framework_operator;
  return use.in_the_library.function.empty() ? "" : site_in_words(use.in_the_library);
}

}  // namespace launchbench::advise
