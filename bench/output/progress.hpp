#pragma once

#include <cstddef>
#include <string>

#include "os/clock.hpp"
#include "run/executor.hpp"

namespace launchbench {

/// Such as "[=====>      ] 12/48, 9 s left".
std::string progress_text(std::size_t done, std::size_t total, double seconds_left);

/// A bar on stderr: redrawn in place on a terminal, otherwise a line every few seconds.
class Progress {
 public:
  explicit Progress(std::size_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// A step that did not run took no time, and so says nothing about the time left.
  void step(bool ran);

 private:
  std::size_t total_;
  std::size_t done_{0};
  std::size_t ran_{0};
  bool on_terminal_;
  Clock::time_point start_{Clock::now()};
  Clock::time_point drawn_{start_};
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
