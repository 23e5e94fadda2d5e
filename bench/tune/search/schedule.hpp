// The order in which one problem's configurations are tried.
#pragma once

#include <memory>

#include "tune/candidates/experiment.hpp"
#include "tune/search/guided_search.hpp"

namespace launchbench::tune {

class Schedule {
 public:
  virtual ~Schedule() = default;

  /// The batch that `take` will give; empty at the end.
  [[nodiscard]] virtual Candidates upcoming() const = 0;
  /// All that it has decided on and not yet given, in order.
  [[nodiscard]] virtual Candidates planned() const = 0;
  virtual Candidates take() = 0;
  /// With no time for one that failed.
  virtual void tell(const Candidate& /*candidate*/, std::optional<double> /*time_ns*/) {}
};

/// How many configurations of each problem a guided search tries.
std::size_t guided_budget(const Options& options);
/// By the experiment's --search. A guided one adds its candidates to the experiment as it goes.
std::unique_ptr<Schedule> make_schedule(Experiment& experiment, std::size_t problem,
                                        Candidates listed, std::uint64_t seed);

}  // namespace launchbench::tune
