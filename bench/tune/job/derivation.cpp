#include "tune/job/derivation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "os/errors.hpp"

namespace launchbench::tune {
namespace {

using Step = Derivation::Step;

bool waits_for(const Step& step, const Step& other) {
  return std::ranges::any_of(step.needs,
                             [&](const auto& name) { return root_of(name) == other.name; });
}

[[noreturn]] void refuse_circle(const std::vector<Step>& left) {
  std::vector<std::string> names;
  for (const Step& step : left) {
    if (std::ranges::any_of(left, [&](const Step& other) { return waits_for(other, step); }))
      names.push_back(step.name);
  }
  throw UsageError{fmt::format("these depend on themselves or on each other: {}",
                               replace_all(join(names), "--", ""))};
}

void set_shape(const std::string& name, const Shape& shape, Scope& scope,
               Configuration& configuration) {
  add_shape(scope, name, shape);
  if (name == "block") configuration.shape.block = shape;
  if (name == "grid") configuration.shape.grid = shape;
  if (name == "cluster") configuration.shape.cluster = shape;
}

bool run_step(const Step& step, Scope& scope, Configuration& configuration,
              const KernelFacts& kernel) {
  const Expression expression = step.expression.text.empty() && scope.contains(step.name)
                                    ? Expression{step.expression.origin, scope.at(step.name)}
                                    : step.expression;
  switch (step.kind) {
    case Step::Kind::constraint: return as_real(expression.number(scope)) != 0;
    case Step::Kind::shape:
      set_shape(step.name, expression.shape(scope), scope, configuration);
      break;
    case Step::Kind::axis: scope[step.name] = to_text(expression.number(scope)); break;
    case Step::Kind::shared: configuration.shape.shared_bytes = expression.integer(scope, 0); break;
    case Step::Kind::required_block:
      if (!kernel.required_block)
        throw UsageError{"only some of these kernels have a block of their own; give --block"};
      set_shape(step.name, *kernel.required_block, scope, configuration);
      break;
    case Step::Kind::resident: {
      // A kernel that does not fit at all is skipped later, with the limit that it exceeds.
      const std::int64_t blocks =
          kernel.resident_blocks(configuration.shape.block, configuration.shape.shared_bytes);
      scope[step.name] = std::to_string(std::max<std::int64_t>(blocks, 1));
      configuration.facts.emplace_back(step.name, scope[step.name]);
    }
  }
  return true;
}

}  // namespace

std::string root_of(const std::string& name) {
  return name.substr(0, name.find('.'));
}

Derivation::Derivation(std::vector<Step> steps) {
  while (!steps.empty()) {
    const auto ready = std::ranges::find_if(steps, [&](const Step& step) {
      return std::ranges::none_of(steps, [&](const Step& other) { return waits_for(step, other); });
    });
    if (ready == steps.end()) refuse_circle(steps);
    ready->needs_kernel =
        ready->needs_kernel ||
        std::ranges::any_of(ready->needs, [&](const auto& name) { return needs_kernel(name); });
    steps_.push_back(*ready);
    steps.erase(ready);
  }
}

bool Derivation::run(Scope& scope, Configuration& configuration, const KernelFacts* kernel) const {
  static const KernelFacts unknown;
  return std::ranges::all_of(steps_, [&](const Step& step) {
    if (step.needs_kernel && kernel == nullptr) return true;
    return run_step(step, scope, configuration, kernel != nullptr ? *kernel : unknown);
  });
}

bool Derivation::needs_kernel(const std::string& name) const {
  const auto step = std::ranges::find(steps_, root_of(name), &Step::name);
  return step != steps_.end() && step->needs_kernel;
}

bool Derivation::has_constraints() const {
  return std::ranges::count(steps_, Step::Kind::constraint, &Step::kind) > 0;
}

std::set<std::string> Derivation::with_sources(std::set<std::string> names) const {
  for (std::size_t i = steps_.size(); i-- > 0;) {
    const Step& step = steps_[i];
    if (step.kind == Step::Kind::axis && names.contains(step.name))
      names.insert(step.needs.begin(), step.needs.end());
  }
  return names;
}

}  // namespace launchbench::tune
