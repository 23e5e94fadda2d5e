// Which lines and packages of a Python program are there to launch kernels. Time in those is
// dispatch, which a graph removes, and time in the user's other lines is the program's own work.
#pragma once

#include <map>
#include <string>
#include <utility>

#include "timeline/timeline.hpp"

namespace launchbench::advise {

/// A file, and a line in it.
using Line = std::pair<std::string, int>;

/// The innermost frame outside the installed packages, or null.
const timeline::Frame* users_frame(const timeline::Site& site);

class Launchers {
 public:
  /// A site that the launching thread itself logged with a launch.
  void add_launch(const timeline::Site& site);
  /// A site that the sampler found a thread at.
  void add_sample(const timeline::Site& site, bool is_in_a_launch);

  /// The site must not be empty.
  [[nodiscard]] bool include(const timeline::Site& site) const;

 private:
  struct Evidence {
    bool was_logged{false};
    double samples{0};
    double samples_in_launches{0};

    [[nodiscard]] bool shows_launching() const;
  };

  template <class Change>
  void change_evidence(const timeline::Site& site, Change change);

  std::map<Line, Evidence> lines_;
  std::map<std::string, Evidence> packages_;
};

}  // namespace launchbench::advise
