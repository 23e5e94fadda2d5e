// What `tune` shows on stderr while it works.
#pragma once

#include "output/progress.hpp"
#include "tune/compile/experiment.hpp"

namespace launchbench::tune {

class SearchProgress {
 public:
  explicit SearchProgress(const Experiment& experiment) : experiment_{experiment} {}

  /// Counting starts. `total` is 0 where only the clock ends the search.
  void begin(std::size_t total);
  void note_tried(double best_ns);
  void set_in_final(bool is_in_final) { is_in_final_ = is_in_final; }
  /// Call often. It also says, once, if trying every configuration will take long.
  void show();
  void clear() { line_.clear(); }

 private:
  [[nodiscard]] double seconds_left() const;
  [[nodiscard]] std::string text() const;

  const Experiment& experiment_;
  StatusLine line_;
  Clock::time_point start_{Clock::now()};
  std::size_t total_{0};
  std::size_t tried_{0};
  double best_ns_{0};
  bool is_in_final_{false};
  bool has_advised_{false};
};

}  // namespace launchbench::tune
