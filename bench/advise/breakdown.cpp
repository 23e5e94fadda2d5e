#include "advise/breakdown.hpp"

#include "advise/places.hpp"
#include "advise/wording.hpp"

namespace launchbench::advise {
namespace {

// By name alone, so that a kernel whose grid has changed is still the same one.
std::vector<StepPart> work_in_a_step(const Baseline& baseline, double logged_steps,
                                     const Findings& findings) {
  std::map<std::string, CallTotal> kernels;
  for (const KernelUse& use : findings.kernels) {
    if (use.gpu != findings.main_gpu || !use.ns || use.operation->communicates()) continue;
    kernels[kernel_name(use)] += {use.launches, *use.ns};
  }
  std::map<std::string, CallTotal> copies;
  for (const Action& action : baseline.graph.actions) {
    const bool is_a_copy = action.kind() == CallKind::copy || action.kind() == CallKind::fill;
    if (!is_a_copy || action.gpu != findings.main_gpu) continue;
    const double count = action.weight / logged_steps;
    copies[name_of_work(*action.operation)] += {count, count * action.work_ns};
  }
  std::vector<StepPart> parts;
  parts.reserve(kernels.size() + copies.size());
  for (const auto& [name, total] : kernels)
    parts.push_back({"kernel", name, total.count, total.ns});
  for (const auto& [name, total] : copies) parts.push_back({"copy", name, total.count, total.ns});
  return parts;
}

// Work that overlaps shares the time. What is left over is the copies within graphs.
void fit_into(double busy_ns, std::vector<StepPart>& work) {
  double total_ns = 0;
  for (const StepPart& part : work) total_ns += part.ns;
  if (total_ns > busy_ns) {
    for (StepPart& part : work) part.ns *= busy_ns / total_ns;
  } else if (busy_ns - total_ns >= 1) {
    work.push_back({.kind = "other work", .ns = busy_ns - total_ns});
  }
}

void add_idle_parts(const IdleTimes& idle_times, Findings& findings) {
  std::map<IdleCause, double> played_ns;
  for (const auto& [key, ns] : idle_times) played_ns[key.first] += ns;
  double launches = 0;
  for (const StepPart& part : findings.breakdown) launches += part.count.value_or(0);
  for (const auto& [cause, all_ns] : findings.idle_ns) {
    if (all_ns <= 0) continue;
    StepPart part{.kind = idle_cause_tag(cause), .ns = all_ns};
    if (cause == IdleCause::launches) part.count = launches;
    if (!(played_ns[cause] > 0)) findings.breakdown.push_back(part);
    for (const auto& [key, ns] : idle_times) {
      if (key.first != cause || !(ns > 0)) continue;
      part.name = key.second;
      part.ns = all_ns * ns / played_ns[cause];
      findings.breakdown.push_back(part);
    }
  }
}

std::optional<StallKind> stall_in(const Operation& operation) {
  if (operation.kind == CallKind::allocate) return StallKind::allocation;
  if (operation.is_transfer() && operation.is_pageable) return StallKind::pageable_copy;
  const bool waits = blocks_the_host(operation) && operation.kind != CallKind::free;
  return waits ? std::optional{StallKind::wait} : std::nullopt;
}

void add_stalls(const Baseline& baseline, double logged_steps, Findings& findings) {
  std::map<StallKind, std::vector<ActionId>> calls;
  for (ActionId id = 0; id < baseline.graph.actions.size(); ++id) {
    if (const auto kind = stall_in(*baseline.graph.actions[id].operation))
      calls[*kind].push_back(id);
  }
  for (const auto& [kind, own] : calls) {
    findings.stalls.push_back({kind, static_cast<double>(own.size()) / logged_steps,
                               places_of(baseline, own, logged_steps)});
  }
}

void add_pauses(const DependencyGraph& graph, double logged_steps, Findings& findings) {
  std::map<std::string_view, double> by_name;
  for (const Action& action : graph.actions) {
    if (action.gap_name == 0) continue;
    const double own_ns = action.gap_ns - action.dispatch_ns - action.profiler_ns;
    graph.for_each_gap_name(action, [&](Id name, double share) {
      if (name != 0)
        by_name[graph.gap_names[name]] += share * action.weight * own_ns / logged_steps;
    });
  }
  for (const auto& [name, ns] : by_name) findings.pauses.push_back({std::string{name}, ns});
  std::ranges::stable_sort(findings.pauses, std::greater{}, &Pause::ns);
}

void add_operators(const Baseline& baseline, double logged_steps, Findings& findings) {
  std::map<std::pair<Id, Id>, OperatorUse> uses;
  for (std::size_t id = 0; id < findings.origins.size(); ++id) {
    const Action& action = baseline.graph.actions[id];
    const Origin& origin = findings.origins[id];
    if (origin.framework_operator == 0) continue;
    OperatorUse& use = uses[{origin.framework_operator, origin.shapes}];
    const double share = action.weight / logged_steps;
    use.launches += action.work_ns > 0 ? share : 0;
    use.gpu_ns += share * action.work_ns;
    use.host_ns += share * (action.dispatch_ns + action.call_ns);
  }
  for (auto& [labels, use] : uses) {
    use.name = baseline.timeline.labels[labels.first];
    use.shapes = baseline.timeline.labels[labels.second];
    findings.operators.push_back(std::move(use));
  }
  std::ranges::stable_sort(findings.operators, std::greater{}, &OperatorUse::gpu_ns);
}

}  // namespace

void add_breakdown(const Baseline& baseline, const IdleTimes& idle_times, double logged_steps,
                   Findings& findings) {
  findings.breakdown = work_in_a_step(baseline, logged_steps, findings);
  fit_into(findings.busy_ns[findings.main_gpu], findings.breakdown);
  add_idle_parts(idle_times, findings);
  std::ranges::stable_sort(findings.breakdown, std::greater{}, &StepPart::ns);
  add_stalls(baseline, logged_steps, findings);
  add_pauses(baseline.graph, logged_steps, findings);
  add_operators(baseline, logged_steps, findings);
}

}  // namespace launchbench::advise
