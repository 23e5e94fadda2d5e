// One kernel or entry with its sweep: a [[variant]] table, or the whole of a job that has none.
#pragma once

#include <memory>
#include <set>

#include "os/errors.hpp"
#include "tune/candidates/candidate.hpp"
#include "tune/compile/binaries.hpp"
#include "tune/job/sweep.hpp"

namespace launchbench::tune {

/// Everything throws UsageError, which names the variant.
class Variant {
 public:
  /// Checks all that needs no compiler.
  Variant(Options options, CompileServices& services);

  /// Call once the services have their target.
  void start();
  /// Leaves only the configurations that have these values.
  void narrow(const AxisPoint& fixed) { sweep_ = sweep_.narrowed(fixed); }

  /// Starts compiling them.
  void start_compiling(const std::vector<BinaryKey>& keys);
  /// Waits for the compiler.
  const Binary& compiled(const BinaryKey& key);
  /// Completes its configuration, and gives it its request.
  void bind(Candidate& candidate);
  /// The --reference kernel of the same file, on this candidate's problem.
  Launch reference_launch(const Candidate& candidate);

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] const std::string& name() const { return options_.name; }
  [[nodiscard]] bool is_entry() const { return !options_.entry.empty(); }
  /// Whether it is a captured launch, as the program made it.
  [[nodiscard]] bool is_the_programs_own() const;
  [[nodiscard]] const SourceFile& source() const { return source_; }
  [[nodiscard]] const Sweep& sweep() const { return sweep_; }
  [[nodiscard]] bool uses_in_arguments(const std::string& name) const {
    return argument_names_.contains(name);
  }
  [[nodiscard]] bool uses(const std::string& name) const { return used_names_.contains(name); }

  /// Runs `step`, and puts the variant's name before any complaint.
  template <class Step>
  static decltype(auto) naming(const std::string& name, const Step& step) {
    try {
      return step();
    } catch (const UsageError& error) {
      if (name.empty() || std::string_view{error.what()}.starts_with("variant ")) throw;
      throw UsageError{"variant " + name + ": " + error.what()};
    }
  }

 private:
  void read_arguments();
  void make_binaries(const std::vector<Argument>& arguments);
  void take_block_from_kernel();
  void complete(Candidate& candidate);
  Launch launch_for(const Binary& binary, const Configuration& configuration);
  void bind_captured(Candidate& candidate) const;
  void bind_expected(const Scope& scope, Request& request);

  Options options_;
  CompileServices& services_;
  SourceFile source_;
  Sweep sweep_;
  std::vector<Argument> arguments_;
  std::vector<Assignment> assignments_;
  std::set<std::string> argument_names_;
  std::set<std::string> used_names_;
  std::shared_ptr<Binaries> binaries_;
};

/// Throws UsageError.
Timer timer_named(const std::string& name);

}  // namespace launchbench::tune
