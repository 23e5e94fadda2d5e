#include "advise/advice_wording.hpp"

#include <fmt/format.h>

#include "advise/wording.hpp"
#include "core/text.hpp"

namespace launchbench::advise {
namespace {

constexpr std::size_t most_places_named = 3;

// "3 × cuMemAlloc at main (a.cu:12)", for the commonest places.
std::string in_words(const std::vector<CallPlace>& places) {
  std::vector<std::string> named;
  for (const CallPlace& place :
       std::span{places}.first(std::min(places.size(), most_places_named))) {
    const std::string count = format_count(place.calls);
    std::string text = count == "1" ? place.api : fmt::format("{} × {}", count, place.api);
    if (!place.site.empty()) text += " at " + site_in_words(place.site.back());
    if (!place.range.empty()) text += fmt::format(" in the range '{}'", place.range);
    named.push_back(std::move(text));
  }
  if (places.size() > named.size())
    named.push_back(counted(places.size() - named.size(), "other place"));
  return join(named, "; ") + ".";
}

std::string in_words(const Obstacle& obstacle) {
  switch (obstacle.kind) {
    case ObstacleKind::inner_waits:
      return "A graph cannot span a wait, so this figure is for one between each two: " +
             in_words(obstacle.places);
    case ObstacleKind::allocations:
      return "Allocating stays outside a graph: " + in_words(obstacle.places);
    case ObstacleKind::fixed_copies:
      return "Synchronous and pageable copies stay outside a graph: " + in_words(obstacle.places);
    case ObstacleKind::graph_launches:
      return "Capture the kernels of the graph that it has, in place of its launch: " +
             in_words(obstacle.places);
    case ObstacleKind::changing_parameters:
      return fmt::format(
          "The code, grid or parameter bytes of {} differ between steps, if only in padding. A "
          "replay repeats the captured ones, so keep shapes and buffers fixed, and pass changing "
          "values through device memory.",
          counted(obstacle.count, "kernel"));
    case ObstacleKind::several_streams:
      return fmt::format(
          "Its work is on {} streams, which must fork from the capturing one and rejoin it.",
          obstacle.count);
    default:
      return "The default stream cannot be captured; torch.cuda.graph moves to another by itself.";
  }
}

WordedAdvice for_a_graph(const Advice& advice) {
  const bool is_of_one_step = advice.kind == ChangeKind::graph;
  WordedAdvice words{"graph",
                     is_of_one_step
                         ? "Capture the step in a CUDA graph"
                         : "Capture about 100 launches, of several steps, in a CUDA graph",
                     "cudaStreamBeginCapture and cudaGraphLaunch, or torch.cuda.graph"};
  words.evidence.push_back(
      fmt::format("It would replace {} calls in a step.{}", format_count(advice.calls),
                  advice.obstacles.empty() ? " No obstacle to capture was seen." : ""));
  for (const Obstacle& obstacle : advice.obstacles) words.obstacles.push_back(in_words(obstacle));
  return words;
}

WordedAdvice for_overlap(const Advice& advice) {
  if (advice.kind == ChangeKind::streams) {
    return {
        .kind = "overlap",
        .action = "Run independent kernels and copies side by side, in streams",
        .use = "a stream for each chain of work, and cudaStreamWaitEvent where one needs another",
        .needs = "work whose arguments point to different buffers or chunks shares no other memory",
        .evidence = {fmt::format(
            "In a step, {} kernels and copies use none of the memory of the one before them.",
            format_count(advice.calls))}};
  }
  if (advice.kind == ChangeKind::prefetch) {
    return {.kind = "overlap",
            .action = "Copy the next step's input in while this step runs",
            .use = "a second buffer, and a stream for the copies",
            .needs = "the next input does not depend on this step's result",
            .evidence = {
                fmt::format("{:.3g} MB a step: {}", advice.bytes / 1e6, in_words(advice.places))}};
  }
  return {.kind = "overlap",
          .action = "Do the host's work for the next step before waiting for this one",
          .use = "the same calls, with the wait moved after that work",
          .needs = "that work neither needs this step's result nor changes what the step reads",
          .evidence = {"The GPU idles during that work, after " + in_words(advice.places)}};
}

WordedAdvice for_its_kind(const Advice& advice) {
  const std::string places = in_words(advice.places);
  switch (advice.kind) {
    case ChangeKind::graph:
    case ChangeKind::graph_of_several_steps: return for_a_graph(advice);
    case ChangeKind::inner_waits:
    case ChangeKind::closing_waits:
      return {.kind = "waits",
              .action = advice.kind == ChangeKind::inner_waits
                            ? "Wait only at the end of the step"
                            : "Wait once in many steps, rather than in each",
              .use = "stream order, or cudaStreamWaitEvent between streams",
              .needs = "the host does not need those results at once",
              .evidence = {places}};
    case ChangeKind::loader_workers:
      return {.kind = "loader",
              .action = "Give the data loader workers, so that it runs beside the loop",
              .use = "DataLoader(num_workers=..., pin_memory=True)",
              .needs = "there are cores enough for the workers to keep up",
              .evidence = {"The loop's own thread loads each batch."}};
    case ChangeKind::pinned_memory:
      return {.kind = "pageable",
              .action = "Copy from and to pinned memory",
              .use = "cudaMallocHost, or pin_memory()",
              .needs = "the data can live there, with no further copy on the host",
              .evidence = {
                  fmt::format("{:.3g} MB of pageable memory: {}", advice.bytes / 1e6, places)}};
    case ChangeKind::merged_uploads:
    case ChangeKind::merged_downloads:
      return {.kind = "small_copies",
              .action = fmt::format("Merge {} small copies to the {} into one",
                                    format_count(advice.calls),
                                    advice.kind == ChangeKind::merged_uploads ? "device" : "host"),
              .use = "one cudaMemcpyAsync of a packed buffer",
              .needs = "their data can lie together, and is ready at one time",
              .evidence = {fmt::format("{:.0f} bytes in all: {}", advice.bytes, places)}};
    case ChangeKind::allocations:
      return {.kind = "allocations",
              .action = "Allocate once, before the loop",
              .use = "buffers that are kept, or cudaMallocAsync with a pool that keeps its memory",
              .evidence = {places}};
    case ChangeKind::spinning:
      return {.kind = "wait_mode",
              .action = "Spin in waits, rather than block",
              .use = "cudaSetDeviceFlags(cudaDeviceScheduleSpin)",
              .needs = "a core can be spared",
              .evidence = {"The thread sleeps in " + places}};
    default: return for_overlap(advice);
  }
}

}  // namespace

WordedAdvice worded(const Advice& advice, const Findings& findings) {
  WordedAdvice words = for_its_kind(advice);
  const bool has_steps = findings.steps > 0;
  words.gain = fmt::format("{} would be {:.2f}× as fast ({:.2f} to {:.2f}), at {}{}.",
                           has_steps ? "The whole loop" : "That work", advice.gain,
                           advice.gain_range.low, advice.gain_range.high,
                           format_duration(advice.step_ns), has_steps ? " a step" : "");
  if (advice.at_best_ns) {
    words.at_best_condition = advice.at_best_ns->first == BoundCondition::input_keeps_up
                                  ? "if its input kept up"
                                  : "if the host's own work between launches could go too";
  }
  return words;
}

}  // namespace launchbench::advise
