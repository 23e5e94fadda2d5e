#include "advise/advice_wording.hpp"

#include <fmt/format.h>

#include "advise/line_wording.hpp"
#include "advise/origins.hpp"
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

std::string in_words(const LongestPart& part) {
  const bool has_lines = !part.first_line.function.empty() && !part.last_line.function.empty();
  return fmt::format(
      "That gain is for a graph of each part between the obstacles. The longest has {} calls{}, "
      "and alone would give {:.2f}×.",
      format_count(part.calls),
      has_lines ? fmt::format(", from {} to {}", site_in_words(part.first_line),
                              site_in_words(part.last_line))
                : "",
      part.gain);
}

WordedAdvice for_generate(const Advice& advice) {
  return {.kind = "graph",
          .action = "Let generate() replay each token's step as a CUDA graph",
          .use = "generate(cache_implementation=\"static\")",
          .needs = "the cache has room for your longest text, since a larger one compiles again",
          .evidence = {fmt::format("The calls are those of transformers, at {}. With a cache of "
                                   "fixed size it captures the model itself. It compiles the model "
                                   "first, which only a long run repays.",
                                   site_in_words(line_of(advice.places.front().site)))}};
}

WordedAdvice for_a_graph(const Advice& advice, const Findings& findings) {
  const bool is_of_one_step = advice.kind == ChangeKind::graph;
  const Means& means = means_of(findings.framework);
  WordedAdvice words{"graph",
                     is_of_one_step
                         ? "Capture the step in a CUDA graph"
                         : "Capture about 100 launches, of several steps, in a CUDA graph",
                     std::string{means.graph}, std::string{means.needs_of_a_graph}};
  words.evidence.push_back(
      fmt::format("It would replace {} calls in a step.{}", format_count(advice.calls),
                  findings.obstacles.empty() ? " No obstacle to capture was seen." : ""));
  if (advice.longest_part) words.evidence.push_back(in_words(*advice.longest_part));
  for (const Obstacle& obstacle : findings.obstacles)
    words.obstacles.push_back(in_words(obstacle, findings.framework));
  if (const std::string unclear = about_unclear_changes(findings); !unclear.empty())
    words.obstacles.push_back(unclear);
  return words;
}

WordedAdvice for_overlap(const Advice& advice, const Means& means) {
  if (advice.kind == ChangeKind::streams) {
    return {
        .kind = "overlap",
        .action = "Run independent kernels and copies side by side, in streams",
        .use = std::string{means.streams},
        .needs = "work whose arguments point to different buffers or chunks shares no other memory",
        .evidence = {fmt::format(
            "Kernels and copies that use none of the memory of the one before them: {} in a step.",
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

WordedAdvice for_faster_kernels(const Advice& advice, const Findings& findings) {
  const Means& means = means_of(findings.framework);
  const std::string cost = cost_of(advice.shortened, findings) + ".";
  if (advice.kind == ChangeKind::tf32) {
    return {.kind = "tf32",
            .action = "Let float32 products use the tensor cores, in TF32",
            .use = std::string{means.tf32},
            .needs = "you can accept slightly different results: TF32 keeps three decimal digits",
            .evidence = {"Products that leave the tensor cores idle " + cost}};
  }
  if (advice.kind == ChangeKind::half_precision) {
    return {
        .kind = "half_precision",
        .action = "Compute in half precision",
        .use = std::string{means.half_precision},
        .needs = "you can accept different results: values keep only two or three decimal digits",
        .evidence = {"The kernels that it would shorten " + cost}};
  }
  const bool avoids_conversions =
      findings.framework == Framework::pytorch &&
      std::ranges::count(findings.patterns, PatternKind::layout_conversions, &KernelPattern::kind) >
          0;
  const std::string conversions =
      avoids_conversions
          ? " That includes the conversions between NCHW and NHWC, which compiling avoids."
          : "";
  return {
      .kind = "fusion",
      .action = "Fuse the chains of elementwise kernels",
      .use = std::string{means.fusion},
      .needs =
          "each kernel of a chain works on the result of the one before, which nothing else needs",
      .evidence = {"Each goes through memory. The kernels that would be replaced " + cost +
                   conversions}};
}

WordedAdvice for_its_kind(const Advice& advice, const Findings& findings) {
  const Means& means = means_of(findings.framework);
  const std::string places = in_words(advice.places);
  switch (advice.kind) {
    case ChangeKind::graph:
    case ChangeKind::graph_of_several_steps: return for_a_graph(advice, findings);
    case ChangeKind::static_cache: return for_generate(advice);
    case ChangeKind::inner_waits:
    case ChangeKind::closing_waits:
    case ChangeKind::fetches:
      return {.kind = "waits",
              .action = advice.kind == ChangeKind::inner_waits
                            ? "Wait only at the end of the step"
                            : "Wait once in many steps, rather than in each",
              .use = std::string{means.fewer_waits},
              .needs = "the host does not need those results at once",
              .evidence = {places}};
    case ChangeKind::loader_workers:
      return {.kind = "loader",
              .action = "Give the data loader workers, so that it runs beside the loop",
              .use = "DataLoader(num_workers=..., pin_memory=True)",
              .needs = "there are cores enough for the workers to keep up",
              .evidence = {"The loop's own thread loads each batch."}};
    case ChangeKind::more_workers:
      return {.kind = "loader",
              .action = fmt::format("Load the input with {} worker processes in place of {}",
                                    advice.workers, findings.feeding.workers),
              .use = fmt::format(
                  "DataLoader(num_workers={}), or the like where something else starts them",
                  advice.workers),
              .needs =
                  "they can share the work, their cores are free, and no disk or network holds "
                  "them all up",
              .evidence = {"The loop waits for batches that its workers have not finished."}};
    case ChangeKind::pinned_memory:
      return {.kind = "pageable",
              .action = "Copy from and to pinned memory",
              .use = std::string{means.pinned_memory},
              .needs = "the data can live there, with no further copy on the host",
              .evidence = {
                  fmt::format("{:.3g} MB of pageable memory: {}", advice.bytes / 1e6, places)}};
    case ChangeKind::merged_uploads:
    case ChangeKind::merged_downloads:
      return {.kind = "small_copies",
              .action = fmt::format("Merge {} small copies to the {} into one",
                                    format_count(advice.calls),
                                    advice.kind == ChangeKind::merged_uploads ? "device" : "host"),
              .use = std::string{means.one_copy},
              .needs = "their data can lie together, and is ready at one time",
              .evidence = {fmt::format("{:.0f} bytes in all: {}", advice.bytes, places)}};
    case ChangeKind::allocations:
      return {.kind = "allocations",
              .action = "Allocate once, before the loop",
              .use = std::string{means.kept_memory},
              .evidence = {places}};
    case ChangeKind::spinning:
      return {.kind = "wait_mode",
              .action = "Spin in waits, rather than block",
              .use = "cudaSetDeviceFlags(cudaDeviceScheduleSpin)",
              .needs = "a core can be spared",
              .evidence = {"The thread sleeps in " + places}};
    case ChangeKind::tf32:
    case ChangeKind::half_precision:
    case ChangeKind::fusion: return for_faster_kernels(advice, findings);
    default: return for_overlap(advice, means);
  }
}

}  // namespace

WordedAdvice worded(const Advice& advice, const Findings& findings) {
  WordedAdvice words = for_its_kind(advice, findings);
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
