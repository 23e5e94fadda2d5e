#include "advise/autocast.hpp"

#include <algorithm>
#include <map>

#include "core/text.hpp"

namespace launchbench::advise {
namespace {

using Addresses = std::vector<std::uint64_t>;

// A cast reads an array of float32, and writes half as much.
constexpr double passes_in_a_cast = 1.5;
// cuBLAS's kernels take the two factors first, and the result after them.
constexpr std::size_t factors = 2;

// Takes one step's kernels in order.
class Arrays {
 public:
  AutocastEffect follow(const Action& action, KernelKind kind, const Addresses& addresses) {
    const bool is_first = !std::exchange(has_begun_, true);
    if (addresses.size() < 2) return {};
    if (is_a_wide_product(kind)) return product(addresses, is_first);
    if (kind == KernelKind::streaming) return elementwise(action, addresses, is_first);
    // Autocast runs it in float32. Its input comes first, and its result last.
    if (contains(action.operation->kernel, "layer_norm_kernel")) {
      wide_[addresses.back()] = action.work_ns / 2;
      if (is_first) wide_[addresses.front()] = action.work_ns / 2;
    }
    return {};
  }

 private:
  AutocastEffect product(const Addresses& addresses, bool is_first) {
    double cast_ns = 0;
    bool is_known = true;
    for (const std::uint64_t factor : std::span{addresses}.first(factors)) {
      if (is_first) wide_.try_emplace(factor, 0);
      if (!wide_.contains(factor)) continue;
      cast_ns += passes_in_a_cast * wide_.at(factor);
      is_known &= wide_.at(factor) > 0;
    }
    for (const std::uint64_t result : std::span{addresses}.subspan(factors)) wide_.erase(result);
    return {.cast_ns = is_known ? std::optional{cast_ns} : std::nullopt};
  }

  // PyTorch passes the result first.
  AutocastEffect elementwise(const Action& action, const Addresses& addresses, bool is_first) {
    const double pass_ns = action.work_ns / static_cast<double>(addresses.size());
    const auto is_wide = [&](std::uint64_t input) { return is_first || wide_.contains(input); };
    const bool has_a_wide_input = std::ranges::any_of(std::span{addresses}.subspan(1), is_wide);
    const bool stays_wide = has_a_wide_input || is_always_in_float32(*action.operation);
    if (stays_wide)
      wide_[addresses.front()] = pass_ns;
    else
      wide_.erase(addresses.front());
    return {stays_wide, stays_wide && !has_a_wide_input ? passes_in_a_cast * pass_ns : 0};
  }

  // Those that stay in float32, each with the time to read it once, or 0 if that is not known.
  std::map<std::uint64_t, double> wide_;
  bool has_begun_{false};
};

std::vector<ActionId> launches_in(const DependencyGraph& graph, const StepActions& step) {
  std::vector<ActionId> launches;
  for (ActionId id = step.first; id < step.end; ++id) {
    const Action& action = graph.actions[id];
    if (action.is_on_the_lane && action.kind() == CallKind::launch) launches.push_back(id);
  }
  return launches;
}

// Nothing unless all of them were looked at.
std::optional<std::vector<AutocastEffect>> effects_in(const std::vector<ActionId>& launches,
                                                      const Baseline& baseline,
                                                      const std::vector<KernelKind>& kinds) {
  Arrays arrays;
  std::vector<AutocastEffect> effects;
  for (const ActionId id : launches) {
    const Action& action = baseline.graph.actions[id];
    const timeline::Detail* const detail = detail_of(baseline.timeline, action);
    if (detail == nullptr) return std::nullopt;
    Addresses addresses(detail->accesses.size());
    std::ranges::transform(detail->accesses, addresses.begin(), &timeline::Access::address);
    effects.push_back(arrays.follow(action, kinds[action.call->operation], addresses));
  }
  return effects;
}

}  // namespace

AutocastEffects effects_of_autocast(const Baseline& baseline,
                                    const std::vector<KernelKind>& kinds) {
  const DependencyGraph& graph = baseline.graph;
  const auto operations_of = [&](const std::vector<ActionId>& launches) {
    std::vector<Id> operations(launches.size());
    std::ranges::transform(launches, operations.begin(),
                           [&](ActionId id) { return graph.actions[id].call->operation; });
    return operations;
  };
  // One step stands for all those with the same launches.
  std::map<std::vector<Id>, std::vector<AutocastEffect>> examples;
  for (const StepActions& step : graph.steps) {
    const std::vector<ActionId> launches = launches_in(graph, step);
    if (auto effects = effects_in(launches, baseline, kinds))
      examples.try_emplace(operations_of(launches), std::move(*effects));
  }
  AutocastEffects all;
  for (const StepActions& step : graph.steps) {
    const std::vector<ActionId> launches = launches_in(graph, step);
    const auto example = examples.find(operations_of(launches));
    if (example == examples.end()) continue;
    for (std::size_t i = 0; i < launches.size(); ++i)
      all[graph.actions[launches[i]].call] = example->second[i];
  }
  return all;
}

}  // namespace launchbench::advise
