#pragma once

#include <functional>
#include <map>

#include "tune/search/vote.hpp"

namespace launchbench::tune {

/// Gives each of one problem's candidates the output that it must produce: that of --reference, or
/// else the one on which the first of them agree.
class References {
 public:
  /// `settings` is a plan with no cases.
  References(Executor& executor, Experiment& experiment, std::size_t problem, Plan settings);

  /// A candidate that goes wrong meanwhile is decided there and then. Returns `batch`, and any
  /// earlier candidate that had nothing to be compared with until now. Throws NoGpu.
  Candidates assign(const Candidates& batch, bool is_last);
  /// For the user.
  [[nodiscard]] const std::vector<std::string>& remarks() const { return remarks_; }

 private:
  /// What is done to each candidate whose outputs have one layout.
  using Ruling = std::function<void(Candidate&)>;

  Ruling rule_by_reference(Candidate& first);
  /// Null while more voters are needed.
  Ruling rule_by_vote(const Vote& vote, bool is_last);

  OutputInspector inspector_;
  Experiment& experiment_;
  std::size_t problem_;
  std::map<std::string, Ruling> rulings_;  ///< By layout.
  std::map<std::string, Peers> waiting_;
  std::vector<std::string> remarks_;
};

}  // namespace launchbench::tune
