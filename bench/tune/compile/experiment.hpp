// A sweep made ready to run: compiled, bound to its arguments, and divided into problems.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/case.hpp"
#include "core/record.hpp"
#include "tune/compile/binding.hpp"
#include "tune/job/sweep.hpp"

namespace launchbench::tune {

struct Candidate {
  Configuration configuration{};
  std::size_t variant{0};
  /// Candidates of one problem compute the same thing, and are ranked together.
  std::size_t problem{0};
  Job job{};
  std::optional<Record> decided{};  ///< Set when its outcome is known without timing it.
  /// These two describe the reference's output.
  std::string fingerprint{};
  enum class Power : std::uint8_t { full, partial, none } power_of_check{Power::full};
};

class Experiment {
 public:
  /// Checks all that needs no compiler. Throws UsageError.
  explicit Experiment(const Options& options);

  /// Compiles and binds every configuration. Throws UsageError.
  void prepare(const std::string& architecture, Seconds compile_limit);

  [[nodiscard]] Case case_for(const Candidate& candidate, const Job& job, Timer timer) const;
  /// The --reference kernel, on this candidate's problem.
  Launch reference_launch(const Candidate& candidate);
  /// `base` with a 1-D block that was not swept, where that needs no new compilation.
  std::optional<Candidate> with_threads(const Candidate& base, std::int64_t threads);

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] const std::string& architecture() const { return architecture_; }
  [[nodiscard]] Timer timer() const { return timer_; }
  [[nodiscard]] const std::vector<Variant>& variants() const { return variants_; }
  /// The first variant that compiled.
  [[nodiscard]] const Variant& first_variant() const;
  [[nodiscard]] bool is_problem_axis(const std::string& name) const {
    return problem_axes_.contains(name);
  }
  [[nodiscard]] const std::set<std::string>& file_warnings() const { return files_.warnings(); }
  [[nodiscard]] std::vector<std::string> unused_axes() const;

  std::string family;
  std::vector<Candidate> candidates;
  /// Such as "n=1048576"; one empty text when there is no such axis.
  std::vector<std::string> problems;

 private:
  void choose_problem_axes();
  void bind(Candidate& candidate);
  Launch launch_for(const Kernel& kernel, const Variant& variant,
                    const Configuration& configuration);
  void bind_expected(const Scope& scope, Job& job);
  void divide_into_problems();

  const Options& options_;
  Timer timer_;
  std::string architecture_;
  SourceFile source_;
  Sweep sweep_;
  std::vector<Argument> arguments_;
  std::vector<Assignment> assignments_;
  std::set<std::string> argument_names_;
  std::set<std::string> problem_axes_;
  TemporaryFolder scratch_;
  DataFiles files_;
  std::vector<Variant> variants_;
};

}  // namespace launchbench::tune
