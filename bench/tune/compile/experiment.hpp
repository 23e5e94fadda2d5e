// A job made ready to run: its rivals, its problems, and the configurations that are to be tried.
#pragma once

#include <deque>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/case.hpp"
#include "tune/compile/problems.hpp"

namespace launchbench::tune {

using Candidates = std::vector<Candidate*>;

class Experiment {
 public:
  /// Checks all that needs no compiler. Throws UsageError.
  explicit Experiment(const Options& options);

  /// Finds the problems, and unless the search is guided, lists the candidates. Throws UsageError.
  void start(const Target& target, Seconds compile_limit);
  /// Starts compiling them, in this order.
  void request(const Candidates& wanted);
  /// Binds the first that will be tried, once they are requested, and so finds most mistakes in the
  /// input. Throws UsageError.
  void bind_first(const Candidates& first);
  /// Waits for the compiler. Others may have been timed by now, so a mistake costs only this row.
  void bind(Candidate& candidate);

  /// The first configuration of the reference's rival that can be launched for this problem. It has
  /// no row. Throws UsageError.
  Candidate& reference_candidate(std::size_t problem);
  /// `base` with a 1-D block that was not swept, where that needs no new compilation.
  static std::optional<Candidate> with_threads(const Candidate& base, std::int64_t threads);

  [[nodiscard]] Case case_for(const Candidate& candidate, const Job& job, Timer timer) const;
  /// Changes with the code, the launch and the data, but not from one run to the next.
  [[nodiscard]] std::string digest_of_job(const Candidate& candidate) const;

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] Timer timer() const { return timer_; }
  [[nodiscard]] const Rivals& rivals() const { return rivals_; }
  [[nodiscard]] bool has_variants() const { return !options_.variants.empty(); }
  [[nodiscard]] bool has_entry() const;
  /// The program's own launch, bound anew. It has no row. For a job with a capture.
  [[nodiscard]] Candidate captured_candidate();
  /// Null unless the reference is a rival of its own.
  [[nodiscard]] const Rival* reference() const { return reference_.get(); }
  [[nodiscard]] const CompileServices& services() const { return services_; }
  CompileServices& services() { return services_; }
  [[nodiscard]] bool is_problem_axis(const std::string& name) const {
    return problem_axes_.contains(name);
  }
  /// The first of a rival's variants that compiled, if any has.
  [[nodiscard]] const Variant* first_variant(const Rival& rival) const;

  std::string family;
  std::deque<Candidate> candidates;
  std::vector<Problem> problems;

 private:
  void apply_only();
  void list_candidates();
  void bind_or_throw(Candidate& candidate);
  void require_compilable(const Rival& rival);
  void name_family();
  [[nodiscard]] Point point_of(const Candidate& candidate, Timer timer) const;

  Options options_;
  Timer timer_;
  CompileServices services_;
  Rivals rivals_;
  std::shared_ptr<Rival> reference_;
  std::shared_ptr<Rival> programs_own_;  ///< It outlasts --only.
  std::set<std::string> problem_axes_;
  std::set<std::string> bound_labels_;
  std::deque<Candidate> references_;
};

}  // namespace launchbench::tune
