#pragma once

#include <cstddef>
#include <string>

#include "os/clock.hpp"
#include "run/executor.hpp"

namespace launchbench {

/// Such as "[=====>      ] 12/48, 9 s left".
std::string progress_text(std::size_t done, std::size_t total, double seconds_left);

/// Such as "1 min 5 s".
std::string rounded_seconds(double seconds);

/// A line on stderr: redrawn in place on a terminal, otherwise printed every few seconds.
class StatusLine {
 public:
  StatusLine();
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;
  ~StatusLine() { clear(); }

  /// `text` is called only when it is time to show it.
  void update(const std::function<std::string()>& text);
  /// Makes room for other output.
  void clear();

 private:
  bool on_terminal_;
  bool is_shown_{false};
  Clock::time_point drawn_{Clock::now()};
};

class Progress {
 public:
  Progress(std::size_t total, std::string title) : total_{total}, title_{std::move(title)} {}

  /// A step that did not run took no time, and so says nothing about the time left.
  void step(bool ran);

 private:
  std::size_t total_;
  std::string title_;
  std::size_t done_{0};
  std::size_t ran_{0};
  Clock::time_point start_{Clock::now()};
  StatusLine line_;
};

/// Runs each plan through another executor, with a progress bar.
class WithProgress : public Executor {
 public:
  explicit WithProgress(Executor& inner) : inner_{inner} {}

  std::string run(const Plan& plan, const Observer& observer) override;
  std::vector<Device> devices(bool check_code) override { return inner_.devices(check_code); }

 private:
  Executor& inner_;
};

}  // namespace launchbench
