// Which axes change what is computed, rather than how.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "tune/compile/rivals.hpp"

namespace launchbench::tune {

struct Problem {
  AxisPoint values{};

  /// Such as "n=1048576"; empty when there is no such axis.
  [[nodiscard]] std::string label() const { return label_of(values, ", "); }
};

/// Those that every rival has and that arguments use, as --problem and --tunable correct them.
/// Throws UsageError.
std::set<std::string> problem_axes_of(const Options& options, const Rivals& rivals);
/// The axes of types that change a function's parameters. It compiles a variant for each type.
std::set<std::string> signature_axes_of(const Rivals& rivals);

/// The values of `axes` among these, in the order of the first rival's axes.
AxisPoint problem_values_in(const AxisPoint& values, const std::set<std::string>& axes,
                            const Rivals& rivals);
/// Every problem for which some rival has a configuration, found without listing those.
std::vector<Problem> find_problems(const std::set<std::string>& axes, const Rivals& rivals);
/// The rival's sweep within one problem, if it has that one.
std::optional<Sweep> sweep_within(const Problem& problem, const Rival& rival);

}  // namespace launchbench::tune
