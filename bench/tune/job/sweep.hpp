// From the options to the list of configurations. Nothing here compiles or runs.
#pragma once

#include <compare>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "launchbench/benchmark.hpp"
#include "tune/job/expression.hpp"
#include "tune/job/options.hpp"

namespace launchbench::tune {

using AxisPoint = decltype(Point::values);

/// What makes one compilation differ from another.
struct VariantKey {
  std::string kernel{};  ///< Empty when the file's only kernel is meant.
  std::string reference{};
  std::vector<std::pair<std::string, std::string>> defines{};

  auto operator<=>(const VariantKey&) const = default;
};

struct Configuration {
  AxisPoint values{};  ///< The axes, then the block, and the grid if it is swept.
  Shape block{};
  Shape grid{};
  std::int64_t shared_bytes{0};
  VariantKey key{};

  /// The axes, with block, block.x and so on.
  [[nodiscard]] Scope scope() const;
};

class Sweep {
 public:
  /// Checks every expression's syntax and names. Throws UsageError.
  explicit Sweep(const Options& options);

  /// Those that pass --where; at least one.
  [[nodiscard]] std::vector<Configuration> configurations() const;
  /// `base` with another block, if --where allows that one.
  [[nodiscard]] std::optional<Configuration> with_block(const Configuration& base,
                                                        const Shape& block) const;

  /// The grid that --grid gives this configuration's block.
  [[nodiscard]] Shape grid_for(const Configuration& configuration) const {
    return grid_.text.empty() ? configuration.grid : grid_.shape(configuration.scope());
  }

  /// The user's own axes.
  [[nodiscard]] std::vector<std::string> axis_names() const;
  /// A scope with every name that an expression may use.
  [[nodiscard]] const Scope& example_scope() const { return example_; }
  [[nodiscard]] const std::set<std::string>& names_used() const { return used_; }
  [[nodiscard]] bool sweeps_block_values() const { return block_.text.empty(); }

 private:
  void take_geometry(const char* name, std::string text, Expression& expression);
  [[nodiscard]] std::optional<Configuration> configure(const AxisPoint& values) const;
  void add_macro(const std::string& define);
  [[nodiscard]] VariantKey key_for(const Scope& scope) const;

  std::vector<AxisValues> axes_;  ///< With block and grid last, where they are lists of values.
  Expression block_{"--block"};
  Expression grid_{"--grid"};
  Expression shared_;
  Expression kernel_;
  Expression reference_;
  std::vector<std::pair<std::string, Expression>> macros_;
  std::vector<Expression> early_constraints_;  ///< Those that do not need the grid.
  std::vector<Expression> late_constraints_;
  Scope example_;
  std::set<std::string> used_;
};

}  // namespace launchbench::tune
