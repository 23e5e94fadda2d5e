#include "output/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <iostream>

namespace launchbench {

std::string progress_text(std::size_t done, std::size_t total, double seconds_left) {
  constexpr std::size_t width = 30;
  std::string bar(width * done / std::max<std::size_t>(total, 1), '=');
  if (bar.size() < width) bar += '>';
  const auto seconds = std::lround(seconds_left);
  const std::string left = seconds < 60 ? fmt::format("{} s", seconds)
                                        : fmt::format("{} min {} s", seconds / 60, seconds % 60);
  return fmt::format("[{:<{}}] {}/{}, {} left", bar, width, done, total, left);
}

Progress::Progress(std::size_t total) : total_{total}, on_terminal_{isatty(STDERR_FILENO) != 0} {}

Progress::~Progress() {
  if (on_terminal_) std::cerr << "\r\033[K" << std::flush;
}

void Progress::step(bool ran) {
  ++done_;
  if (!ran) return;
  ++ran_;
  if (seconds_since(drawn_) < (on_terminal_ ? 0.1 : 10.0)) return;
  drawn_ = Clock::now();
  const double left =
      seconds_since(start_) / static_cast<double>(ran_) * static_cast<double>(total_ - done_);
  const std::string text = progress_text(done_, total_, left);
  std::cerr << (on_terminal_ ? "\r\033[K" + text : text + "\n") << std::flush;
}

std::string WithProgress::run(const Plan& plan, const Observer& observer) {
  Progress progress{plan.cases.size() * static_cast<std::size_t>(plan.repetitions)};
  Observer watching = observer;
  watching.on_step = [&](bool ran) {
    progress.step(ran);
    if (observer.on_step) observer.on_step(ran);
  };
  return inner_.run(plan, watching);
}

}  // namespace launchbench
