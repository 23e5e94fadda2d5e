// The values that follow from a sweep's choices, each worked out after those that it needs.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tune/job/configuration.hpp"

namespace launchbench::tune {

/// What is known only once a configuration is compiled.
struct KernelFacts {
  std::optional<Shape> required_block{};
  std::function<std::int64_t(const Shape& block, std::int64_t shared_bytes)> resident_blocks{};
};

class Derivation {
 public:
  struct Step {
    enum class Kind : std::uint8_t { shape, required_block, axis, constraint, shared, resident };

    Kind kind;
    std::string name{};  ///< Of what it gives.
    /// Empty where the text to evaluate is the value that was chosen for `name`.
    Expression expression{};
    std::set<std::string> needs{};
    bool needs_kernel{false};
  };

  /// Keeps their order, where what they need allows. Throws UsageError for a circle.
  explicit Derivation(std::vector<Step> steps = {});

  /// Adds to `scope` and `configuration`. Without a kernel, it leaves out what needs one. Returns
  /// whether the constraints hold. Throws UsageError.
  bool run(Scope& scope, Configuration& configuration, const KernelFacts* kernel) const;
  [[nodiscard]] bool needs_kernel(const std::string& name) const;
  [[nodiscard]] bool has_constraints() const;
  /// `names`, and those from which the computed axes among them are computed.
  [[nodiscard]] std::set<std::string> with_sources(std::set<std::string> names) const;

 private:
  std::vector<Step> steps_;
};

/// "block" for "block.x".
std::string root_of(const std::string& name);

}  // namespace launchbench::tune
