// Takes each problem from its first configuration to its final: compile, check, and race.
#pragma once

#include "tune/search/resumable_runner.hpp"
#include "tune/search/schedule.hpp"
#include "tune/search/search_progress.hpp"

namespace launchbench::tune {

class Search {
 public:
  /// `settings` is a plan with no cases.
  Search(Experiment& experiment, Executor& executor, Plan settings);
  Search(const Search&) = delete;
  Search& operator=(const Search&) = delete;
  ~Search();

  /// Once the experiment has started: replays its capture, and compiles and binds the first
  /// configurations, or all where they are few. Throws UsageError.
  void prepare();
  /// Leaves each candidate with what is known of it, even when it throws NoGpu or Interrupted.
  void run(Journal& journal);
  /// For the user.
  [[nodiscard]] const std::vector<std::string>& remarks() const { return remarks_; }

 private:
  [[nodiscard]] Candidates first_to_bind() const;
  void start_worker();
  void run_problem(std::size_t problem, ResumableRunner& runner);
  [[nodiscard]] bool compilers_could_disturb() const;
  void wait_for_compilers();

  Experiment& experiment_;
  Executor& executor_;
  Plan settings_;
  Clock::time_point start_{};
  SearchProgress progress_;
  std::vector<std::unique_ptr<Schedule>> schedules_;  ///< By problem.
  std::vector<std::string> remarks_;
};

}  // namespace launchbench::tune
