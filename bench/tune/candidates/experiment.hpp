// A job made ready to run: its variants, its problems, and the configurations that are to be tried.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/case.hpp"
#include "tune/candidates/problems.hpp"

namespace launchbench::tune {

using Candidates = std::vector<Candidate*>;

class Experiment {
 public:
  /// Checks all that needs no compiler. Throws UsageError.
  explicit Experiment(const Options& options);

  /// Finds the problems, and unless the search is guided, lists the candidates. Throws UsageError.
  void start(const Target& target, Seconds compile_limit);
  /// Starts compiling them, in this order.
  void start_compiling(const Candidates& wanted);
  /// Binds the first that will be tried, once they are requested, and so finds most mistakes in the
  /// input. Throws UsageError.
  void bind_first(const Candidates& first);
  /// Waits for the compiler. Others may have been timed by now, so a mistake costs only this row.
  void bind(Candidate& candidate);

  /// The first configuration of the reference's variant that can be launched for this problem. It
  /// has no row. Throws UsageError.
  Candidate& reference_candidate(std::size_t problem);
  /// `base` with a 1-D block that was not swept, where that needs no new compilation.
  static std::optional<Candidate> with_threads(const Candidate& base, std::int64_t threads);

  [[nodiscard]] Case case_for(const Candidate& candidate, const Request& request,
                              Timer timer) const;
  /// Changes with the code, the launch and the data, but not from one run to the next.
  [[nodiscard]] std::string digest_of_request(const Candidate& candidate) const;

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] Timer timer() const { return timer_; }
  [[nodiscard]] const Variants& variants() const { return variants_; }
  [[nodiscard]] bool has_named_variants() const { return !options_.variants.empty(); }
  [[nodiscard]] bool has_entry() const;
  /// The program's own launch, bound anew. It has no row. For a job with a capture.
  [[nodiscard]] Candidate captured_candidate();
  /// Null unless the reference is a variant of its own.
  [[nodiscard]] const Variant* reference() const { return reference_.get(); }
  [[nodiscard]] const CompileServices& services() const { return services_; }
  CompileServices& services() { return services_; }
  [[nodiscard]] bool is_problem_axis(const std::string& name) const {
    return problem_axes_.contains(name);
  }
  /// Those that a variant sweeps to no effect on its code. Known after `bind_first`.
  [[nodiscard]] const std::vector<std::string>& idle_macros(const Variant& variant) const {
    return idle_macros_.at(&variant);
  }
  /// The first of a variant's binaries that compiled, if any has.
  [[nodiscard]] const Binary* first_binary(const Variant& variant) const;

  std::string family;
  std::deque<Candidate> candidates;
  std::vector<Problem> problems;

 private:
  void apply_only();
  void list_candidates();
  void bind_or_throw(Candidate& candidate);
  void require_compilable(const Variant& variant);
  void name_family();
  [[nodiscard]] Point point_of(const Candidate& candidate, Timer timer) const;

  Options options_;
  Timer timer_;
  CompileServices services_;
  Variants variants_;
  std::shared_ptr<Variant> reference_;
  std::shared_ptr<Variant> programs_own_;  ///< It outlasts --only.
  std::set<std::string> problem_axes_;
  std::set<std::string> bound_labels_;
  std::deque<Candidate> references_;
  std::map<const Variant*, std::vector<std::string>> idle_macros_;
};

}  // namespace launchbench::tune
