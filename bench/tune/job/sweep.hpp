// From the options to configurations. Nothing here compiles or runs.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tune/job/derivation.hpp"
#include "tune/job/job.hpp"
#include "tune/job/space.hpp"

namespace launchbench::tune {

/// What a sweep takes from elsewhere than its variant's options.
struct SweepContext {
  std::string reference{};  ///< A kernel that is compiled with each binary.
  AxisPoint facts{};        ///< Further names that expressions can use, as a capture has.
};

Expression shared_bytes_of(const VariantOptions& options);

class Sweep {
 public:
  /// Checks every expression's syntax and names. Throws UsageError.
  Sweep(const VariantOptions& options, const SweepContext& context, bool block_from_kernel = false);

  /// Needed before any configuration, if an expression uses it.
  void set_sm_count(int count);
  /// The same sweep with each of these axes, where it has them, held at one value.
  [[nodiscard]] Sweep narrowed(const AxisPoint& fixed) const;

  /// All that pass --where, as far as that is known without compiling.
  [[nodiscard]] std::vector<Configuration> configurations() const;
  /// One of those, found without listing them.
  [[nodiscard]] std::optional<Configuration> any() const;
  /// The sweep must outlive it.
  [[nodiscard]] Space space() const;
  [[nodiscard]] std::optional<Configuration> at(const Position& position) const;
  /// Nothing if --where rules it out.
  [[nodiscard]] std::optional<Configuration> configure(const AxisPoint& chosen,
                                                       const KernelFacts* kernel = nullptr) const;
  /// The grid that --grid gives this configuration's block.
  [[nodiscard]] Shape grid_for(const Configuration& configuration) const;

  /// The user's axes, then the block, grid and cluster where those are lists of values.
  [[nodiscard]] const std::vector<AxisValues>& dimensions() const { return dimensions_; }
  /// The user's own axes.
  [[nodiscard]] std::vector<std::string> axis_names() const;
  [[nodiscard]] bool is_computed(const std::string& axis) const { return computed_.contains(axis); }
  /// Whether it is computed by one formula, and so offers no choice.
  [[nodiscard]] bool follows_others(const std::string& axis) const;
  /// `names`, and those from which the computed axes among them are computed.
  [[nodiscard]] std::set<std::string> with_sources(std::set<std::string> names) const {
    return derivation_.with_sources(std::move(names));
  }
  /// A scope with every name that an expression may use.
  [[nodiscard]] const Scope& example_scope() const { return example_; }
  [[nodiscard]] const std::set<std::string>& names_used() const { return used_; }
  [[nodiscard]] bool sweeps(const std::string& name) const;
  /// Whether the compiler hears of this axis: by its value, or as a macro of the same name.
  [[nodiscard]] bool tells_the_compiler_of(const std::string& axis) const;
  /// Whether the kernel's own block, if it has one, could take the place of the default ones.
  [[nodiscard]] bool leaves_block_open() const { return leaves_block_open_; }

 private:
  std::string take_shape(const std::string& name, std::string text);
  void add_macro(const std::string& define);
  [[nodiscard]] std::set<std::string> names_in_key() const;
  [[nodiscard]] std::vector<Derivation::Step> steps_for(const VariantOptions& options,
                                                        bool block_from_kernel) const;
  [[nodiscard]] BinaryKey key_for(const Scope& scope) const;

  std::vector<AxisValues> dimensions_;
  std::set<std::string> computed_;
  /// The block, grid and cluster, where there is one: its expression, or nothing if it is swept.
  std::map<std::string, Expression> shapes_;
  Expression function_;
  Expression reference_;
  std::vector<std::pair<std::string, Expression>> macros_;
  std::vector<std::string> flags_;
  Derivation derivation_;
  AxisPoint facts_;
  Scope example_;
  std::set<std::string> used_;
  bool leaves_block_open_{false};
};

}  // namespace launchbench::tune
