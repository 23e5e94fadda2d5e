#include "tune/compile/problems.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"

namespace launchbench::tune {
namespace {

constexpr double max_guided_problems = 1000;

bool has_axis(const Rival& rival, const std::string& name) {
  return std::ranges::count(rival.sweep().axis_names(), name) > 0;
}

bool all_have(const Rivals& rivals, const std::string& name) {
  return std::ranges::all_of(rivals, [&](const auto& rival) { return has_axis(*rival, name); });
}

void require_axis(const char* option, const std::string& name, const Rivals& rivals) {
  if (std::ranges::none_of(rivals, [&](const auto& rival) { return has_axis(*rival, name); }))
    throw UsageError{fmt::format("{} {}: there is no such axis", option, shorten(name))};
}

// Ranking its values together would crown the smallest problem.
void require_tunable(const Rival& rival, const std::string& name) {
  const Sweep& sweep = rival.sweep();
  const auto axis = std::ranges::find(sweep.dimensions(), name, &AxisValues::name);
  if (axis->values.size() == 1 || std::ranges::count(rival.options().tunable_axes, name) > 0)
    return;
  throw UsageError{
      fmt::format("variant {0}: the axis {1} changes its arguments, and not every variant has it. "
                  "If it changes the problem, put it at "
                  "the top of the file; if not, add tunable = \"{1}\"",
                  rival.name(), name)};
}

bool changes_signature(Rival& rival, const AxisValues& axis) {
  std::vector<VariantKey> keys;
  for (const auto& value : axis.values) {
    if (const auto example = rival.sweep().narrowed({{axis.name, value}}).any())
      keys.push_back(example->key);
  }
  rival.request(keys);
  std::vector<std::vector<Parameter>> signatures;
  for (const VariantKey& key : keys) {
    if (const Variant& variant = rival.compiled(key); variant.error.empty())
      signatures.push_back(variant.kernel.parameters);
  }
  return std::ranges::adjacent_find(signatures, std::not_equal_to{}) != signatures.end();
}

}  // namespace

std::set<std::string> problem_axes_of(const Options& options, const Rivals& rivals) {
  std::set<std::string> axes;
  for (const auto& rival : rivals) {
    for (const auto& name : rival->sweep().axis_names()) {
      const bool changes_result = rival->uses_in_arguments(name) || name == "cache";
      if (changes_result && all_have(rivals, name)) {
        axes.insert(name);
      } else if (rival->uses_in_arguments(name)) {
        require_tunable(*rival, name);
      }
    }
  }
  for (const auto& name : options.problem_axes) {
    require_axis("--problem", name, rivals);
    if (!all_have(rivals, name))
      throw UsageError{fmt::format("--problem {}: not every variant has that axis", name)};
    axes.merge(rivals.front()->sweep().with_sources({name}));
  }
  for (const auto& rival : rivals) {
    for (const auto& name : rival->options().tunable_axes) {
      require_axis("--tunable", name, rivals);
      axes.erase(name);
    }
  }
  // A computed axis follows those that it is computed from.
  std::erase_if(axes, [&](const std::string& name) {
    return !all_have(rivals, name) || std::ranges::all_of(rivals, [&](const auto& rival) {
      return rival->sweep().follows_others(name);
    });
  });
  if (!axes.contains("cache") && !all_have(rivals, "cache") &&
      std::ranges::any_of(rivals, [](const auto& rival) { return has_axis(*rival, "cache"); }))
    throw UsageError{
        "the cache axis belongs at the top of the file, since it is for every variant"};
  return axes;
}

std::set<std::string> signature_axes_of(const Rivals& rivals) {
  std::set<std::string> axes;
  for (const auto& rival : rivals) {
    for (const AxisValues& axis : rival->sweep().dimensions()) {
      const bool is_of_types = axis.values.size() > 1 && find_type(axis.values.front());
      if (!is_of_types || !changes_signature(*rival, axis)) continue;
      if (all_have(rivals, axis.name)) {
        axes.insert(axis.name);
      } else {
        require_tunable(*rival, axis.name);
      }
    }
  }
  return axes;
}

AxisPoint problem_values_in(const AxisPoint& values, const std::set<std::string>& axes,
                            const Rivals& rivals) {
  const Point point{values};
  AxisPoint found;
  for (const AxisValues& axis : rivals.front()->sweep().dimensions()) {
    if (axes.contains(axis.name)) found.emplace_back(axis.name, point.text(axis.name));
  }
  return found;
}

std::vector<Problem> find_problems(const std::set<std::string>& axes, const Rivals& rivals) {
  std::vector<Problem> problems;
  for (const auto& rival : rivals) {
    auto dimensions = rival->sweep().dimensions();
    std::erase_if(dimensions, [&](const AxisValues& axis) { return !axes.contains(axis.name); });
    if (const double count = count_combinations(dimensions); count > max_guided_problems) {
      throw UsageError{
          fmt::format("that makes {:.0f} problems, and a guided search takes {}; if an axis in "
                      "--args does not change the result, name it with --tunable",
                      count, max_guided_problems)};
    }
    for_each_combination(dimensions, [&](const AxisPoint& chosen) {
      const Problem problem{problem_values_in(chosen, axes, rivals)};
      const bool is_new = std::ranges::count(problems, problem.values, &Problem::values) == 0;
      if (is_new && rival->sweep().narrowed(chosen).any()) problems.push_back(problem);
    });
  }
  return problems;
}

std::optional<Sweep> sweep_within(const Problem& problem, const Rival& rival) {
  for (const auto& [name, value] : problem.values) {
    const auto axis = std::ranges::find(rival.sweep().dimensions(), name, &AxisValues::name);
    if (std::ranges::count(axis->values, value) == 0) return std::nullopt;
  }
  return rival.sweep().narrowed(problem.values);
}

}  // namespace launchbench::tune
